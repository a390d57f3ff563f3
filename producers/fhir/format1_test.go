package fhir

import (
	"testing"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// format1Files returns what the last release of format 1 packed, and what it
// saved, of testdata/format-1/input.ndjson.
func format1Files(t testing.TB) (packed, saved string) {
	both := documents(t, []string{"testdata/format-1/packed.bin", "testdata/format-1/saved.bin"})
	return both[0], both[1]
}

func TestFormat1(t *testing.T) {
	journal, checkpoint := format1Files(t)
	for name, open := range map[string]func(Format1) error{
		"checkpoint": func(take Format1) error {
			in := pack.NewReader(checkpoint)
			take.ReadPart(in)
			return in.Err()
		},
		"journal": func(take Format1) error {
			in := pack.NewReader(journal)
			for n := int64(1); in.More(); n++ {
				take.ReadResource(in, schemas.Stamp{Offset: n})
			}
			return in.Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror()
			check := func(when, disclosedTo, readBy string) {
				t.Helper()
				for range 2 {
					m.link(t)
					order := m.records[[2]string{"zo\u00eb", "MedicationRequest/m"}]
					equal(t, "records "+when, len(m.records), 2)
					equal(t, "version "+when, m.said(), "new")
					equal(t, "order "+when, order.Fields[0].Name+" by "+order.Practitioners.String(), "warfarin by none")
					equal(t, "accesses "+when, m.log(), []string{
						"sara 2026-03-01T10:00:00Z tony [new]", "sara 2026-03-01T11:00:00Z " + disclosedTo + " []", noon("sara", readBy),
					})
					m.reload(t)
				}
			}
			equal(t, "error", open(func(p Publication, mentions []Mention) { m.take(t, p, mentions) }), nil)
			check("at the upgrade", "self", "app")

			m.puts = 100
			m.add(t, documents(t, []string{"testdata/format-1/input.ndjson"})...)
			check("once the input is sent again", "Organization/insurer", "karen")
		})
	}
}
