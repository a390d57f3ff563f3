package accesslog

import (
	"bytes"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// The first byte of each fact. The values are stored.
const (
	factParties byte = iota // the patient and the reader of the accesses that follow
	factAccess
	factDerived
	factRetracted // takes back one factDerived
	factAuditor
	factStop
)

// These share a byte with an access's kind, in facts and in pages.
const (
	kindMask     = 1<<4 - 1
	withdrawnBit = 1 << 4
	recordedBit  = 1 << 5
)

// A Packer writes facts to the lane [shard.Accesses]. The zero value is ready.
//
// An EHR logs a dozen rows for each opening of a chart, so a fact leaves out what it
// shares with the one before. A Packer must therefore be its lane's only writer.
type Packer struct {
	last [store.Shards]lastParties
}

// lastParties describes a section's last factParties.
type lastParties struct {
	start, end int // in the section
	stopped    bool
	stop       auditrec.Tick // the last that was written for them, if stopped
}

// Reset must be called whenever the sections are reset.
func (p *Packer) Reset() { *p = Packer{} }

// Access writes a publication of an access. Its patient may be unknown, and its
// stamp zero.
func (p *Packer) Access(to *shard.Sections, a *schemas.Access, stamp schemas.Stamp) {
	patient := schemas.CleanID(a.Patient)
	e := auditrec.Entry{
		Time: auditrec.MomentOf(a.Time), Doctor: schemas.CleanID(a.Doctor), DoctorName: a.DoctorName,
		Kind: auditrec.KindOf(a), Withdrawn: a.Withdrawn,
	}
	if patient == "" && !e.Kind.Reveals() {
		return // without a patient, only reads are counted
	}
	w := p.begin(to, factAccess, patient, &e)
	flags := byte(e.Kind) | bitIf(a.Withdrawn, withdrawnBit) | bitIf(!a.Recorded.IsZero(), recordedBit)
	if w.Byte(flags); flags&recordedBit != 0 {
		w.Int(versions.At(a.Recorded).Micros)
	}
	versions.WriteStamp(w, stamp)
	w.Texts(a.Indicators)
}

// Derived writes the difference between two lists of a patient's accesses that were worked out
// from other data. These facts do not merge, so each must be folded exactly once. They
// go to the patient's shard alone: see [Stops].
func (p *Packer) Derived(to *shard.Sections, patient string, before, after []auditrec.Derived) {
	old, now := sortedEntries(before), sortedEntries(after)
	for len(old)+len(now) > 0 {
		switch {
		case len(now) == 0 || len(old) > 0 && compareForms(old[0], now[0]) < 0:
			p.derived(to, factRetracted, patient, &old[0])
			old = old[1:]
		case len(old) == 0 || compareForms(old[0], now[0]) > 0:
			p.derived(to, factDerived, patient, &now[0])
			now = now[1:]
		default:
			old, now = old[1:], now[1:]
		}
	}
}

func sortedEntries(accesses []auditrec.Derived) []auditrec.Entry {
	entries := make([]auditrec.Entry, len(accesses))
	for i := range accesses {
		entries[i] = accesses[i].Entry()
		entries[i].Doctor = schemas.CleanID(entries[i].Doctor)
	}
	slices.SortFunc(entries, compareForms)
	return entries
}

func compareForms(a, b auditrec.Entry) int {
	if order := a.Compare(&b); order != 0 {
		return order
	}
	return a.CompareWords(&b)
}

func (p *Packer) derived(to *shard.Sections, fact byte, patient string, e *auditrec.Entry) {
	w := p.begin(to, fact, schemas.CleanID(patient), e)
	w.Byte(byte(e.Kind))
	w.Len(len(e.Indicators))
	for _, j := range e.Indicators {
		w.Text(j.Written())
		w.Text(j.Description)
	}
}

// Stops writes a patient's derived accesses to their readers' timelines.
func Stops(to *shard.Sections, patient string, accesses []auditrec.Derived) {
	for i := range accesses {
		a := &accesses[i].Access
		if e := (auditrec.Entry{Time: auditrec.MomentOf(a.Time), Doctor: schemas.CleanID(a.Doctor), Kind: auditrec.KindOf(a)}); e.IsStop() {
			writeStop(to, schemas.CleanID(patient), &e)
		}
	}
}

func writeStop(to *shard.Sections, patient string, e *auditrec.Entry) {
	w := to.To(shard.Accesses, shard.Of(e.Doctor))
	w.Byte(factStop)
	w.Text(e.Doctor)
	w.Uint(uint64(e.Time.Tick()))
	w.Text(patient)
}

// Auditor writes that a patient's audit commands have changed.
func (p *Packer) Auditor(to *shard.Sections, patient string) {
	patient = schemas.CleanID(patient)
	w := to.To(shard.Accesses, shard.Of(patient))
	w.Byte(factAuditor)
	w.Text(patient)
}

// begin writes the facts that go before an access, and then its own up to its time.
func (p *Packer) begin(to *shard.Sections, fact byte, patient string, e *auditrec.Entry) *pack.Writer {
	s := shard.Of(patient)
	w, last := to.To(shard.Accesses, s), &p.last[s]
	start := len(*w)
	w.Byte(factParties)
	w.Text(patient)
	w.Text(e.Doctor)
	w.Text(e.DoctorName)
	if last.end <= start && bytes.Equal((*w)[last.start:last.end], (*w)[start:]) {
		*w = (*w)[:start]
	} else {
		*last = lastParties{start: start, end: len(*w)}
	}

	if tick := e.Time.Tick(); fact == factAccess && patient != "" && e.IsStop() && (!last.stopped || last.stop != tick) {
		last.stopped, last.stop = true, tick
		writeStop(to, patient, e)
		w = to.To(shard.Accesses, s)
	}
	w.Byte(fact)
	w.Uint(uint64(e.Time))
	return w
}

func bitIf(set bool, bit byte) byte {
	if set {
		return bit
	}
	return 0
}
