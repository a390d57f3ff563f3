package schemas

import (
	stdjson "encoding/json"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/internal/rapidseed"
)

func TestMain(m *testing.M) { rapidseed.Main(m) }

// sampleResults has one result of each type, with every optional key set.
func sampleResults() []Result {
	reasons := []Reason{{"few", `Too "little" is known.`}}
	displays := map[string]string{"b": "Weight", "a": "CD4"}
	return []Result{
		&Reliability{
			ID: "r", Patient: "p", Revision: 1<<53 - 1, Time: morning, Score: new(0.25), Verdict: Unreliable, PreviousVerdict: Reliable,
			Fields: []FieldReliability{
				{
					Name: "bp", Display: "BP", Score: new(0.25), FusedScore: new(1.0), Verdict: Unreliable, Reasons: reasons,
					Provider: "mc", ProviderName: "MC", ProviderFrom: FromEncounter,
					Practitioner: "tony", PractitionerName: "Tony", PractitionerFrom: FromBulkProvenance,
					Confirmed: &Confirmed{"karen", "Karen", morning},
				},
				{Name: "pulse", Verdict: Uncertain, Reasons: reasons},
			},
			Split: Split{1, 2},
		},
		&Reliability{ID: "r", Patient: "p", Verdict: Uncertain, Withdrawn: true, Fields: []FieldReliability{}},
		&Case{
			ID: "c", Revision: 3, Doctor: "al", Position: Position{"Al", "Nurse", "ICU"}, Patients: []string{"p"}, From: morning, To: morning,
			Risk: 0.5, Reasons: reasons, State: CaseProper, Reviews: []Decision{{morning, "olga", CaseProper, "asked"}},
		},
		&Reputation{
			Agent: Agent{Provider, "mc"}, SameAs: []string{"x"}, SameAsOmitted: 1, Revision: 2, Score: 0.5,
			Verdict: Uncertain, Reasons: reasons, BaseRate: 0.123456789, Route: External,
			Name: "MC", Sanctions: []SanctionPeriod{{"s", Excluded, dayStart, morning, true}},
			Evidence: Vectors{Experiences: [2]int64{3, 1}, Ratings: [5]float64{3: 0.3, 4: 1200.7}},
			Opinions: Opinions{Own: Opinion{0.5, 0.25, 0.25, 0.8}},
		},
		&AuditResult{ID: "q", Patient: "p", Revision: 3, LogFrom: dayStart, LogTo: dayEnd, Accesses: []AuditedAccess{{
			Time: morning, Doctor: "bob", DoctorName: "Bob", Action: ActionSearch, Indicators: []string{"a", "b"}, Displays: displays,
			Unusual: new(false), Reasons: reasons, Continued: true,
		}}, PatientKnown: true, OtherAccesses: []AuditedAccess{
			{Time: morning, Doctor: "eve", Action: ActionDelete, Denied: true, Indicators: []string{}},
		}},
		&Recommendation{ID: "q", Patient: "p", From: &dayStart, Recommendations: []Suggestion{
			{Indicators: []string{"a", "b"}, Displays: displays, Priority: 2.5, Basis: OwnRecord, Continued: true},
		}},
	}
}

