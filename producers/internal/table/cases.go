package table

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A caseFile is what the reports of one table need to know of each other.
type caseFile struct {
	filed       map[docket]*filings // where rows have no ids
	steps       []caseStep          // where rows have no ids
	withdrawals []openWithdrawal    // that wait for the end of the table

	ties              map[digest]tie // by id, subject and time
	previous          time.Time
	forward, backward bool // how the rows have moved in time
	doubtful          int  // the first line that ties with another, and that nothing but its place can rank
}

// A docket is one subject's actions of one kind.
type docket struct{ provider, practitioner, action string }

// filings are a docket's rows, as of the withdrawal at hand.
type filings struct {
	inCase          bool // so that they are versions of one report
	standing, ahead []filing
	ended           filing // by the last withdrawal
}

type filing struct {
	id   string
	time time.Time
}

type openWithdrawal struct {
	*schemas.Report
	line   int
	undoes []string
}

type tie struct {
	stage    int
	severity schemas.Severity
}

// file reports a row of a table of reports, and gives it an id if it has none.
func (b *builder) file(r *schemas.Report) {
	step := b.grade.step
	if !b.layout.has(keyID) && b.layout.guessed[keyRecorded] && (step.inCase || b.ungraded()) {
		r.Recorded = time.Time{} // a case's steps follow each other by their own dates, whenever a clerk entered them
	}
	switch {
	case b.layout.has(keyID):
	case b.ungraded() && len(step.undoes) > 0:
		// The action that it takes back may come further down.
		if name, ok := b.Words.likelyCase(step); ok {
			r.ID = b.caseID(name)
		}
		b.cases.withdrawals = append(b.cases.withdrawals, openWithdrawal{r, b.line, step.undoes})
		return
	case b.ungraded():
		r.ID = b.caseID(step.caseName)
	case step.inCase:
		r.ID = b.caseID(step.caseName)
		b.retire(*r)
	default:
		r.ID = b.rowID(r.Time)
	}
	if !b.layout.has(keyID) && !r.Withdrawn && step.action != "" {
		if b.cases.filed == nil {
			b.cases.filed = map[docket]*filings{}
		}
		d := docket{r.Provider, r.Practitioner, step.action}
		if b.cases.filed[d] == nil {
			b.cases.filed[d] = &filings{inCase: step.inCase}
		}
		b.cases.filed[d].ahead = append(b.cases.filed[d].ahead, filing{r.ID, r.Time})
	}
	if b.rank(r); !b.layout.has(keyID) && (step.inCase || b.ungraded()) {
		b.cases.steps = append(b.cases.steps, caseStep{*r, b.line, step.action, step.amendment > 0})
	}
	b.emit(b.line, r)
}

// likelyCase returns the case that a withdrawal ends if its table does not show
// which, as when the case was opened in an earlier file.
func (w Words) likelyCase(withdrawal step) (name string, ok bool) {
	for _, action := range withdrawal.undoes {
		switch s := w[action].step; {
		case !s.inCase:
		case ok && s.caseName != name:
			return withdrawal.caseName, true
		default:
			name, ok = s.caseName, true
		}
	}
	return name, ok
}

// retire takes back the report that the row is where petitions and the like are
// no cases. A store of format 1 holds that report, and would count the row twice.
func (b *builder) retire(r schemas.Report) {
	if !b.grade.step.pleading || !b.Durable {
		return
	}
	r.ID, r.Recorded, r.Withdrawn = b.rowID(r.Time), time.Time{}, true
	if r.Validate() == nil {
		b.report(Finding{Line: b.line, Event: &r, Extra: true})
	}
}

// rank keeps a case's earlier step from replacing a later one of the same day,
// as it would in a list that starts with the newest: of versions that tie, the
// one published later wins. It does so by dating the version a moment back.
func (b *builder) rank(r *schemas.Report) {
	f := &b.cases
	if r.Withdrawn { // it wins any tie
		return
	}
	if !f.previous.IsZero() {
		f.forward, f.backward = f.forward || r.Time.After(f.previous), f.backward || r.Time.Before(f.previous)
	}
	f.previous = r.Time
	if !r.Recorded.IsZero() || !b.layout.has(keyID) && !b.grade.step.inCase {
		return
	}
	this := tie{math.MaxInt, r.Severity} // a decision
	if b.grade.step.inCase {
		this.stage = b.grade.step.amendment
	}
	key := digestOf(r.ID, r.Provider, r.Practitioner, r.Time.Format(time.RFC3339Nano))
	earlier, tied := f.ties[key]
	switch {
	case tied && earlier.stage > this.stage:
		r.Recorded = r.Time.Add(-time.Millisecond)
		return
	case tied && earlier.stage == this.stage && earlier.severity != this.severity && f.doubtful == 0:
		f.doubtful = b.line
	case f.ties == nil:
		f.ties = map[digest]tie{}
	}
	f.ties[key] = this
}

// takeBack returns the id of the latest action that a withdrawal can end, or "".
// A sanction that an earlier withdrawal ended is chosen only if no other is left.
// Withdrawals must come in the order of their times.
func (f *caseFile) takeBack(w openWithdrawal) string {
	var (
		latest filing
		from   *filings
	)
	for _, action := range w.undoes {
		list := f.filed[docket{w.Provider, w.Practitioner, action}]
		if list == nil {
			continue
		}
		for len(list.ahead) > 0 && !list.ahead[0].time.After(w.Time) {
			list.standing, list.ahead = append(list.standing, list.ahead[0]), list.ahead[1:]
		}
		if n := len(list.standing); n > 0 && (from == nil || !list.standing[n-1].time.Before(latest.time)) {
			latest, from = list.standing[n-1], list
		} else if latest.id == "" {
			latest = list.ended
		}
	}
	if from != nil && !from.inCase {
		from.standing, from.ended = from.standing[:len(from.standing)-1], latest
	}
	return latest.id
}

// closeCases gives each waiting withdrawal the id of the action that it takes back.
func (s *sheet) closeCases() {
	for _, list := range s.cases.filed {
		slices.SortStableFunc(list.ahead, func(a, b filing) int { return a.time.Compare(b.time) })
	}
	byTime := slices.Clone(s.cases.withdrawals)
	slices.SortStableFunc(byTime, func(a, b openWithdrawal) int { return a.Time.Compare(b.Time) })
	for _, w := range byTime {
		w.ID = cmp.Or(s.cases.takeBack(w), w.ID)
	}
	for _, w := range s.cases.withdrawals {
		if w.ID != "" {
			s.cases.steps = append(s.cases.steps, caseStep{Report: *w.Report, line: w.line})
			s.emit(w.line, w.Report)
		} else {
			s.report(Finding{Line: w.line, Err: schemas.Refusal(schemas.CauseMissing,
				`this row takes back an action that the table does not hold: load it with that action's row, or add an "id" column`)})
		}
	}
	if f := s.cases; f.doubtful > 0 && f.backward && !f.forward {
		s.notice(f.doubtful, "a table starts with its newest row, and has two versions of a report with one time, as on line %d: "+
			`the lower row counts, unless a column "recorded" says which is newer`, f.doubtful)
	}
}
