package web

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

// hospital serves made-up patients. Each has a record, two accesses and an entry
// in the log of reads, and one in ten has audited. There is a doctor for every 100.
func hospital(b *testing.B, patients int, options Options, settings Settings) *site {
	e := must(consumers.Open(b.Context(), "", consumers.Settings{}))
	now, doctors := time.Now(), patients/100
	names := make([]string, patients)
	must(0, e.Ingest(b.Context(), func(yield func(schemas.Event) bool) {
		for i := range patients {
			patient, doctor := fmt.Sprint("p", i), fmt.Sprint("d", i%doctors)
			tests := []string{fmt.Sprint("common", i%20), fmt.Sprint("rare", i/10%499)}
			outcome := schemas.Good
			if i%doctors%10 == 0 {
				outcome = schemas.Bad
			}
			events := []schemas.Event{
				&schemas.Experience{Evidence: schemas.Evidence{ID: patient, Time: now, Practitioner: doctor}, Outcome: outcome},
				&schemas.Record{ID: "r", Patient: patient, Practitioner: doctor, Fields: []schemas.Field{{Name: tests[0]}, {Name: tests[1]}}},
				&schemas.Access{Time: now.Add(-time.Hour), Doctor: doctor, Patient: patient, Indicators: tests},
				&schemas.Access{Time: now.Add(-2 * time.Hour), Doctor: fmt.Sprint("d", (i+1)%doctors), Patient: patient, Indicators: tests[:1]},
			}
			if i%10 == 0 {
				events = append(events, &schemas.AuditCommand{ID: "c", Time: now, Patient: patient, Indicators: tests[1:], History: true})
			}
			slices.Values(events)(yield)
			names[i] = patient
		}
	}))
	s := serve(b, Embedded(e, ""), options, settings).withRoles()
	must(0, s.reads.Record(b.Context(), auth.Caller{}, auth.Clinician, auth.ReadRecords, names...))
	return s
}

// BenchmarkScale reports, as "ratio", the median time of a call on a million
// patients over that on ten thousand. The two take turns, so noise hits both.
func BenchmarkScale(b *testing.B) {
	sizes := []int{10_000, 1_000_000}
	sites := []*site{hospital(b, sizes[0], Options{}, Settings{}), hospital(b, sizes[1], Options{}, Settings{})}
	for _, c := range []struct{ name, request string }{
		{"records", "GET /v1/patients/p{patient}/records"},
		{"audit", "POST /v1/patients/p{patient}/audits"},
		{"recommendations", "GET /v1/patients/p{patient}/recommendations"},
		{"agent", "GET /v1/agents/practitioner/d{doctor}"},
		{"agents", "GET /v1/agents?limit=50"},
		{"agents_common_verdict", "GET /v1/agents?verdict=unreliable&limit=10"},
		{"agents_absent_verdict", "GET /v1/agents?verdict=uncertain"},
		{"overview", "GET /v1/overview"},
		{"reads", "GET /v1/reads"},
		{"reads_of_patient", "GET /v1/reads?patient=p{patient}"},
	} {
		compare(b, c.name, func(i, n int) func() *http.Response {
			patient := n * 7919 % sizes[i]
			request := strings.NewReplacer("{patient}", fmt.Sprint(patient), "{doctor}", fmt.Sprint(patient/100)).Replace(c.request)
			return func() *http.Response { return sites[i].open(sites[i].role[auth.Officer], request, nil) }
		})
	}
}

// BenchmarkTenTimes does the same on 20,000 and 200,000 patients, for a hook that
// gets a card and for a page of 50 of an agent's records.
func BenchmarkTenTimes(b *testing.B) {
	sizes := []int{20_000, 200_000}
	var ehrs [2]*ehr
	for i, size := range sizes {
		ehrs[i] = newEHR(b)
		ehrs[i].site = hospital(b, size, ehrs[i].options, ehrs[i].settings)
	}
	compare(b, "hook", func(i, n int) func() *http.Response {
		token, body := ehrs[i].sign(viewHook, nil), hookOf("Practitioner/karen", fmt.Sprint("p", n*7919*10%sizes[i])) // whose doctor is unreliable
		return func() *http.Response { return ehrs[i].open(token, viewHook, strings.NewReader(body)) }
	})
	compare(b, "agent_records", func(i, n int) func() *http.Response {
		request := fmt.Sprintf("GET /v1/agents/practitioner/d%d/records?limit=50", n*7919%(sizes[i]/100))
		return func() *http.Response { return ehrs[i].open(ehrs[i].role[auth.Officer], request, nil) }
	})
}

// compare times the nth call on a small site, whose i is 0, and on a large one.
func compare(b *testing.B, name string, prepare func(i, n int) (send func() *http.Response)) {
	b.Run(name, func(b *testing.B) {
		var times [2][]time.Duration
		for n := 0; b.Loop(); n++ {
			for i := range times {
				send, began := prepare(i, n), time.Now()
				r := send()
				must(io.Copy(io.Discard, r.Body))
				if r.Body.Close(); r.StatusCode != http.StatusOK {
					b.Fatalf("%s: status %d", r.Request.URL, r.StatusCode)
				}
				times[i] = append(times[i], time.Since(began))
			}
		}
		median := func(ts []time.Duration) float64 { slices.Sort(ts); return ts[len(ts)/2].Seconds() * 1e6 }
		b.ReportMetric(median(times[0]), "µs/small")
		b.ReportMetric(median(times[1]), "µs/large")
		b.ReportMetric(median(times[1])/median(times[0]), "ratio")
	})
}
