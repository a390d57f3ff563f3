package state

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// records holds the winning version of every record: who wrote which fields,
// and nothing clinical.
type records struct {
	patientIDs pack.Table
	patients   []patient                        // by number in patientIDs
	ids        pack.Table                       // the patient's number, then the record's id
	all        pack.List[record]                // by number in ids
	losers     versions.Losers[uint32, content] // by the same
	arriving   lookahead[arrivingRecord]

	forms   forms
	authors authorships
	agents  *agents

	share   Share
	asked   queue[uint32] // new versions, in order of arrival
	doubted queue[uint32] // others whose newest result may be out of date
	live    int
	said    verdictCounts

	key, packed pack.Writer // reused
}

type patient struct {
	record uint32 // the newest record's number plus one
	slot   uint8
}

type record struct {
	content
	// With the content, these are the winning [versions.Version] without its padding.
	recorded int64
	first    schemas.Stamp

	latest schemas.Stamp // of any record event, or else of the resource
	asked  uint64        // the sum of the digests of all versions' stamps: each one asks anew
	said   said
	entry  uint64 // the state's count of entries when it was last asked
	next   uint32 // the same patient's previous record plus one

	inherited      bool
	slot           uint8
	queued, listed bool // in asked; in doubted
}

// content is what one version of a record says.
type content struct {
	time                   int64 // as a [versions.Made] counts it, so 0 where there is none
	form                   uint32
	provider, practitioner uint32 // in authors
	status                 recordStatus
	derived                bool // from FHIR, and so not saved
}

// The values of a recordStatus are stored.
type recordStatus uint8

const (
	recordUnseen recordStatus = iota // known only from a result
	recordLive
	recordGone
)

type recordVersion = versions.Version[content]

func (r *record) version() recordVersion {
	return recordVersion{Content: r.content, Made: versions.Made{Micros: r.recorded}, First: r.first, Inherited: r.inherited}
}

func newRecords(a *agents) *records {
	rs := &records{agents: a, authors: authorships{agents: a}, losers: versions.Losers[uint32, content]{}}
	rs.forms = forms{authors: &rs.authors}
	rs.authors.plain(schemas.Provider, "") // nobody
	rs.forms.number("\x00")                // no fields
	return rs
}

func appendRecordKey(key []byte, patient uint32, id string) []byte {
	return append(binary.LittleEndian.AppendUint32(key, patient), id...)
}

func splitRecordKey(key string) (patient uint32, id string) {
	return binary.LittleEndian.Uint32([]byte(key[:4])), key[4:]
}

func (rs *records) patientNumber(id string) uint32 {
	p, added := rs.patientIDs.Add(id)
	if added {
		rs.patients = append(rs.patients, patient{slot: slotOf(id)})
	}
	return p
}

// number returns a record's number, and adds the record if it is new.
func (rs *records) number(patient, id string) uint32 {
	return rs.numberFor(rs.patientNumber(patient), id)
}

func (rs *records) numberFor(p uint32, id string) uint32 {
	rs.key = appendRecordKey(rs.key[:0], p, id)
	n, added := rs.ids.AddBytes(rs.key)
	if added {
		owner := &rs.patients[p]
		rs.all.Append(record{next: owner.record, slot: owner.slot})
		owner.record = n + 1
	}
	return n
}

func (rs *records) name(n uint32) (patient, id string) {
	p, id := splitRecordKey(rs.ids.At(n))
	return rs.patientIDs.At(p), id
}

// of yields the numbers of a patient's live records.
func (rs *records) of(patient string) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		p, ok := rs.patientIDs.Find(patient)
		if !ok {
			return
		}
		for next := rs.patients[p].record; next != 0; next = rs.all.At(next - 1).next {
			if rs.all.At(next-1).status == recordLive && !yield(next-1) {
				return
			}
		}
	}
}

