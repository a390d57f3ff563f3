package sources

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// BenchmarkTranslate turns keyed rows into ratings. It leaves out Kafka and Redis.
func BenchmarkTranslate(b *testing.B) {
	registry := srfake.New()
	defer registry.Close()
	registry.SeedSchema("ratings", 1, 1, sr.Schema{Schema: `{"type":"record","name":"Rating","fields":[{"name":"id","type":"long"},` +
		`{"name":"time","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"stars","type":"int"},{"name":"npi","type":"string"}]}`})
	source, err := entry{Topic: "ehr", Type: "rating"}.source("credence", producers.Options{})
	if err == nil {
		source.registry, err = Registry{URL: registry.URL()}.client()
	}
	if err != nil {
		b.Fatal(err)
	}
	const millis = 1772323200000
	for format, value := range map[string]func(id int) []byte{
		"debezium": func(id int) []byte {
			return fmt.Appendf(nil, `{"before":null,"after":{"id":%d,"time":"2026-03-01T00:00:00Z","stars":4,"npi":"tony"},"op":"c","ts_ms":%d,`+
				`"source":{"version":"3.0.0","connector":"postgresql","name":"ehr","ts_ms":%[2]d,"db":"ehr","schema":"public","table":"ratings","txId":601,"lsn":34078720}}`, id, millis)
		},
		"avro": func(id int) []byte {
			return append(binary.AppendVarint(binary.AppendVarint([]byte{0, 0, 0, 0, 1}, int64(id)), millis), "\x08\x08tony"...)
		},
	} {
		for _, size := range []int{1000, 10_000} {
			var run broker.Run
			for id := 1; id <= size; id++ {
				run.Records = append(run.Records, &kgo.Record{Offset: int64(id), Timestamp: time.Now(), Key: fmt.Appendf(nil, `{"id":%d}`, id), Value: value(id)})
			}
			b.Run(fmt.Sprint(format, "/", size), func(b *testing.B) {
				t := translatorOf(source)
				for b.Loop() {
					tr, err := t.translate(b.Context(), run, 0, rowsInMemory{map[rowKey]row{}, map[rowKey]schemas.Event{}})
					if err != nil || len(tr.outputs) != size || tr.outputs[size-1].event == nil {
						b.Fatal(err, tr.outputs[0].refusal)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/message")
			})
		}
	}
}
