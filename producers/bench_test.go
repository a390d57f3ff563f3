package producers_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/schemas"
)

func benchmarkReader(b *testing.B, name string, data []byte) {
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		for item, err := range newReader(b, none).Stream(b.Context(), name, bytes.NewReader(data)) {
			if err != nil || item.Err != nil {
				b.Fatal(item.Origin, item.Err, err)
			}
		}
	}
}

func benchmarkLines(b *testing.B, data []byte, decode func(line []byte) error) {
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		for line := range bytes.Lines(data) {
			if err := decode(line); err != nil {
				b.Fatal(err)
			}
		}
	}
}

// BenchmarkEvents reads the same 50,000 ratings in each way.
func BenchmarkEvents(b *testing.B) {
	var lines, rows []byte
	for i := range 50_000 {
		lines = fmt.Appendf(lines, `{"type":"rating","id":"r%d","time":"2026-03-04T09:30:00Z","practitioner":"dr-%d","level":4.5}`+"\n", i, i%997)
		rows = fmt.Appendf(rows, "r%d,2026-03-04T09:30:00Z,dr-%d,4.5\n", i, i%997)
	}
	rows = append([]byte("id,time,practitioner,level\n"), rows...)
	b.Run("decoding alone", func(b *testing.B) {
		var decoder schemas.Decoder
		benchmarkLines(b, lines, func(line []byte) error {
			_, err := decoder.Decode(line, "")
			return err
		})
	})
	b.Run("JSON Lines", func(b *testing.B) { benchmarkReader(b, "in.jsonl", lines) })
	b.Run("CSV", func(b *testing.B) { benchmarkReader(b, "in.csv", rows) })
	b.Run("CSV with US dates", func(b *testing.B) {
		benchmarkReader(b, "in.csv", bytes.ReplaceAll(rows, []byte("2026-03-04T09:30:00Z"), []byte("3/24/2026 9:30 AM")))
	})
}

func BenchmarkBulkExport(b *testing.B) {
	paths, _ := filepath.Glob("../../shared/data/synthea-bulk-ndjson/*.ndjson")
	if len(paths) == 0 {
		b.Skip("no public test data")
	}
	var export []byte
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		export = append(export, data...)
	}
	b.Run("decoding alone", func(b *testing.B) {
		benchmarkLines(b, export, func(line []byte) error { return json.Unmarshal(line, new(any)) })
	})
	b.Run("reading", func(b *testing.B) { benchmarkReader(b, "in.ndjson", export) })
}
