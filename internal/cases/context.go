package cases

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// ContextPrefix begins the key of a patient's context.
const ContextPrefix = "x"

const staffPrefix = "s"

// An itemKind is the first byte of a field of a patient's context. The values are stored.
type itemKind byte

const (
	encounterItem    itemKind = 'e'
	relationshipItem itemKind = 't'
	watchItem        itemKind = 'w'
	reviewItem       itemKind = 'v'
	staffItem        itemKind = 's' // which is under no patient
)

// An item is one version of a piece of context. Each kind uses some of the fields.
type item struct {
	kind      itemKind
	withdrawn bool
	from, to  time.Time // for staff, the event's time and when they left
	reader    string    // of a relationship, a review or a staff event

	schemas.Position          // of a staff event; an encounter has the department
	staff            []string // of an encounter
	tie              schemas.Tie
	service          bool
	ownChart         uint64 // see [chartDigest]

	schemas.Decision
	caseID string
}

// chartDigest stands for a reader's own chart, so that no patient's id is stored in a reader's shard.
func chartDigest(reader, patient string) uint64 {
	if patient == "" {
		return 0
	}
	return xxhash.Sum64String(schemas.JoinKey(reader, patient))
}

type (
	packedItem  string
	itemVersion = versions.Version[packedItem]
	itemHistory = versions.History[packedItem]
)

func (it *item) pack() packedItem {
	var w pack.Writer
	w.Byte(byte(it.kind))
	w.Bool(it.withdrawn)
	w.Time(it.from)
	w.Time(it.to)
	w.Text(it.reader)
	switch it.kind {
	case encounterItem:
		w.Text(it.Department)
		w.Texts(it.staff)
	case relationshipItem:
		w.Text(string(it.tie))
	case reviewItem:
		w.Time(it.Time)
		w.Texts([]string{it.By, string(it.Outcome), it.Note, it.caseID})
	case staffItem:
		w.Texts([]string{it.DoctorName, it.Role, it.Department})
		w.Bool(it.service)
		w.Uint(it.ownChart)
	case watchItem:
	}
	return packedItem(w)
}

func (p packedItem) unpack() item {
	r := pack.NewReader(string(p))
	it := item{kind: itemKind(r.Byte()), withdrawn: r.Bool(), from: r.Time(), to: r.Time(), reader: r.Text()}
	switch it.kind {
	case encounterItem:
		it.Department, it.staff = r.Text(), r.Texts(nil)
	case relationshipItem:
		it.tie = schemas.Tie(r.Text())
	case reviewItem:
		it.Time, _ = r.Time(), r.Len()
		it.By, it.Outcome, it.Note, it.caseID = r.Text(), schemas.CaseState(r.Text()), r.Text(), r.Text()
	case staffItem:
		r.Len()
		it.DoctorName, it.Role, it.Department, it.service, it.ownChart = r.Text(), r.Text(), r.Text(), r.Bool(), r.Uint()
	case watchItem:
	}
	return it
}

// winner returns the version that counts. It has no kind if there is none, or it is a withdrawal.
func winner(h itemHistory) item {
	if len(h) > 0 {
		if it := h[0].Content.unpack(); !it.withdrawn {
			return it
		}
	}
	return item{}
}

func packHistory(h itemHistory) string {
	var w pack.Writer
	for _, v := range h {
		w.Text(string(v.Content))
		v.Write(&w)
	}
	return string(w)
}

func unpackHistory(row string) (h itemHistory, err error) {
	r := pack.NewReader(row)
	for r.More() {
		h = append(h, versions.Read(packedItem(r.Text()), r))
	}
	if r.Err() != nil {
		return nil, fmt.Errorf("read the context of accesses: %w", r.Err())
	}
	return h, nil
}

func contextKey(patient string) store.Scan {
	return store.Scan{Shard: shard.Of(patient), Key: ContextPrefix + patient}
}

func contextCell(patient string, kind itemKind, id string) store.Cell {
	key := contextKey(schemas.CleanID(patient))
	return store.Cell{Shard: key.Shard, Key: key.Key, Field: string(kind) + id}
}

// StaffCell returns where a reader's staff event is.
func StaffCell(reader string) store.Cell {
	return store.Cell{Shard: shard.Of(reader), Key: shard.Bucket(staffPrefix, reader), Field: reader}
}

