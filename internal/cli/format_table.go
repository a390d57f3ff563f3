package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// What stands in for an answer that has no rows.
const (
	withdrawnText = "The record was withdrawn."
	noReadsText   = "The log shows no such read."
	noAdviceText  = "Nothing to recommend."
)

// tableWriter shows a person the results that matter most. It holds no more
// than it will show, and prints at the end, when it knows which those are.
type tableWriter struct {
	app *app

	fields shortlist[fieldRow]
	agents shortlist[*schemas.Reputation]
	audits shortlist[auditDigest]
	advice shortlist[*schemas.Recommendation]

	fieldVerdicts map[schemas.Verdict]int
}

type fieldRow struct {
	schemas.FieldReliability
	patient  string
	previous schemas.Verdict // of the record
}

type auditDigest struct {
	id, patient string
	unusual     int
	accesses    shortlist[schemas.AuditedAccess]
}

func newTableWriter(app *app, rows int) *tableWriter {
	patients := (rows + 4) / 5 // each takes several rows
	return &tableWriter{
		app:    app,
		fields: shortlist[fieldRow]{limit: rows, compare: worseField},
		agents: shortlist[*schemas.Reputation]{limit: rows, compare: func(a, b *schemas.Reputation) int {
			return cmp.Or(a.Verdict.Rank()-b.Verdict.Rank(), cmp.Compare(a.Score, b.Score))
		}},
		audits: shortlist[auditDigest]{limit: patients, compare: func(a, b auditDigest) int { return b.unusual - a.unusual }},
		advice: shortlist[*schemas.Recommendation]{limit: patients, compare: func(a, b *schemas.Recommendation) int {
			return min(len(b.Recommendations), 1) - min(len(a.Recommendations), 1)
		}},
		fieldVerdicts: map[schemas.Verdict]int{},
	}
}

func worseField(a, b fieldRow) int {
	score := func(f fieldRow) float64 {
		if f.Score == nil {
			return 1 // nothing is known against it
		}
		return *f.Score
	}
	return cmp.Or(a.Verdict.Rank()-b.Verdict.Rank(), cmp.Compare(score(a), score(b)))
}

func unusualThenLatest(a, b schemas.AuditedAccess) int {
	switch {
	case isUnusual(a) == isUnusual(b):
		return b.Time.Compare(a.Time)
	case isUnusual(a):
		return -1
	}
	return 1
}

func (w *tableWriter) write(result schemas.Result) error {
	switch r := result.(type) {
	case *schemas.Reliability:
		fields := r.Fields
		if r.Withdrawn {
			fields = []schemas.FieldReliability{{Name: r.ID, Verdict: r.Verdict, Reasons: []schemas.Reason{{Text: withdrawnText}}}}
		}
		for _, f := range fields {
			w.fields.add(fieldRow{f, r.Patient, r.PreviousVerdict})
			w.fieldVerdicts[f.Verdict]++
		}
	case *schemas.Reputation:
		w.agents.add(r)
	case *schemas.AuditResult:
		digest := auditDigest{r.ID, r.Patient, unusualReads(r), shortlist[schemas.AuditedAccess]{limit: w.fields.limit, compare: unusualThenLatest}}
		for _, access := range slices.Backward(r.Accesses) {
			digest.accesses.add(access)
		}
		w.audits.add(digest)
	case *schemas.Recommendation:
		// One patient's several questions often get the same advice.
		if !slices.ContainsFunc(w.advice.items, func(shown *schemas.Recommendation) bool { return sameAdvice(shown, r) }) {
			w.advice.add(r)
		}
	}
	return nil
}

func sameAdvice(a, b *schemas.Recommendation) bool {
	return a.Patient == b.Patient && slices.EqualFunc(a.Recommendations, b.Recommendations, func(x, y schemas.Suggestion) bool {
		return x.Basis == y.Basis && slices.Equal(x.Indicators, y.Indicators)
	})
}

func (*tableWriter) flush() error { return nil }

func (w *tableWriter) close() error {
	s := w.app.screen()
	var omitted []string
	for _, section := range []func(*screen) []string{w.showFields, w.showAgents, w.showAudits, w.showAdvice} {
		omitted = append(omitted, section(s)...)
	}
	if omitted != nil {
		s.line("")
		s.prose(plain, 0, "Not shown: "+strings.Join(omitted, ", ")+". Raise --rows, or use --format csv or json for everything.")
	}
	return s.Flush()
}

// The sections return what they left out.

