package state

import (
	"maps"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/schemas"
)

// A Refusal is a dead letter without its content.
type Refusal struct {
	Time   time.Time     `json:"time"`
	Origin string        `json:"origin"` // such as "credence.ratings/2@17"
	Cause  schemas.Cause `json:"cause"`
	Detail string        `json:"detail"`
}

// keptRefusals is how many of the latest refusals the state remembers.
const keptRefusals = 100

// counters sum up what came in.
type counters struct {
	taken      map[schemas.Type]int64
	refused    int64
	skipped    int64
	refusals   []Refusal // oldest first
	superseded int64     // but for those that the shards count
}

// Refuse counts input that was not taken.
func (b *Batch) Refuse(r Refusal) {
	w := b.begin()
	w.Time(r.Time)
	w.Text(r.Origin)
	w.Text(string(r.Cause))
	w.Text(r.Detail)
	b.end(factRefused)
	b.refused = append(b.refused, r.Cause)
}

// Refused lists the cause of each refusal in the batch.
func (b *Batch) Refused() []schemas.Cause { return b.refused }

// Skip counts FHIR resources that mean nothing to Credence.
func (b *Batch) Skip(n int64) {
	b.begin().Int(n)
	b.end(factSkipped)
}

// SetCounts gives the numbers of all events that were refused and superseded so far.
func (b *Batch) SetCounts(refused, superseded int64) {
	b.begin().Int(refused)
	b.body.Int(superseded)
	b.end(factSavedCounters)
}

func (c *counters) apply(kind fact, r *pack.Reader) {
	switch kind {
	case factTaken:
		if c.taken == nil {
			c.taken = map[schemas.Type]int64{}
		}
		t := schemas.Type(r.Keep())
		c.taken[t] += int64(r.Uint())
	case factSkipped:
		c.skipped += r.Int()
	case factRefused:
		c.refused++
		c.refusals = c.refusals[max(0, len(c.refusals)-keptRefusals+1):]
		c.refusals = append(c.refusals, Refusal{r.Time(), r.Keep(), schemas.Cause(r.Keep()), r.Keep()})
	default:
		c.refused, c.superseded = r.Int(), r.Int()
	}
}

func (c *counters) save(b *Batch) {
	for t, n := range c.taken {
		b.Count(t, uint64(n))
	}
	for _, r := range c.refusals {
		b.Refuse(r)
	}
	b.Skip(c.skipped)
	b.SetCounts(c.refused, c.superseded)
}

// Refusals lists the latest refusals, newest first.
func (s *State) Refusals() []Refusal {
	latest := slices.Clone(s.counters.refusals)
	slices.Reverse(latest)
	return latest
}

// Totals counts what Credence holds. It costs the same at any size.
type Totals struct {
	Taken   map[schemas.Type]int64 `json:"taken"` // events, repeats included
	Refused int64                  `json:"refused"`
	// Skipped counts the FHIR resources on the topics that mean nothing to Credence. A reader of files counts its own.
	Skipped int64 `json:"skipped"`

	Agents   int `json:"agents"` // ids with evidence
	Records  int `json:"records"`
	Patients int `json:"patients"` // with accesses
	Accesses int `json:"accesses"`

	UnmatchedWithdrawals int `json:"unmatched_withdrawals"`
	// Superseded counts the events that lost, as they arrived, to another version.
	Superseded int64 `json:"superseded"`
	// KeptOut counts the events that came although they were erased, or too old to keep.
	KeptOut int64 `json:"kept_out,omitzero"`
	// No audit shows the first, and the second get no verdict.
	ReadsWithoutPatient   int `json:"reads_without_patient"`
	RecordsWithoutPatient int `json:"records_without_patient"`

	// The verdicts of the newest results.
	RecordVerdicts map[schemas.Verdict]int64 `json:"record_verdicts"`
	AgentVerdicts  map[schemas.Verdict]int64 `json:"agent_verdicts"`
}

// Totals joins the state's totals to those of the shards.
func (s *State) Totals(shards shard.Totals) Totals {
	s.agents.Settle()
	t := Totals{
		Taken: maps.Clone(s.counters.taken), Refused: s.counters.refused, Skipped: s.counters.skipped,
		Superseded: s.counters.superseded + shards.Superseded,
		Records:    int(shards.Records), Patients: int(shards.Patients), Accesses: int(shards.Accesses),
		RecordVerdicts: publication.VerdictCounts(shards.Verdicts).ByVerdict(),
	}
	t.Agents, t.UnmatchedWithdrawals, t.AgentVerdicts = s.agents.Totals()
	t.ReadsWithoutPatient, t.RecordsWithoutPatient = int(shards.ReadsWithoutPatient), int(shards.RecordsWithoutPatient)
	t.KeptOut = shards.KeptOut
	return t
}
