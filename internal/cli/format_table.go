package cli

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

// What stands in for an answer that has no rows.
const (
	withdrawnText = "The record was withdrawn."
	noAdviceText  = "Nothing to recommend."
)

// tableWriter shows a person the results that matter most. It holds no more
// than it will show, and prints at the end, when it knows which those are.
type tableWriter struct {
	app     *app
	periods auditPeriods

	fields shortlist[fieldRow]
	agents shortlist[*schemas.Reputation]
	audits shortlist[auditDigest]
	advice shortlist[*schemas.Recommendation]

	fieldVerdicts map[schemas.Verdict]int
	advised       map[[sha256.Size]byte]bool // by adviceKey
	cutShort      bool                       // some row will not be shown
}

// withdrawn stands where the verdict would be, for a record that has none any more.
const withdrawn schemas.Verdict = "withdrawn"

type fieldRow struct {
	schemas.FieldReliability
	patient  string
	previous schemas.Verdict // of the record
}

func newTableWriter(app *app, rows int, periods auditPeriods) *tableWriter {
	patients := (rows + 4) / 5 // each takes several rows
	return &tableWriter{
		app:     app,
		periods: periods,
		fields:  shortlist[fieldRow]{limit: rows, compare: worseField},
		agents: shortlist[*schemas.Reputation]{limit: rows, compare: func(a, b *schemas.Reputation) int {
			return cmp.Or(a.Verdict.Rank()-b.Verdict.Rank(), cmp.Compare(a.Score, b.Score))
		}},
		audits: shortlist[auditDigest]{limit: patients, compare: func(a, b auditDigest) int { return b.unusual - a.unusual }},
		advice: shortlist[*schemas.Recommendation]{limit: patients, compare: func(a, b *schemas.Recommendation) int {
			return min(len(b.Recommendations), 1) - min(len(a.Recommendations), 1)
		}},
		fieldVerdicts: map[schemas.Verdict]int{},
		advised:       map[[sha256.Size]byte]bool{},
	}
}

func worseField(a, b fieldRow) int {
	score := func(f fieldRow) float64 {
		if f.Score == nil {
			return 1 // nothing is known against it
		}
		return *f.Score
	}
	rank := func(f fieldRow) int { return cmp.Or(f.Verdict.Rank(), schemas.Uncertain.Rank()) } // a withdrawn record has none
	return cmp.Or(rank(a)-rank(b), cmp.Compare(score(a), score(b)))
}

func (w *tableWriter) Write(result schemas.Result) (included bool, err error) {
	switch r := result.(type) {
	case *schemas.Reliability:
		fields := r.Fields
		if r.Withdrawn {
			fields = []schemas.FieldReliability{{Name: r.ID, Verdict: withdrawn, Reasons: []schemas.Reason{{Text: withdrawnText}}}}
		}
		for _, f := range fields {
			w.fields.add(fieldRow{f, r.Patient, r.PreviousVerdict})
			w.fieldVerdicts[f.Verdict]++
		}
	case *schemas.Reputation:
		w.agents.add(r)
	case *schemas.AuditResult:
		digest := digestAudit(r, w.fields.limit, w.periods)
		w.audits.add(digest)
		w.cutShort = w.cutShort || digest.reads.leftOut()+digest.others.leftOut() > 0
	case *schemas.Recommendation:
		// One patient's several questions often get the same advice.
		if key := adviceKey(r); !w.advised[key] {
			w.advised[key] = true
			w.advice.add(r)
		}
	}
	w.cutShort = w.cutShort || w.fields.leftOut()+w.agents.leftOut()+w.audits.leftOut()+w.advice.leftOut() > 0
	return !w.cutShort, nil
}

// adviceKey is equal for recommendations that would fill the same rows.
func adviceKey(r *schemas.Recommendation) [sha256.Size]byte {
	text := fmt.Appendf(nil, "%q", r.Patient)
	for _, suggestion := range r.Recommendations {
		text = fmt.Appendf(text, "%s%q", suggestion.Basis, suggestion.Indicators)
	}
	return sha256.Sum256(text)
}

