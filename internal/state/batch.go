package state

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/cases"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// An entry is
//
//	mark | the ranges of offsets that it covers | fact...
//
// and each fact is its kind, its length and its body. So a kind that a later version
// has added can be told from damage.

// entryMark is a zero spelled in two bytes, which begins nothing in format 1.
const entryMark = "\x80\x00"

// A fact is the kind of one item in an entry. The values are stored.
type fact byte

const (
	factEvidence fact = iota + 1
	factAlias
	factSanction
	factDeclaration
	factAgentReceipt
	factRevision

	factSection
	factReport
	factHurry

	factAgentResource
	factFHIROptions

	factLoad
	factUndo
	factExpiry

	factErasure
	factHold
	factCutoffs
	factSwept

	factTaken
	factRefused

	factTopic
	factReceiptsKnown
	factMark
	factLoss
	factRewound

	factServerClaim
	factServer
	factSkipped
	factSuperseded

	factBackup

	// Only a checkpoint has these.
	factSavedAgents
	factSavedDirectory
	factSavedBacklog
	factSavedCounters
	factSavedSweep
)

// A Batch builds one journal entry. The zero value is empty.
type Batch struct {
	Patients patients.Packer

	ranges   []offsetRange
	facts    pack.Writer
	evidence agents.Items
	taken    []typeCount
	loads    map[schemas.LoadKey]*Load
	refused  []schemas.Cause
	revision int64 // the highest that it has or witnesses

	body, entry pack.Writer // reused
}

type typeCount struct {
	Type schemas.Type
	n    uint64
}

// Len returns about how many bytes the entry has so far. It is 0 only if it says nothing.
func (b *Batch) Len() int {
	return len(b.facts) + len(b.evidence.Packed) + b.Patients.Len() + len(b.ranges) + len(b.loads)
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.ranges, b.facts, b.taken, b.refused, b.revision = b.ranges[:0], b.facts[:0], b.taken[:0], b.refused[:0], 0
	b.evidence.Reset()
	b.Patients.Reset()
	clear(b.loads)
}

// begin returns the writer for the body of a fact, which end then adds.
func (b *Batch) begin() *pack.Writer {
	b.body = b.body[:0]
	return &b.body
}

func (b *Batch) end(kind fact) { appendFact(&b.facts, kind, b.body) }

func appendFact(w *pack.Writer, kind fact, body []byte) {
	w.Byte(byte(kind))
	w.Len(len(body))
	*w = append(*w, body...)
}

// Entry returns the journal entry, which is good until the batch changes.
func (b *Batch) Entry() []byte {
	w := &b.entry
	*w = append((*w)[:0], entryMark...)
	w.Len(len(b.ranges))
	for _, r := range b.ranges {
		r.write(w)
	}
	for _, c := range b.taken {
		b.begin().Text(string(c.Type))
		b.body.Uint(c.n)
		appendFact(w, factTaken, b.body)
	}
	for _, l := range b.loads { // ahead of their events
		l.write(b.begin())
		appendFact(w, factLoad, b.body)
	}
	if b.revision != 0 {
		b.begin().Int(b.revision)
		appendFact(w, factRevision, b.body)
	}
	if *w = append(*w, b.facts...); len(b.evidence.Packed) > 0 {
		appendFact(w, factEvidence, b.evidence.Packed)
	}
	for section, facts := range b.Patients.Each() {
		appendSection(w, section, facts)
	}
	return *w
}

func appendSection[Facts string | []byte](w *pack.Writer, section shard.Section, facts Facts) {
	w.Byte(byte(factSection))
	w.Len(2 + len(facts))
	*w = append(append(*w, byte(section.Shard), byte(section.Lane)), facts...)
}