// displays yields the name and display text of the fields in a patient's records.
func (rs *records) displays(patient string) iter.Seq2[string, string] {
	return func(yield func(name, display string) bool) {
		seen := map[uint32]bool{}
		for n := range rs.of(patient) {
			form := rs.all.At(n).form
			if seen[form] {
				continue
			}
			seen[form] = true
			for _, f := range rs.forms.all[form].fields {
				if f.display != "" && !yield(f.name, f.display) {
					return
				}
			}
		}
	}
}

func (b *Batch) addRecord(e *schemas.Record, stamp schemas.Stamp) {
	w := b.begin(factRecord)
	w.Text(schemas.CleanID(e.Patient))
	w.Text(schemas.CleanID(e.ID))
	versions.WriteStamp(w, stamp)
	writeRecorded(w, e.Recorded)
	writeRecorded(w, e.Time)
	w.Bool(e.Withdrawn)
	if e.Withdrawn {
		return
	}
	b.fields = packForm(b.fields[:0], e.Fields)
	w.Len(len(b.fields))
	*w = append(*w, b.fields...)
	w.Text(schemas.CleanID(e.Provider))
	w.Text(schemas.CleanID(e.Practitioner))
}

type arrivingRecord struct {
	patient, id string
	version     recordVersion
	owner       uint32 // the patient's number
}

func (rs *records) put(r *pack.Reader, entry uint64) {
	a := arrivingRecord{patient: r.Text(), id: r.Text(), version: recordVersion{First: versions.ReadStamp(r), Made: readRecorded(r)}}
	dated := readRecorded(r)
	if withdrawn := r.Bool(); withdrawn {
		a.version.Content.status = recordGone
	} else {
		a.version.Content = rs.readContent(r)
	}
	a.version.Content.time = dated.Micros
	rs.arrive(a, entry)
}

func (rs *records) readContent(r *pack.Reader) content {
	return content{
		form:         rs.forms.number(r.Text()),
		provider:     rs.authors.plain(schemas.Provider, r.Text()),
		practitioner: rs.authors.plain(schemas.Practitioner, r.Text()),
		status:       recordLive,
	}
}

func (rs *records) arrive(a arrivingRecord, entry uint64) {
	if rs.arriving.add(a) {
		rs.putArrived(entry)
	}
}

func (rs *records) putArrived(entry uint64) {
	rs.arriving.prefetch(&rs.patientIDs, func(key []byte, r *arrivingRecord) []byte { return append(key, r.patient...) })
	rs.arriving.prefetch(&rs.ids, func(key []byte, r *arrivingRecord) []byte {
		r.owner = rs.patientNumber(r.patient)
		return appendRecordKey(key, r.owner, r.id)
	})
	for _, r := range rs.arriving.facts {
		n := rs.numberFor(r.owner, r.id)
		rs.all.At(n).asked += stampDigest(r.version.First)
		rs.agents.counters.note(rs.add(n, r.version), r.version.First)
		rs.ask(n, entry)
	}
	rs.arriving.reset()
}

// prefetchNames prefetches the patients' ids of the first few of some records.
func (rs *records) prefetchNames(numbers []uint32) {
	var buffer [pack.PrefetchBatch]uint32
	patients := buffer[:min(len(numbers), len(buffer))]
	for i := range patients {
		patients[i], _ = splitRecordKey(rs.ids.At(numbers[i]))
	}
	rs.patientIDs.PrefetchAt(patients)
}

// putDerived takes what FHIR now gives for a record. The graph has settled the
// resource's versions, so this replaces what it gave before. It still competes
// with any record event that has the same id.
func (rs *records) putDerived(r fhir.Record, entry uint64) {
	v := recordVersion{Content: content{status: recordGone, derived: true}, First: r.Stamp}
	if c := &v.Content; !r.Gone {
		rs.packed = packForm(rs.packed[:0], r.Fields)
		c.status, c.form = recordLive, rs.forms.number(string(rs.packed))
		c.provider = rs.authors.number(schemas.Provider, r.Providers)
		c.practitioner = rs.authors.number(schemas.Practitioner, r.Practitioners)
	}
	n := rs.number(r.Patient, r.ID)
	if events := rs.fromEvents(n); len(events) > 0 {
		history, _ := events.Add(v)
		v, rs.losers[n] = history[0], history[1:]
	} else {
		rs.all.At(n).latest = r.Stamp
	}
	rs.replace(n, v)
	rs.ask(n, entry)
}

