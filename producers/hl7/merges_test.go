package hl7_test

import (
	"strings"
	"testing"

	"github.com/credence-health/credence/producers/hl7"
)

func TestMerges(t *testing.T) {
	for _, c := range []struct{ event, authority, current, prior, want string }{
		{"A40", "", "1", "2", "2 into 1"},
		{"A34", "CITY", "1^^^CITY~5^^^LAB", "6^^^LAB~2^^^CITY", "2 into 1; LAB|6 into LAB|5"},
		{"A40", "CITY", "1^^^CITY~5^^^LAB", "2", "2 into 1"},
		{"A40", "CITY", "1^^^CITY", "2^^^CITY~3^^^CITY", "2 into 1; 3 into 1"},
		{"A40", "CITY", "5^^^LAB", "6", "LAB|6 into LAB|5"}, // and not CITY's patient 6
		{"A47", "CITY", "1^^^CITY", "6^^^LAB", "LAB|6 into 1"},
		{"A40", "", "1^^^A~2^^^B", "3~4^^^B", "B|4 into B|2"},
		{"A40", "", "1^^^A~2^^^B", "3", "ambiguous"},
		{"A40", "", `""`, "3", "missing_field"},
		{"A40", "", "1^^^^MR~219099999^^^^SS", "2^^^^MR~078051120^^^^SS~078051120", "2 into 1"},
		{"A40", "", "1", `""~000000`, "1 HL7 MRG with no other id of the patient"},
		{"A47", "", "1", "1", "1 HL7 MRG with no other id of the patient"},
		{"A44", "", "1", "2", "1 HL7 MRG that merges no patients"},
		{"A45", "", "1", "2", "1 HL7 MRG that merges no patients"},
	} {
		d := hl7.Decoder{Authorities: hl7.Authorities{Patient: []string{c.authority}}}
		m, err := decode(d, msh("ADT^"+c.event), seg("PID", "3="+c.current), seg("MRG", "1="+c.prior))
		if got := strings.Join(gist(m), "; "); err == nil && got != c.want || err != nil && !strings.HasPrefix(refusalOf(err), c.want) {
			t.Errorf("%s of %s into %s gave %s, %v, want %s", c.event, c.prior, c.current, got, err, c.want)
		}
	}
}
