package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
)

// A section is the first byte of each part of a checkpoint. The values are stored.
//
// Tables are saved in order, so that loading gives every item its old number and
// later sections can refer to it by that.
type section byte

const (
	sectionEntry section = iota + 1 // a journal entry: offsets, topics and aliases
	sectionCounters
	sectionAgents
	sectionPieces
	sectionAuthors
	sectionForms
	sectionPatients
	sectionRecords
	sectionQuestions
	sectionHistory
	sectionGraph
)

// partBytes is the size at which a part ends.
const partBytes = 1 << 20

// A saver cuts sections into parts. After a failure it does nothing.
type saver struct {
	w    pack.Writer
	emit func([]byte) error
	err  error
}

func (sv *saver) items(kind section, count int, write func(w *pack.Writer, i int)) {
	for i := 0; i < count && sv.err == nil; {
		sv.w = append(sv.w[:0], byte(kind))
		for ; i < count && len(sv.w) < partBytes; i++ {
			write(&sv.w, i)
		}
		sv.err = sv.emit(sv.w)
	}
}

func (sv *saver) table(kind section, t *pack.Table) {
	sv.items(kind, t.Len(), func(w *pack.Writer, i int) { w.Text(t.At(uint32(i))) })
}

func (sv *saver) whole(kind section) func(part []byte) error {
	return func(part []byte) error {
		sv.items(kind, 1, func(w *pack.Writer, _ int) { *w = append(*w, part...) })
		return sv.err
	}
}

// Save emits the state as parts for [State.Load]. It leaves out all that is
// derived, so a checkpoint serves under any settings.
func (s *State) Save(emit func(part []byte) error) error {
	sv, a, rs := &saver{emit: emit}, s.agents, s.records
	// The history comes first: it must be whole before forms and commands add to it.
	if err := s.audits.history.Save(sv.whole(sectionHistory)); err != nil {
		return err
	}
	sv.items(sectionCounters, 1, func(w *pack.Writer, _ int) { s.counters.save(w) })
	sv.items(sectionAgents, len(a.all), a.saveAgent)
	sv.items(sectionPieces, a.pieces.Len(), a.savePiece)
	sv.table(sectionAuthors, &rs.authors.packed)
	sv.table(sectionForms, &rs.forms.packed)
	sv.table(sectionPatients, &rs.patientIDs)
	sv.items(sectionRecords, rs.all.Len(), rs.save)
	sv.items(sectionEntry, 1, func(w *pack.Writer, _ int) { *w = append(*w, s.asEntry()...) })
	questions := slices.Collect(maps.Values(s.audits.questions))
	sv.items(sectionQuestions, len(questions), func(w *pack.Writer, i int) { questions[i].save(w) })
	return cmp.Or(s.graph.Save(sv.whole(sectionGraph)), sv.err)
}

// Load takes the parts of a checkpoint, in order, into a new state.
func (s *State) Load(part string) error {
	r := pack.NewReader(part)
	kind := section(r.Byte())
	switch kind {
	case sectionEntry:
		return s.Apply(part[1:])
	case sectionHistory:
		return s.audits.history.Load(part[1:])
	case sectionGraph:
		return s.graph.Load(part[1:])
	}
	for r.More() {
		s.loadItem(kind, r)
	}
	s.agents.putArrived()
	if err := r.Err(); err != nil {
		return fmt.Errorf("load a checkpoint: %w", err)
	}
	return nil
}

func (s *State) loadItem(kind section, r *pack.Reader) {
	switch rs := s.records; kind {
	case sectionCounters:
		s.counters.load(r)
	case sectionAgents:
		s.agents.loadAgent(r)
	case sectionPieces:
		s.agents.loadPiece(r)
	case sectionAuthors:
		rs.authors.parsed(rs.authors.packed.Add(r.Text()))
	case sectionForms:
		rs.forms.number(r.Text())
	case sectionPatients:
		rs.patientNumber(r.Text())
	case sectionRecords:
		rs.load(r)
	case sectionQuestions:
		s.audits.loadQuestion(r)
	default:
		r.Fail()
	}
}

