package accesslog

import (
	"bytes"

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
	factDropDerived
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

// Derived writes accesses that were worked out from other data, whatever their own
// Patient says. With replace they are all that the patient now has.
func (p *Packer) Derived(to *shard.Sections, patient string, accesses []auditrec.Derived, replace bool) {
	if patient = schemas.CleanID(patient); replace {
		writePatientFact(to, factDropDerived, patient)
	}
	for i := range accesses {
		e := accesses[i].Entry()
		if e.Doctor = schemas.CleanID(e.Doctor); patient == "" && !e.Kind.Reveals() {
			continue
		}
		w := p.begin(to, factDerived, patient, &e)
		w.Byte(byte(e.Kind))
		w.Len(len(e.Indicators))
		for _, j := range e.Indicators {
			w.Text(j.Written())
			w.Text(j.Description)
		}
	}
}

// Auditor writes that a patient's audit commands have changed.
func (p *Packer) Auditor(to *shard.Sections, patient string) {
	writePatientFact(to, factAuditor, schemas.CleanID(patient))
}

func writePatientFact(to *shard.Sections, fact byte, patient string) {
	w := to.To(shard.Accesses, shard.Of(patient))
	w.Byte(fact)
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

	if tick := e.Time.Tick(); patient != "" && e.IsStop() && (!last.stopped || last.stop != tick) {
		last.stopped, last.stop = true, tick
		w = to.To(shard.Accesses, shard.Of(e.Doctor))
		w.Byte(factStop)
		w.Text(e.Doctor)
		w.Uint(uint64(tick))
		w.Text(patient)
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
