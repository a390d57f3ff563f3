package sources

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A tombstone has only its key, so the withdrawal must come from the row's copy.
func TestATombstoneWithdrawsEachTypeOfRow(t *testing.T) {
	for eventType, columns := range map[string]string{
		"sanction":     `"id":"s","practitioner":"tony","status":"suspended"`,
		"confirmation": `"patient":"ann","record":"r","practitioner":"tony"`,
		"staff":        `"id":"tony","department":"east"`,
		"encounter":    `"id":"v","patient":"ann","from":"2026-03-01","department":"east"`,
		"relationship": `"doctor":"tony","patient":"ann","kind":"family"`,
		"watch":        `"patient":"ann"`,
	} {
		source, err := entry{Topic: "ehr", Type: eventType}.source("credence", producers.Options{})
		if err != nil {
			t.Fatal(err)
		}
		run := broker.Run{Records: []*kgo.Record{
			{Timestamp: time.Now(), Key: []byte("1"), Value: []byte(`{"time":"2026-03-01T10:00:00Z",` + columns + "}")},
			{Timestamp: time.Now(), Key: []byte("1"), Offset: 1},
		}}
		tr, err := translatorOf(source).translate(t.Context(), run, 0, rowsInMemory{map[rowKey]row{}, map[rowKey]schemas.Event{}})
		if err != nil || len(tr.outputs) != 2 || tr.outputs[0].event == nil || tr.outputs[1].event == nil {
			t.Fatalf("%s: %v, %+v", eventType, err, tr.outputs)
		}
		for i, out := range tr.outputs {
			copied, err := schemas.AppendEvent(nil, out.event)
			if err != nil || out.event.Validate() != nil || strings.Contains(string(copied), `"withdrawn":true`) != (i == 1) {
				t.Errorf("%s: message %d gave %s, %v", eventType, i, copied, err)
			}
		}
	}
}

func translatorOf(source Source) *translator {
	reader, _ := producers.NewReader(producers.Options{})
	t, _ := newTranslator(source, reader, func(_ context.Context, _ string, try func() error) error { return try() })
	return t
}
