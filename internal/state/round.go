package state

import (
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A Round answers the questions that the state held when the round began.
//
// The caller's part is the barrier: between [State.Begin] and [State.Answer] it
// must bring the state up to all the input that was acknowledged at some moment
// after Begin. Whatever preceded a question is then in its answer.
type Round struct {
	// Sweep also looks for agents whose standing has changed, at a cost that
	// grows with their number. Without it a change shows only in agents that the
	// round assesses anyway.
	Sweep bool

	// Named suits a run over files. It gives the reputation of every agent that
	// evidence has named, even in a repeat, and of no other unless its evidence
	// or its verdict has changed.
	Named bool

	// Whole is set by Answer: nothing that was owed when the round began is left.
	Whole bool

	entries uint64
	records int // how many of the asked records are left for this round
	audits  int
	putOff  bool // a question was asked again since the round began, and waits for the next barrier
}

// An Answer is a result that is owed, and its receipt for once it is out.
type Answer struct {
	Result   schemas.Result
	Revision int64 // also for a result that does not show one
	Receipt  Receipt
	// Published is the timestamp of the question in milliseconds, or 0 in a
	// result that follows a change.
	Published int64

	number uint32 // of the record or agent
	before said
}

// Doubt returns a receipt to store ahead of a result that nobody will read
// back. If the true receipt never follows, the result stays owed even when the
// verdict returns to what was said before, or the record is withdrawn.
func (a Answer) Doubt() (Receipt, bool) {
	r := a.Receipt
	r.said = said{revision: r.said.revision - 1, answer: a.before.answer | r.said.answer&derivedFlag}
	return r, r.subject == subjectRecord || r.subject == subjectAgent && a.before.revision != 0
}

// Asked reports whether a round would have anything to do without a sweep.
func (s *State) Asked() bool {
	s.resolve()
	return s.records.asked.len()+s.audits.due.len() > 0 || s.behind()
}

func (s *State) behind() bool {
	return s.records.doubted.len()+len(s.agents.flipped)+len(s.reputations) > 0
}

// Unswept reports whether any agent may have changed since the last sweep.
func (s *State) Unswept(now time.Time) bool {
	s.at(now)
	return s.swept != s.agents.changes
}

// at makes the state ready to be read at a time.
func (s *State) at(now time.Time) {
	s.agents.setMonth(assessment.MonthOf(now))
	s.resolve()
}

// Begin starts a round.
func (s *State) Begin() *Round {
	s.resolve()
	return &Round{entries: s.entries, records: s.records.asked.len(), audits: s.audits.due.len()}
}

// Each call of Answer does about this much, so that the state is never busy for
// long and old records that must be revised do not hold up new ones.
const (
	answerFields = 4096    // fields of new records
	reviseFields = 1024    // fields of old ones
	reviseChecks = 1 << 14 // old records looked at
	answerAudits = 64
	answerAgents = 1024
)

// Answer returns some of what is owed, assessed as of now, and whether the round
// has more. The caller sends them and confirms them before it calls again.
//
// Revisions count microseconds of the real clock, so that they keep growing even
// if both the store and the result topics are lost.
func (s *State) Answer(r *Round, now, clock time.Time) (answers []Answer, more bool) {
	s.at(now)
	s.counters.revision = max(s.counters.revision, clock.UnixMicro()-1)
	if r.Sweep {
		r.Sweep = false
		s.sweep(r.Named)
	}
	// Revising comes first: it passes over the records that are queued as new,
	// so no record is answered twice before its receipt is in.
	answers = s.reviseRecords(r, answers)
	answers = s.answerRecords(r, answers)
	answers = s.answerQuestions(r, answers)
	if r.records+r.audits > 0 {
		return answers, true
	}
	if !r.Named || s.records.doubted.len()+len(s.agents.flipped) == 0 {
		answers = s.answerAgents(r.Named, answers)
	}
	r.Whole = !r.putOff && !s.behind()
	// What is left can wait for the next round if new questions are waiting too.
	return answers, s.behind() && s.records.asked.len()+s.audits.due.len() == 0
}

func (s *State) nextRevision() int64 {
	s.counters.revision++
	return s.counters.revision
}

func (s *State) answerRecords(r *Round, answers []Answer) []Answer {
	for done, fields := 0, 0; r.records > 0 && fields < answerFields; done, r.records = done+1, r.records-1 {
		if done%pack.PrefetchBatch == 0 {
			s.records.prefetchNames(s.records.asked.waiting())
		}
		n := s.records.asked.pop()
		s.records.all.At(n).queued = false
		answers = s.answerRecord(r, n, answers)
		fields += 1 + len(s.records.forms.all[s.records.all.At(n).form].fields)
	}
	return answers
}

// reviseRecords works through the records of agents whose verdict has changed.
// Its cost follows those agents' records, and not the size of the store.
func (s *State) reviseRecords(r *Round, answers []Answer) []Answer {
	rs := s.records
	for _, agent := range s.agents.flipped {
		for _, n := range s.agents.all[agent].records {
			rs.doubt(n)
		}
	}
	s.agents.flipped = s.agents.flipped[:0]

	given := len(answers)
	for checks, fields := 0, 0; rs.doubted.len() > 0 && checks < reviseChecks && fields < reviseFields; checks++ {
		n := rs.doubted.pop()
		rs.all.At(n).listed = false
		if answers = s.answerRecord(r, n, answers); len(answers) > given {
			given, fields = len(answers), fields+1+len(rs.forms.all[rs.all.At(n).form].fields)
		}
	}
	return answers
}

func (s *State) answerRecord(round *Round, n uint32, answers []Answer) []Answer {
	rs := s.records
	r := rs.all.At(n)
	if !s.share.has(r.slot) || r.queued {
		return answers
	}
	if r.entry > round.entries {
		round.putOff = true
		rs.ask(n, r.entry)
		return answers
	}
	fresh, owed := rs.owed(r)
	if !owed {
		return answers
	}
	result := rs.reliability(n)
	if fresh.answer>>3 != r.said.answer>>3 {
		result.PreviousVerdict = r.said.verdict()
	}
	fresh.revision = s.nextRevision()
	result.Revision = fresh.revision
	answer := Answer{Result: result, Revision: fresh.revision, Receipt: Receipt{subjectRecord, result.Patient, result.ID, fresh}, number: n, before: r.said}
	if fresh.question != r.said.question {
		answer.Published = r.latest.Millis
	}
	return append(answers, answer)
}

func (s *State) answerQuestions(r *Round, answers []Answer) []Answer {
	as := s.audits
	for range min(r.audits, answerAudits) {
		r.audits--
		q := as.due.pop()
		q.queued = false
		switch {
		case !s.share.has(slotOf(q.patient)):
		case q.entry > r.entries:
			r.putOff = true
			as.ask(q, q.entry)
		default:
			answers = s.answerAdvice(q, s.answerAudit(q, answers))
		}
	}
	return answers
}
