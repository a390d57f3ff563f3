package schemas

import (
	stdjson "encoding/json"
	"testing"

	"github.com/go-json-experiment/json"
)

// BenchmarkDecode sets the Decoder beside reflection, which does less: it
// neither validates nor takes the looser forms.
func BenchmarkDecode(b *testing.B) {
	for _, c := range []struct {
		empty func() Event
		json  string
	}{
		{
			func() Event { return new(Rating) },
			`{"type":"rating","id":"r-000123456","time":"2026-03-01T09:30:00Z","practitioner":"dr-004217","level":4,"rater":"u-0099"}`,
		},
		{
			func() Event { return new(Access) },
			`{"type":"access","time":"2026-03-01T09:30:00Z","doctor":"dr-004217","patient":"p-0004711","indicators":["CD4 count","viral load","weight"]}`,
		},
		{
			func() Event { return new(Record) },
			`{"type":"record","id":"r-123456","patient":"p-0004711","provider":"general","practitioner":"dr-004217","fields":[{"name":"pulse"},{"name":"weight"},{"name":"glucose","provider":"lab"}]}`,
		},
	} {
		data, d := []byte(c.json), Decoder{OnUnknownKey: func(string) {}}
		run := func(name string, decode func() error) {
			b.Run(string(c.empty().Type())+"/"+name, func(b *testing.B) { loop(b, decode) })
		}
		run("decoder", func() error { _, err := d.Decode(data, ""); return err })
		run("reflection", func() error { return json.Unmarshal(data, c.empty()) })
		run("standard", func() error { return stdjson.Unmarshal(data, c.empty()) })
	}
}

func BenchmarkAppendReliability(b *testing.B) {
	field := FieldReliability{
		Name: "pulse", Provider: "general", Practitioner: "dr-004217",
		Score: new(0.8123456789), FusedScore: new(0.9012345678), Verdict: Reliable,
		Reasons: []Reason{
			{"good_experiences", "Our staff had 14 good experiences and 1 bad one with the practitioner's data."},
			{"good_ratings", "The provider's 212 ratings average 4.3 out of 5."},
		},
	}
	r := &Reliability{
		ID: "r-123456", Patient: "p-0004711", Revision: 1772357400000000,
		Score: field.Score, Verdict: Reliable, Fields: []FieldReliability{field, field, field},
	}
	var buf []byte
	b.Run("by hand", func(b *testing.B) {
		loop(b, func() (err error) { buf, err = AppendResult(buf[:0], r); return err })
	})
	b.Run("reflection", func(b *testing.B) {
		loop(b, func() (err error) { buf, err = appendTyped(buf[:0], r.Type(), r, resultOptions); return err })
	})
}

func loop(b *testing.B, step func() error) {
	b.Helper()
	b.ReportAllocs()
	for b.Loop() {
		if err := step(); err != nil {
			b.Fatal(err)
		}
	}
}
