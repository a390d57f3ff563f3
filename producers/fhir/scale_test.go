package fhir

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// ingest does all that this package does for a run over documents.
func ingest(tb testing.TB, g *Graph, documents [][]byte) {
	var w pack.Writer
	for i, document := range documents {
		resources, _, err := Decode(document)
		if err != nil {
			tb.Fatal(err)
		}
		for _, r := range resources {
			w = w[:0]
			r.Pack(&w)
			g.Put(pack.NewReader(string(w)), schemas.Stamp{Offset: int64(i)})
		}
	}
	g.Drain(Changes{Record: func(Record) {}})
}

// export returns the bulk export with other UUIDs for each value of n.
func export(lines []string, n int) (documents [][]byte) {
	own := regexp.MustCompile(`("id":"|"(?:Patient|Encounter)/|"value":")[0-9a-f]{4}([0-9a-f]{4}-)`)
	for _, line := range lines {
		documents = append(documents, []byte(own.ReplaceAllString(line, fmt.Sprintf("${1}%04x${2}", n))))
	}
	return documents
}

// BenchmarkBulkExport sets a whole run beside two ways of only decoding the JSON.
func BenchmarkBulkExport(b *testing.B) {
	documents := export(dataSet(b, "synthea-bulk-ndjson"), 0)
	var size int64
	for _, document := range documents {
		size += int64(len(document))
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
	b.Run("Decode to Drain", func(b *testing.B) {
		b.SetBytes(size)
		for b.Loop() {
			ingest(b, NewGraph(DefaultOptions()), documents)
		}
	})
}

// BenchmarkGraphSize reports the live heap for the resources of a 2 GB export.
func BenchmarkGraphSize(b *testing.B) {
	template := export(dataSet(b, "synthea-bulk-ndjson"), 0xabcd)
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for b.Loop() {
		before, g := heap(), NewGraph(DefaultOptions())
		for n := range 310 {
			documents := make([][]byte, len(template))
			for i, document := range template {
				documents[i] = []byte(strings.ReplaceAll(string(document), "abcd", fmt.Sprintf("%04x", n)))
			}
			ingest(b, g, documents)
		}
		b.ReportMetric((heap()-before)/float64(len(g.nodes)), "B/resource")
		b.ReportMetric(float64(len(g.nodes)), "resources")
	}
}

// BenchmarkSkew gives one patient, practitioner, identifier and Provenance to
// everything, and drains after each late arrival. The time for each resource
// should not grow with their number.
func BenchmarkSkew(b *testing.B) {
	for _, size := range []int{5_000, 50_000} {
		var early, late []*Resource
		targets := make([]string, size)
		for i := range size {
			record, visit := fmt.Sprint("Observation/", i), fmt.Sprint("Encounter/", i)
			targets[i] = to(record)
			early = append(early, decode(b, bundleOf(
				"", resource(record, ofSara, glucose, `"encounter":`+to(visit)),
				"", resource(fmt.Sprint("Practitioner/", i), `"identifier":[{"value":"shared"}]`),
				"", event(aRead, atNoon, fmt.Sprintf(`"agent":[{"requestor":true,"name":"%d"}]`, i), entities(what(record))),
			))...)
			late = append(late, decode(b, bundleOf(
				"", resource(visit, `"participant":[`+participant("", "Practitioner/tony")+`]`),
				"", resource("Practitioner/tony"),
			))...)
		}
		early = append(early, decode(b, resource("Provenance/all", `"target":[`+strings.Join(targets, ",")+`]`))...)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				m := newMirror()
				for _, r := range early {
					m.put(b, r, schemas.Stamp{})
				}
				for i, r := range late {
					m.put(b, r, schemas.Stamp{Offset: int64(i)})
					m.drain()
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*(len(early)+len(late))), "ns/resource")
		})
	}
}