// Add packs a valid event. If its stamp has a load, [Batch.Load] must have been called for that.
func (b *Batch) Add(event schemas.Event, stamp schemas.Stamp) error {
	switch e := event.(type) {
	case *schemas.Alias:
		if e.Kind == schemas.PatientKind || e.Kind == schemas.MergedPatientKind {
			b.Patients.Alias(e, stamp)
		} else {
			b.AddAlias(e, stamp, false)
		}
	case *schemas.Sanction:
		agents.WriteSanction(b.begin(), e, stamp)
		b.end(factSanction)
	case *schemas.Confirmation:
		b.Patients.Confirmation(e, stamp)
	case *schemas.Record:
		b.Patients.Record(e, stamp)
	case *schemas.Staff, *schemas.Encounter, *schemas.Relationship, *schemas.Watch:
		cases.Pack(&b.Patients.Sections, e, stamp)
	case *schemas.Access:
		b.Patients.Access(e, stamp)
	case *schemas.AuditCommand:
		b.Patients.Command(e, patients.Origin{Stamp: stamp})
	case *schemas.RecommendationRequest:
		b.Patients.Request(e, patients.Origin{Stamp: stamp})
	case *fhir.Resource:
		b.AddResource(e.Publish(stamp))
		b.Patients.PatientIDs(e, stamp)
	default:
		item, isEvidence := agents.ItemOf(event, stamp)
		if !isEvidence {
			return fmt.Errorf("cannot take an event of the Go type %T", event)
		}
		b.AddEvidence(&item)
	}
	if b.Count(event.Type(), 1); stamp.Load != 0 {
		b.loads[stamp.Load].Taken[event.Type()]++
	}
	return nil
}

// Review carries out an order that closes a case. A violation also puts its patients under a legal hold.
func (b *Batch) Review(order schemas.Order, given time.Time) {
	cases.PackReview(&b.Patients.Sections, order.Review, order.By, given)
	if hold, ok := order.HoldOfReview(); ok {
		b.Hold(hold, given)
	}
}

// AddEvidence packs one version of an item of evidence.
func (b *Batch) AddEvidence(item *agents.Item) { b.evidence.Add(item) }

// AddAlias packs one version of an alias.
func (b *Batch) AddAlias(e *schemas.Alias, stamp schemas.Stamp, inherited bool) {
	agents.WriteAlias(b.begin(), e, stamp, inherited)
	b.end(factAlias)
}

// Count adds to the number of events of a type that were taken.
func (b *Batch) Count(t schemas.Type, n uint64) {
	i := slices.IndexFunc(b.taken, func(c typeCount) bool { return c.Type == t })
	if i < 0 {
		i, b.taken = len(b.taken), append(b.taken, typeCount{Type: t})
	}
	b.taken[i].n += n
}

// Taken yields how many events of each type the batch holds.
func (b *Batch) Taken() iter.Seq2[schemas.Type, uint64] {
	return func(yield func(schemas.Type, uint64) bool) {
		for _, c := range b.taken {
			if !yield(c.Type, c.n) {
				return
			}
		}
	}
}

// Confirm adds the receipt of a result.
func (b *Batch) Confirm(r publication.Receipt) {
	b.revision = max(b.revision, r.Revision)
	switch r.Kind {
	case publication.Notice:
	case publication.Agent:
		r.Write(b.begin())
		b.end(factAgentReceipt)
	default:
		b.Patients.Receipt(r)
	}
}

// Witness records that the real clock has shown a time. [State.Witnessed] then
// never gives an earlier one, whatever the clock does later.
func (b *Batch) Witness(t time.Time) { b.revision = max(b.revision, t.UnixMicro()) }

// Declare adds a verdict that records are being assessed with.
func (b *Batch) Declare(d agents.Declaration) {
	d.Write(b.begin())
	b.end(factDeclaration)
}

// Report adds what an owner has to tell after a commit. The batch must have nothing else,
// since a report that comes late voids the rest of its entry.
func (b *Batch) Report(report shard.Report) {
	if len(report.Progress) == 0 {
		return
	}
	report.Write(b.begin())
	b.end(factReport)
	for _, section := range report.Sections {
		appendSection(&b.facts, section, section.Facts)
	}
}

// Superseded tells the other workers of events that lost to another version in this one's shards.
// It has no effect on the state.
func (b *Batch) Superseded(stamps versions.Superseded) {
	for _, stamp := range stamps {
		versions.WriteStamp(b.begin(), stamp)
		b.end(factSuperseded)
	}
}

// Hurry asks all owners to fold and commit at once, for a reader that is waiting.
func (b *Batch) Hurry() { appendFact(&b.facts, factHurry, nil) }
