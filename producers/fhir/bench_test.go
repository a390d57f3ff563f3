package fhir

import (
	"testing"

	"github.com/go-json-experiment/json"
)

// BenchmarkBulkExport sets Decode beside two ways of only reading the JSON.
func BenchmarkBulkExport(b *testing.B) {
	var documents [][]byte
	var size int64
	for _, line := range dataSet(b, "synthea-bulk-ndjson") {
		documents, size = append(documents, []byte(line)), size+int64(len(line))
	}
	run := func(name string, each func([]byte) error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				for _, document := range documents {
					if err := each(document); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
	run("JSON into maps", func(data []byte) error { return json.Unmarshal(data, new(map[string]any)) })
	run("JSON skipped", func(data []byte) error { return json.Unmarshal(data, &struct{}{}) })
	run("Decode", func(data []byte) error { _, _, err := Decode(data); return err })
}