func encode(t rapid.TB, r Result) string {
	t.Helper()
	data, err := AppendResult(nil, r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestResultsReadBack(t *testing.T) {
	for _, r := range sampleResults() {
		if got, err := DecodeResult([]byte(encode(t, r))); err != nil || !reflect.DeepEqual(got, r) {
			t.Errorf("got %+v, %v; want %+v", got, err, r)
		}
	}
}

func TestResultForms(t *testing.T) {
	oslo := morning.In(zone(t, "Europe/Oslo"))
	for want, r := range map[string]Result{
		`{"type":"reliability","id":"r","patient":"p","revision":0,"score":null,"verdict":"uncertain","fields":[{"name":"a",` +
			`"provider":null,"practitioner":null,"score":null,"fused_score":null,"verdict":"uncertain","rated":false,"reasons":[]}]}`: &Reliability{
			ID: "r", Patient: "p", Verdict: Uncertain, Fields: []FieldReliability{{Name: "a", Verdict: Uncertain}},
		},
		`{"type":"audit_result","id":"q","patient":"p","revision":0,"patient_known":false,"accesses":[{"time":"2026-03-01T09:30:00Z","doctor":"�","action":"read","indicators":[]}],"other_accesses":[]}`: &AuditResult{
			ID: "q", Patient: "p", Accesses: []AuditedAccess{{Time: oslo, Doctor: "\xff", Action: ActionRead}},
		},
		`{"type":"recommendation","id":"q","patient":"p","from":"2026-03-01T09:30:00Z","to":null,"recommendations":[]}`: &Recommendation{
			ID: "q", Patient: "p", From: &oslo,
		},
	} {
		if got := encode(t, r); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestDecodeResultRefuses(t *testing.T) {
	for data, cause := range map[string]Cause{
		`SECRET`:            CauseMalformed,
		`{"type":"SECRET"}`: CauseUnknownType,
		`{"type":"audit_result","log_from":"SECRET"}`: CauseInvalid,
	} {
		_, err := DecodeResult([]byte(data))
		wantRefusal(t, err, cause, "type")
	}
}

func TestAppendResultRefusesNaN(t *testing.T) {
	for _, r := range []Result{
		&Reliability{Score: new(math.Inf(1))},
		&Reliability{Fields: []FieldReliability{{FusedScore: new(math.NaN())}}},
		&Reputation{Score: math.NaN()},
	} {
		if got, err := AppendResult([]byte("kept"), r); err == nil || string(got) != "kept" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func TestEventsReadBack(t *testing.T) {
	var d Decoder
	for _, c := range accepted {
		data, err := AppendEvent([]byte("  "), c.want)
		if prefix := `  {"type":"` + string(c.want.Type()) + `",`; err != nil || !strings.HasPrefix(string(data), prefix) {
			t.Fatalf("%s: got %s, %v", c.name, data, err)
		}
		if got, err := d.Decode(data, ""); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v", c.name, got, err)
		}
	}
}

type resource struct{}

func (resource) Type() Type                   { return TypeFHIR }
func (resource) Dated() time.Time             { return morning }
func (resource) Validate() error              { return nil }
func (resource) MarshalJSON() ([]byte, error) { return []byte(`{"resourceType":"Patient"}`), nil }

func TestEventForms(t *testing.T) {
	for want, e := range map[string]Event{
		`{"resourceType":"Patient"}`: resource{},
		`{"type":"rating","time":"2026-03-01T09:30:00Z","provider":"mc","level":4.7,"rater":"u"}`: &Rating{
			Evidence{Time: morning.In(time.FixedZone("", 3600)), Provider: "mc"}, 4.7, "u",
		},
	} {
		if got, err := AppendEvent(nil, e); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

// The generator fills every field by reflection, so a key that is added to the
// types and not to appendReliability fails here.
func TestReliabilityByHandEqualsReflection(t *testing.T) {
	text := rapid.OneOf(rapid.Just(""), rapid.String(), rapid.Custom(func(t *rapid.T) string {
		plain := rapid.StringMatching(`[a-z ]{0,17}`)
		return plain.Draw(t, "before") + string([]byte{rapid.Byte().Draw(t, "odd")}) + plain.Draw(t, "after")
	}))
	results := rapid.MakeCustom[Reliability](rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
		reflect.TypeFor[string]():  text.AsAny(),
		reflect.TypeFor[float64](): rapid.Float64Range(0, 1).AsAny(),
	}})
	rapid.Check(t, func(t *rapid.T) {
		r := results.Draw(t, "result")
		for i := 1; i < len(r.Fields); i++ {
			if rapid.Bool().Draw(t, "same reasons") {
				r.Fields[i].Reasons = r.Fields[i-1].Reasons
			}
		}
		want, err := appendTyped(nil, r.Type(), &r, resultOptions)
		if got := encode(t, &r); err != nil || got != string(want) || !stdjson.Valid(want) {
			t.Fatalf("\n got %s\nwant %s, %v", got, want, err)
		}
	})
}

func TestEveryByteInEveryPlace(t *testing.T) {
	for c := range 256 {
		for i := range 11 {
			s := []byte("abcdefghijk")
			s[i] = byte(c)
			var got string
			err := stdjson.Unmarshal(appendString(nil, string(s)), &got)
			if err != nil || got != strings.ToValidUTF8(string(s), "\uFFFD") || !utf8.Valid(appendString(nil, string(s))) {
				t.Fatalf("%q came back as %q, %v", s, got, err)
			}
		}
	}
}

func TestNumbers(t *testing.T) {
	for f, want := range map[float64]string{
		0: "0", 1: "1", 100: "100", 0.5: "0.5", 2.0 / 3: "0.666666667", 1e-9: "0.000000001",
		-1e-17: "0", 0.9999999996: "1", 1200.7: "1200.7",
	} {
		if got := string(appendNumber([]byte("10"), f)); got != "10"+want {
			t.Errorf("%v: got %s after 10, want %s", f, got, want)
		}
	}
	form := regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d{0,8}[1-9])?$`)
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.Float64Range(-2, 1000).Draw(t, "f")
		text := string(appendNumber(nil, f))
		if got, err := strconv.ParseFloat(text, 64); err != nil || !form.MatchString(text) || math.Abs(got-f) > 0.501e-9 {
			t.Fatalf("%v was written as %s", f, text)
		}
	})
}