// Flush prints the table at the end. One that is cut short delivers nothing, not
// even the rows that it shows: the file that the user asks for next must not lack
// the very results that matter most.
func (w *tableWriter) Flush(last bool) (bool, error) {
	if !last {
		return false, nil
	}
	s := w.app.screen()
	var omitted []string
	for _, section := range []func(*screen) []string{w.showFields, w.showAgents, w.showAudits, w.showAdvice} {
		omitted = append(omitted, section(s)...)
	}
	if w.cutShort {
		advice := "Raise --rows, or use --format csv or json for everything."
		if w.app.Data != "" {
			advice = "So every result is still owed, also those above: run again with more --rows, or with --format csv or json."
		}
		s.line("")
		s.prose(plain, 0, "Not shown: "+strings.Join(omitted, ", ")+". "+advice)
	}
	return !w.cutShort, s.Flush()
}

// The sections return what they left out.

func (w *tableWriter) showFields(s *screen) (omitted []string) {
	g := newGrid("Verdict", "Score", "Patient", "Field", "Status", "Practitioner", "Provider", "Confirmed by")
	fields := w.fields.first()
	for i, f := range fields {
		w.fieldVerdicts[f.Verdict]--
		score := "-"
		if f.Score != nil {
			score = fmt.Sprintf("%.2f", *f.Score)
		}
		r := g.add(string(f.Verdict), score, f.patient, cmp.Or(f.Display, f.Name), cmp.Or(f.Status, "-"),
			cmp.Or(f.PractitionerName, string(f.Practitioner), "-"), cmp.Or(f.ProviderName, string(f.Provider), "-"), confirmer(f.FieldReliability))
		r.look = verdictStyle(f.Verdict)
		// Rows with one explanation share it, under the last of them.
		if next := i + 1; next == len(fields) || fields[next].why() != f.why() {
			r.note = f.why()
		}
	}
	if len(fields) > 0 {
		s.heading("Fields of records, least reliable first")
		g.dropIfAll("Status", "-")
		g.dropIfAll("Confirmed by", "-")
		g.layOut(s)
	}
	for _, v := range []schemas.Verdict{schemas.Unreliable, schemas.Uncertain, schemas.Reliable} {
		if n := w.fieldVerdicts[v]; n > 0 {
			omitted = append(omitted, counted(n, string(v)+" field"))
		}
	}
	return append(omitted, omission(w.fieldVerdicts[withdrawn], "withdrawn record")...)
}

func (f fieldRow) why() (text string) {
	if f.previous != "" {
		text = fmt.Sprintf("Revised: the record was %s. ", f.previous)
	}
	if f.Verdict != schemas.Reliable {
		text += sheet.Sentences(f.Reasons)
	}
	return text
}

func verdictStyle(v schemas.Verdict) style {
	return map[schemas.Verdict]style{schemas.Unreliable: red, schemas.Uncertain: yellow, schemas.Reliable: green}[v]
}

func (w *tableWriter) showAgents(s *screen) []string {
	g := newGrid("Verdict", "Score", "Kind", "Id", "Good", "Bad", "Ratings", "Reports")
	for _, r := range w.agents.first() {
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
	if len(w.agents.first()) > 0 {
		s.heading("Reputations, from our good and bad experiences and others' word")
		g.layOut(s)
	}
	return omission(w.agents.leftOut(), "reputation")
}

func (w *tableWriter) showAdvice(s *screen) []string {
	why := map[schemas.Basis]string{
		schemas.SimilarPatients:  "similar patients audited it",
		schemas.SharedIndicators: "patients with these indicators audited it",
		schemas.OwnRecord:        "it was read in this record",
	}
	g := newGrid("Patient", "Audit", "Why")
	for _, r := range w.advice.first() {
		if len(r.Recommendations) == 0 {
			g.add(r.Patient, "-", noAdviceText)
		}
		for _, suggestion := range r.Recommendations {
			g.add(r.Patient, indicatorNames(suggestion.Indicators, suggestion.Displays), why[suggestion.Basis])
		}
	}
	if len(w.advice.first()) > 0 {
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
