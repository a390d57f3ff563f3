package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A section is the first byte of each part of a checkpoint. The values are stored.
//
// Tables are saved in order, so that loading gives every item its old number and
// later sections can refer to it by that.
type section byte

const (
	sectionEntry    section = 1 // a journal entry: offsets, topics and aliases
	sectionCounters section = 2
	sectionAgents   section = 3
	sectionAuthors  section = 5
	sectionForms    section = 6
	sectionPatients section = 7
	sectionHistory  section = 10
	sectionGraph    section = 11

	sectionPieces    section = 12
	sectionRecords   section = 13
	sectionQuestions section = 14
	sectionUnplaced  section = 15

	// 4, 8 and 9 are those of format 1 alone.
)

// A numbering maps a checkpoint's numbers to the state's. They differ where
// format 1 kept two Unicode forms of one id apart.
type numbering struct{ agents, patients []uint32 }

func readNumbered(r *pack.Reader, numbers []uint32) uint32 {
	if n := r.Number(len(numbers)); r.Err() == nil {
		return numbers[n]
	}
	return 0
}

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
	// The history comes first: it must be whole before commands add to it.
	if err := s.audits.history.Save(sv.whole(sectionHistory)); err != nil {
		return err
	}
	if err := s.audits.unplaced.Save(sv.whole(sectionUnplaced)); err != nil {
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
	case sectionUnplaced:
		return s.audits.unplaced.Load(part[1:])
	case sectionGraph:
		return s.graph.Load(part[1:])
	}
	superseded := s.counters.superseded // those in a checkpoint were counted as they came
	for r.More() {
		s.loadItem(kind, r)
	}
	s.agents.putArrived()
	s.counters.superseded, s.counters.justSuperseded = superseded, nil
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
		s.loading.agents = append(s.loading.agents, s.agents.loadAgent(r))
	case sectionPieces:
		s.agents.loadPiece(r, s.loading.agents)
	case sectionAuthors:
		rs.authors.parsed(rs.authors.packed.Add(r.Text()))
	case sectionForms:
		rs.forms.number(r.Text())
	case sectionPatients:
		s.loading.patients = append(s.loading.patients, rs.patientNumber(schemas.CleanID(r.Text())))
	case sectionRecords:
		rs.load(r, s.loading.patients)
	case sectionQuestions:
		s.audits.loadQuestion(r)
	default:
		s.loadFormat1(kind, r)
	}
}

// asEntry packs the small parts of the state as the facts that they came from.
func (s *State) asEntry() []byte {
	var b Batch
	s.offsets.save(&b)
	for t, n := range s.counters.taken {
		b.taken = append(b.taken, typeCount{t, uint64(n)})
	}
	for key, l := range s.agents.links {
		for _, v := range l.versions {
			b.addAlias(key.kind, key.id, v)
		}
	}
	b.begin(factSuperseded).Int(s.counters.superseded) // last, since loading the losers counts them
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

func (a *agents) saveAgent(w *pack.Writer, n int) {
	name := a.name(uint32(n))
	w.Byte(tagOf(name.Kind))
	w.Text(name.ID)
	a.all[n].said.write(w)
}

func (a *agents) loadAgent(r *pack.Reader) uint32 {
	n := a.number(kindOf(r.Byte()), schemas.CleanID(r.Text()))
	if heard := readSaid(r); heard.revision != 0 {
		a.all[n].said.merge(heard, &a.said)
	}
	return n
}

// savePiece writes an item for each version of a piece.
func (a *agents) savePiece(w *pack.Writer, i int) {
	n, kind, id := splitPieceKey(a.pieceIDs.At(uint32(i)))
	write := func(p piece) {
		w.Uint(uint64(n))
		w.Byte(kind)
		w.Text(id)
		w.Int(p.micros)
		w.Int(p.recorded - versions.At(time.UnixMicro(p.micros)).Micros)
		w.Uint(uint64(p.vote))
		versions.WriteStamp(w, p.first)
		w.Bool(p.inherited)
		w.Bool(p.matched)
	}
	winner := *a.pieces.At(uint32(i))
	write(winner)
	for _, loser := range a.losers[uint32(i)] {
		write(winner.with(loser))
	}
}

func (a *agents) loadPiece(r *pack.Reader, agents []uint32) {
	n, kind, id, p := readNumbered(r, agents), r.Byte(), r.Text(), piece{micros: r.Int()}
	p.recorded = r.Int() + versions.At(time.UnixMicro(p.micros)).Micros
	p.vote, p.first, p.inherited, p.matched = assessment.Vote(r.Uint()), versions.ReadStamp(r), r.Bool(), r.Bool()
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
	events := rs.fromEvents(uint32(n))
	w.Len(len(events))
	for _, v := range events {
		w.Byte(byte(v.Content.status))
		w.Int(v.Content.time)
		w.Uint(uint64(v.Content.form))
		w.Uint(uint64(v.Content.provider))
		w.Uint(uint64(v.Content.practitioner))
		v.Write(w)
	}
	repeated := len(events) > 0 && r.latest != events[0].First
	if w.Bool(repeated); repeated {
		versions.WriteStamp(w, r.latest)
	}
}

func (rs *records) load(r *pack.Reader, patients []uint32) {
	n, ok := rs.loadHead(r, patients)
	if !ok {
		return
	}
	for range r.Len() {
		status, dated := recordStatus(r.Byte()), r.Int()
		c := rs.loadContent(r)
		c.status, c.time = status, dated
		rs.add(n, versions.Read(c, r))
	}
	if repeated := r.Bool(); repeated {
		rs.all.At(n).latest = versions.ReadStamp(r)
	}
}

// loadHead reads all of a record but its versions.
func (rs *records) loadHead(r *pack.Reader, patients []uint32) (n uint32, ok bool) {
	patient, id := readNumbered(r, patients), schemas.CleanID(r.Text())
	if r.Err() != nil {
		return 0, false
	}
	n = rs.numberFor(patient, id)
	rs.all.At(n).asked += r.Hash()
	if heard := readSaid(r); heard.revision != 0 {
		rs.all.At(n).said.merge(heard, &rs.said)
	}
	return n, true
}

func (rs *records) loadContent(r *pack.Reader) content {
	authors := len(rs.authors.all)
	return content{form: r.Number(len(rs.forms.all)), provider: r.Number(authors), practitioner: r.Number(authors), status: recordLive}
}

func (q *question) save(w *pack.Writer) {
	w.Text(q.patient)
	w.Text(q.digest)
	versions.WriteStamp(w, q.latest)
	w.Hash(q.asked)
	q.audit.write(w)
	q.advice.write(w)
	w.Len(len(q.versions))
	for _, v := range q.versions {
		w.Text(string(v.Content))
		v.Write(w)
	}
	if w.Bool(q.request != nil); q.request != nil {
		writeRequestID(w, q.request)
	}
}

func (as *audits) loadQuestion(r *pack.Reader) {
	q := as.question(questionKey{r.Keep(), r.Keep()})
	latest, asked := versions.ReadStamp(r), r.Hash()
	q.audit, q.advice = readSaid(r), readSaid(r)
	for range r.Len() {
		as.addVersion(q, versions.Read(packedCommand(r.Keep()), r))
	}
	if r.Bool() {
		q.request = readRequestID(r, q.patient)
	}
	as.addAsked(q, asked, latest, 0)
}

// ForgetNamed starts a run afresh on a loaded state: see [Round].Named.
func (s *State) ForgetNamed() {
	for n := range s.agents.all {
		s.agents.all[n].named = false
	}
}