// asEntry packs the small parts of the state as the facts that they came from.
func (s *State) asEntry() []byte {
	var b Batch
	s.offsets.save(&b)
	for t, n := range s.counters.taken {
		b.taken = append(b.taken, typeCount{t, uint64(n)})
	}
	for _, l := range s.agents.links {
		if l.alias != nil {
			writeAlias(b.begin(factAlias), l.alias)
		}
	}
	entry, _ := b.Entry()
	return entry
}

func (c *counters) save(w *pack.Writer) {
	w.Len(len(c.refusals))
	for _, r := range c.refusals {
		r.write(w)
	}
	w.Int(c.refused)
	w.Int(c.revision)
}

func (c *counters) load(r *pack.Reader) {
	for range r.Len() {
		c.putRefusal(r)
	}
	c.refused, c.revision = r.Int(), r.Int()
}

// readNumber reads the number of one of count items.
func readNumber(r *pack.Reader, count int) uint32 {
	n := r.Uint()
	if n >= uint64(count) {
		r.Fail()
		return 0
	}
	return uint32(n)
}

func (a *agents) saveAgent(w *pack.Writer, n int) {
	name := a.name(uint32(n))
	w.Byte(tagOf(name.Kind))
	w.Text(name.ID)
	a.all[n].said.write(w)
}

func (a *agents) loadAgent(r *pack.Reader) {
	n := a.number(kindOf(r.Byte()), r.Text())
	if heard := readSaid(r); heard.revision != 0 {
		a.all[n].said.merge(heard, &a.said)
	}
}

func (a *agents) savePiece(w *pack.Writer, i int) {
	n, kind, id := splitPieceKey(a.pieceIDs.At(uint32(i)))
	p := a.pieces.At(uint32(i))
	w.Uint(uint64(n))
	w.Byte(kind)
	w.Text(id)
	w.Int(p.micros)
	w.Uint(uint64(p.vote))
	w.Bool(p.matched)
}

func (a *agents) loadPiece(r *pack.Reader) {
	n, kind, id := readNumber(r, len(a.all)), r.Byte(), r.Text()
	p := piece{micros: r.Int(), vote: assessment.Vote(r.Uint()), matched: r.Bool(), exists: true}
	if r.Err() == nil {
		a.arrive(arrivingPiece{n, kind, id, p})
	}
}

func (rs *records) save(w *pack.Writer, n int) {
	r := rs.all.At(uint32(n))
	patient, id := splitRecordKey(rs.ids.At(uint32(n)))
	w.Uint(uint64(patient))
	w.Text(id)
	w.Hash(r.asked)
	r.said.write(w)
	kept := r.status == recordLive && !r.derived
	w.Bool(kept)
	if kept {
		writeStamp(w, r.stamp)
		w.Uint(uint64(r.form))
		w.Uint(uint64(r.provider))
		w.Uint(uint64(r.practitioner))
	}
}

func (rs *records) load(r *pack.Reader) {
	patient, id := readNumber(r, len(rs.patients)), r.Text()
	if r.Err() != nil {
		return
	}
	n := rs.numberFor(patient, id)
	rs.all.At(n).asked = r.Hash()
	if heard := readSaid(r); heard.revision != 0 {
		rs.all.At(n).said.merge(heard, &rs.said)
	}
	if r.Bool() {
		rs.replace(n, version{
			stamp:        readStamp(r),
			form:         readNumber(r, len(rs.forms.all)),
			provider:     readNumber(r, len(rs.authors.all)),
			practitioner: readNumber(r, len(rs.authors.all)),
			status:       recordLive,
		})
	}
}

func (q *question) save(w *pack.Writer) {
	w.Bool(q.command != nil)
	if q.command != nil {
		writeCommand(w, q.command, q.stamp)
	} else {
		writeRequest(w, q.request, q.stamp)
	}
	w.Hash(q.asked)
	q.said.write(w)
}

func (as *audits) loadQuestion(r *pack.Reader) {
	merge := as.mergeRequest
	if r.Bool() {
		merge = as.mergeCommand
	}
	q, _ := merge(r)
	as.addAsked(q, r.Hash(), 0)
	q.said = readSaid(r)
}

// ForgetNamed starts a run afresh on a loaded state: see [Round].Named.
func (s *State) ForgetNamed() {
	for n := range s.agents.all {
		s.agents.all[n].named = false
	}
}
