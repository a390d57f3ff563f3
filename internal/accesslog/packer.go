package accesslog

import (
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
	factUndo
	factForget
	factStart // no fact after it refers to one before it
	factUse   // the purpose of the accesses that follow, and whether they are restricted
)

// These share a byte with an access's kind, in facts and in pages.
const (
	kindMask     = 1<<4 - 1
	withdrawnBit = 1 << 4
	recordedBit  = 1 << 5
)

// newLoadBit says in a fact that its load follows, since it is not that of the access before.
const newLoadBit = 1 << 6

// A use is what an access says of itself beyond who read what. It seldom changes
// between the rows of one reader, so it is stored with the reader.
type use struct {
	purpose    string
	restricted bool
}

func useOf(e *auditrec.Entry) use { return use{e.Purpose, e.Restricted} }

func (u use) pack() string {
	if u == (use{}) {
		return ""
	}
	return string(rune(pack.Bit(u.restricted, 1))) + u.purpose
}

func unpackUse(packed string) use {
	if packed == "" {
		return use{}
	}
	return use{packed[1:], packed[0] == 1}
}

// A Packer writes facts to the lane [shard.Accesses]. The zero value is ready.
//
// The facts' size decides how much the journal and the inboxes write, and how many accesses
// share one rewrite of a log. So an access has only what differs from the one before it in
// its section, and a Packer must be the only one that writes to its sections.
type Packer struct {
	last [store.Shards]lastAccess
}

// lastAccess has the values that a section's next access is written against.
type lastAccess struct {
	patient, doctor, name string
	use                   use
	time                  auditrec.Moment // 0 before the first
	stamp                 schemas.Stamp
	indicator             string

	stopped bool
	stop    auditrec.Tick // the last that was written for these parties, if stopped
}

// Reset must be called whenever the sections are reset.
func (p *Packer) Reset() { *p = Packer{} }

// Access writes a publication of an access. Its patient may be unknown, and its
// stamp zero.
func (p *Packer) Access(to *shard.Sections, a *schemas.Access, stamp schemas.Stamp) {
	patient := schemas.CleanID(a.Patient)
	e := auditrec.Entry{
		Time: auditrec.MomentOf(a.Time), Doctor: schemas.CleanID(a.Doctor), DoctorName: a.DoctorName,
		Kind: auditrec.KindOf(a), Withdrawn: a.Withdrawn, Purpose: a.Purpose, Restricted: a.Restricted,
	}
	if patient == "" && !e.Kind.Reveals() {
		return // without a patient, only reads are counted
	}
	w, last := p.begin(to, factAccess, patient, &e), &p.last[shard.Of(patient)]
	flags := byte(e.Kind) | pack.Bit(a.Withdrawn, withdrawnBit) | pack.Bit(!a.Recorded.IsZero(), recordedBit) | pack.Bit(stamp.Load != last.stamp.Load, newLoadBit)
	if w.Byte(flags); flags&recordedBit != 0 {
		w.Int(versions.At(a.Recorded).Micros)
	}
	if flags&newLoadBit != 0 {
		w.Hash(uint64(stamp.Load))
	}
	w.Int(stamp.Millis - last.stamp.Millis)
	w.Int(stamp.Offset - last.stamp.Offset)
	w.Byte(stamp.Topic)
	w.Uint(uint64(stamp.Partition))
	last.stamp = stamp
	w.Len(len(a.Indicators))
	for _, written := range a.Indicators {
		w.TextAfter(last.indicator, written)
		last.indicator = written
	}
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
		if e := (auditrec.Entry{Time: auditrec.MomentOf(a.Time), Doctor: schemas.CleanID(a.Doctor), Kind: auditrec.KindOf(a)}); e.IsOpening() {
			writeStop(to, schemas.CleanID(patient), &e)
		}
	}
}

// Auditor writes that a patient's audit commands have changed.
func (p *Packer) Auditor(to *shard.Sections, patient string) {
	patient = schemas.CleanID(patient)
	w := to.To(shard.Accesses, shard.Of(patient))
	w.Byte(factAuditor)
	w.Text(patient)
}

// Undo writes that a period of a patient's log may have accesses of a load that was undone.
func (p *Packer) Undo(to *shard.Sections, patient string, period auditrec.Period) {
	w := to.To(shard.Accesses, shard.Of(patient))
	w.Byte(factUndo)
	w.Text(patient)
	w.Uint(uint64(period.First))
	w.Uint(uint64(period.Last))
}

// begin writes the facts that go before an access, and then its own up to its time.
func (p *Packer) begin(to *shard.Sections, fact byte, patient string, e *auditrec.Entry) *pack.Writer {
	s := shard.Of(patient)
	w, last := to.To(shard.Accesses, s), &p.last[s]
	if last.time == 0 {
		w.Byte(factStart)
	}
	if last.time == 0 || patient != last.patient || e.Doctor != last.doctor || e.DoctorName != last.name {
		w.Byte(factParties)
		w.TextAfter(last.patient, patient)
		w.TextAfter(last.doctor, e.Doctor)
		w.Text(e.DoctorName)
		last.patient, last.doctor, last.name, last.stopped = patient, e.Doctor, e.DoctorName, false
	}
	if u := useOf(e); u != last.use {
		w.Byte(factUse)
		w.Text(u.pack())
		last.use = u
	}

	if tick := e.Time.Tick(); fact == factAccess && patient != "" && e.IsOpening() && (!last.stopped || last.stop != tick) {
		last.stopped, last.stop = true, tick
		writeStop(to, patient, e)
		w = to.To(shard.Accesses, s)
	}
	w.Byte(fact)
	w.Int(int64(e.Time - last.time))
	last.time = e.Time
	return w
}

// writeStop writes a fact that stands on its own. It uses TextAfter only to pack UUIDs.
func writeStop(to *shard.Sections, patient string, e *auditrec.Entry) {
	w := to.To(shard.Accesses, shard.Of(e.Doctor))
	w.Byte(factStop)
	w.TextAfter("", e.Doctor)
	w.Uint(uint64(e.Time.Tick()))
	w.TextAfter("", patient)
}