// Pack writes an event of context to the lane [shard.Context].
func Pack(to *shard.Sections, event schemas.Event, stamp schemas.Stamp) {
	switch e := event.(type) {
	case *schemas.Staff:
		id := schemas.CleanID(e.ID)
		writeFact(to, StaffCell(id), versions.MadeOrDated(versions.At(e.Recorded), e.Time, e.Withdrawn), stamp, item{
			kind: staffItem, withdrawn: e.Withdrawn, reader: id, from: e.Time, to: e.Ended, service: e.Service,
			Position: schemas.Position{DoctorName: e.Name, Role: e.Role, Department: e.Department},
			ownChart: chartDigest(id, schemas.CleanID(e.OwnPatient)),
		})
	case *schemas.Encounter:
		writeFact(to, contextCell(e.Patient, encounterItem, schemas.CleanID(e.ID)), versions.At(e.Recorded), stamp, encounterOf(e))
	case *schemas.Relationship:
		reader := schemas.CleanID(e.Doctor)
		writeFact(to, contextCell(e.Patient, relationshipItem, schemas.JoinKey(string(e.Kind), reader)), versions.MadeOrDated(versions.At(e.Recorded), e.Time, e.Withdrawn), stamp,
			item{kind: relationshipItem, withdrawn: e.Withdrawn, from: e.Time, reader: reader, tie: e.Kind})
	case *schemas.Watch:
		writeFact(to, contextCell(e.Patient, watchItem, fmt.Sprint(e.Time.UnixMilli())), versions.At(e.Recorded), stamp,
			item{kind: watchItem, withdrawn: e.Withdrawn, from: e.Time, to: e.Until})
	}
}

func encounterOf(e *schemas.Encounter) item {
	it := item{kind: encounterItem, withdrawn: e.Withdrawn, from: e.From, to: e.To, Position: schemas.Position{Department: e.Department}}
	for _, id := range e.Staff {
		it.staff = append(it.staff, schemas.CleanID(id))
	}
	slices.Sort(it.staff)
	return it
}

// PackLinked writes an encounter that was linked from FHIR. Its resource's home has settled
// its versions, so it replaces what came before. Published is in Unix milliseconds.
func PackLinked(to *shard.Sections, e *schemas.Encounter, published int64) {
	cell, it := contextCell(e.Patient, encounterItem, linkedPrefix+e.ID), encounterOf(e)
	writeFact(to, cell, versions.Made{}, schemas.Stamp{Millis: published}, it)
}

// linkedPrefix begins no event's id, since those are trimmed.
const linkedPrefix = " "

// PackReview writes a review to each of its patients, so that it is merged, kept and erased with them.
func PackReview(to *shard.Sections, r *schemas.Review, by string, given time.Time) {
	it := item{
		kind: reviewItem, reader: schemas.CleanID(r.Doctor), from: r.From, to: r.To, caseID: r.Case,
		Decision: schemas.Decision{Time: given, By: by, Outcome: r.Outcome, Note: r.Note},
	}
	id := fmt.Sprintf("%x", xxhash.Sum64String(string(it.pack())))
	for _, patient := range r.Patients {
		writeFact(to, contextCell(patient, reviewItem, id), versions.Made{}, schemas.Stamp{}, it)
	}
}

func writeFact(to *shard.Sections, cell store.Cell, made versions.Made, stamp schemas.Stamp, it item) {
	w := to.To(shard.Context, cell.Shard)
	w.Text(cell.Key)
	w.Text(cell.Field)
	w.Text(string(it.pack()))
	itemVersion{Made: made, First: stamp}.Write(w)
}

// A review is one patient's part of a [schemas.Review].
type review struct {
	readrules.Review
	caseID string
}

// A chartContext is the context of one patient, under all of their ids.
type chartContext struct {
	encounters    []readrules.Encounter
	relationships []readrules.Relationship
	watches       []readrules.Watch
	reviews       []review
}

// readContexts takes each patient's ids.
func readContexts(ctx context.Context, from shard.Source, patients [][]string) ([]chartContext, error) {
	var keys []store.Scan
	for _, id := range slices.Concat(patients...) {
		keys = append(keys, contextKey(id))
	}
	rows, err := from.Rows(ctx, keys)
	if err != nil {
		return nil, err
	}
	contexts := make([]chartContext, len(patients))
	for i, ids := range patients {
		for _, row := range slices.Concat(rows[:len(ids)]...) {
			h, err := unpackHistory(row.Value)
			if err != nil {
				return nil, err
			}
			contexts[i].add(ids[0], winner(h))
		}
		rows = rows[len(ids):]
	}
	return contexts, nil
}

func (c *chartContext) add(patient string, it item) {
	switch it.kind {
	case encounterItem:
		c.encounters = append(c.encounters, readrules.Encounter{From: it.from, To: it.to, Department: it.Department, Staff: it.staff})
	case relationshipItem:
		c.relationships = append(c.relationships, readrules.Relationship{Reader: it.reader, Kind: it.tie})
	case watchItem:
		c.watches = append(c.watches, readrules.Watch{From: it.from, Until: it.to})
	case reviewItem:
		c.reviews = append(c.reviews, review{readrules.Review{Decision: it.Decision, Reader: it.reader, Patient: patient, From: it.from, To: it.to}, it.caseID})
	case staffItem:
	}
}

// readStaff returns the winning staff event of each reader, which may be none.
func readStaff(ctx context.Context, from shard.Source, readers []string) ([]item, error) {
	cells := make([]store.Cell, len(readers))
	for i, reader := range readers {
		cells[i] = StaffCell(reader)
	}
	rows, err := from.Get(ctx, cells)
	staff := make([]item, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		var h itemHistory
		h, err = unpackHistory(rows[i])
		staff[i] = winner(h)
	}
	return staff, err
}