func (w *tableWriter) showFields(s *screen) (omitted []string) {
	g := newGrid("Verdict", "Score", "Patient", "Field", "Practitioner", "Provider")
	for i, f := range w.fields.items {
		w.fieldVerdicts[f.Verdict]--
		score := "-"
		if f.Score != nil {
			score = fmt.Sprintf("%.2f", *f.Score)
		}
		r := g.add(string(f.Verdict), score, f.patient, cmp.Or(f.Display, f.Name),
			cmp.Or(f.PractitionerName, string(f.Practitioner), "-"), cmp.Or(f.ProviderName, string(f.Provider), "-"))
		r.look = verdictStyle(f.Verdict)
		// Rows with one explanation share it, under the last of them.
		if next := i + 1; next == len(w.fields.items) || w.fields.items[next].why() != f.why() {
			r.note = f.why()
		}
	}
	if len(w.fields.items) > 0 {
		s.heading("Fields of records, least reliable first")
		g.layOut(s)
	}
	for _, v := range []schemas.Verdict{schemas.Unreliable, schemas.Uncertain, schemas.Reliable} {
		if n := w.fieldVerdicts[v]; n > 0 {
			omitted = append(omitted, counted(n, string(v)+" field"))
		}
	}
	return omitted
}

func (f fieldRow) why() (text string) {
	if f.previous != "" {
		text = fmt.Sprintf("Revised: the record was %s. ", f.previous)
	}
	if f.Verdict != schemas.Reliable {
		text += sentences(f.Reasons)
	}
	return text
}

func verdictStyle(v schemas.Verdict) style {
	return map[schemas.Verdict]style{schemas.Unreliable: red, schemas.Uncertain: yellow, schemas.Reliable: green}[v]
}

func (w *tableWriter) showAgents(s *screen) []string {
	g := newGrid("Verdict", "Score", "Kind", "Id", "Good", "Bad", "Ratings", "Reports")
	for _, r := range w.agents.items {
		var ratings float64
		var reports int64
		for level := range r.Evidence.Ratings {
			ratings += r.Evidence.Ratings[level]
			reports += r.Evidence.Reports[level]
		}
		g.add(string(r.Verdict), fmt.Sprintf("%.2f", r.Score), string(r.Kind), r.ID,
			number(r.Evidence.Experiences[0]), number(r.Evidence.Experiences[1]), number(int64(ratings+0.5)), number(reports),
		).look = verdictStyle(r.Verdict)
	}
	if len(w.agents.items) > 0 {
		s.heading("Reputations, from our good and bad experiences and others' word")
		g.layOut(s)
	}
	return omission(w.agents.leftOut(), "reputation")
}

func (w *tableWriter) showAudits(s *screen) []string {
	reads := 0
	for _, audit := range w.audits.items {
		s.heading(fmt.Sprintf("Who read the data of %s (audit %s)", audit.patient, audit.id))
		if audit.accesses.seen == 0 {
			s.prose(plain, 0, noReadsText)
			continue
		}
		g := newGrid("Read", "Time (UTC)", "Reader", "Indicators")
		for _, a := range audit.accesses.items {
			flag, look, why := "", plain, ""
			if isUnusual(a) {
				flag, look, why = "unusual", red, sentences(a.Reasons)
			}
			r := g.add(cmp.Or(flag, "-"), a.Time.UTC().Format("2006-01-02 15:04"), cmp.Or(a.DoctorName, a.Doctor), indicatorNames(a.Indicators, a.Displays))
			r.look, r.note = look, why
		}
		g.layOut(s)
		reads += audit.accesses.leftOut()
	}
	return append(omission(reads, "more read"), omission(w.audits.leftOut(), "audit")...)
}

func (w *tableWriter) showAdvice(s *screen) []string {
	why := map[schemas.Basis]string{
		schemas.SimilarPatients:  "similar patients audited it",
		schemas.SharedIndicators: "patients with these indicators audited it",
		schemas.OwnRecord:        "it was read in this record",
	}
	g := newGrid("Patient", "Audit", "Why")
	for _, r := range w.advice.items {
		if len(r.Recommendations) == 0 {
			g.add(r.Patient, "-", noAdviceText)
		}
		for _, suggestion := range r.Recommendations {
			g.add(r.Patient, indicatorNames(suggestion.Indicators, suggestion.Displays), why[suggestion.Basis])
		}
	}
	if len(w.advice.items) > 0 {
		s.heading("Recommended audits")
		g.layOut(s)
	}
	return omission(w.advice.leftOut(), "recommendation")
}

func omission(n int, noun string) []string {
	if n == 0 {
		return nil
	}
	return []string{counted(n, noun)}
}

// indicatorNames lists indicators by their display text where they have one.
func indicatorNames(indicators []string, displays map[string]string) string {
	if len(indicators) == 0 {
		return "(the whole chart)"
	}
	names := make([]string, len(indicators))
	for i, name := range indicators {
		names[i] = cmp.Or(displays[name], name)
	}
	return strings.Join(names, "; ")
}