// fromEvents lists a record's versions, but for the one from FHIR.
func (rs *records) fromEvents(n uint32) (events versions.History[content]) {
	if r := rs.all.At(n); r.status != recordUnseen && !r.derived {
		events = append(events, r.version())
	}
	return slices.DeleteFunc(append(events, rs.losers[n]...), func(v recordVersion) bool { return v.Content.derived })
}

// add takes the version of a record event, and reports whether it is superseded.
func (rs *records) add(n uint32, v recordVersion) (superseded bool) {
	r := rs.all.At(n)
	isFirst := r.status == recordUnseen || r.derived && len(rs.losers[n]) == 0
	if isFirst || v.First.Compare(r.latest) > 0 {
		r.latest = v.First
	}
	if r.status != recordUnseen {
		v, superseded = rs.losers.Add(n, r.version(), v)
	}
	rs.replace(n, v)
	return superseded
}

// replace makes a version the winner.
func (rs *records) replace(n uint32, v recordVersion) {
	r, c := rs.all.At(n), v.Content
	indexed := r.status == recordLive && r.form == c.form && r.provider == c.provider && r.practitioner == c.practitioner
	rs.count(r, -1)
	r.content, r.recorded, r.first, r.inherited = c, v.Made.Micros, v.First, v.Inherited
	rs.count(r, +1)
	if indexed {
		return
	}
	for agent := range rs.sources(r) {
		ag := &rs.agents.all[agent]
		if last := len(ag.records) - 1; last < 0 || ag.records[last] != n {
			ag.records = append(ag.records, n)
		}
	}
}

func (rs *records) count(r *record, by int) {
	if r.status == recordLive {
		rs.live += by
		for agent := range rs.sources(r) {
			ag := &rs.agents.all[agent]
			if ag.wrote += by; ag.wrote <= 1 {
				rs.agents.cover(agent)
			}
		}
	}
}

// sources yields every agent that a record names, some perhaps twice.
func (rs *records) sources(r *record) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for _, authors := range [...][]uint32{{r.provider, r.practitioner}, rs.forms.all[r.form].authors} {
			for _, a := range authors {
				for _, c := range rs.authors.all[a].candidates {
					if !yield(c.agent) {
						return
					}
				}
			}
		}
	}
}

func (rs *records) writers(patient string) map[*person]bool {
	writers := map[*person]bool{}
	for n := range rs.of(patient) {
		for agent := range rs.sources(rs.all.At(n)) {
			writers[rs.agents.all[agent].person] = true
		}
	}
	return writers
}

// ask queues a record for the first round that begins after this entry.
func (rs *records) ask(n uint32, entry uint64) {
	r := rs.all.At(n)
	r.entry = entry
	if !r.queued && rs.share.has(r.slot) {
		r.queued = true
		rs.asked.push(n)
	}
}

// doubt queues a record to be compared with its newest result.
func (rs *records) doubt(n uint32) {
	if r := rs.all.At(n); !r.queued && !r.listed && rs.share.has(r.slot) {
		r.listed = true
		rs.doubted.push(n)
	}
}

func (rs *records) setShare(share, gain Share) {
	rs.share = share
	if gain == 0 {
		return
	}
	for n := range uint32(rs.all.Len()) {
		switch r := rs.all.At(n); {
		case !gain.has(r.slot):
		case r.said.revision == 0:
			rs.ask(n, r.entry)
		default:
			rs.doubt(n)
		}
	}
}
