// Package format1 reads what version 1 of the store holds, and says the same in
// entries of today's format. Nothing else knows that format, but for
// package fhir, which knows how it packed a resource.
//
// Every worker translates the same checkpoint and journal to the same entries, so a
// migration needs no step of its own. The owners file the patients' part like any
// other, and the next checkpoint replaces the old one. Until then, a crash only
// means that the translation is made again.
//
// Format 1 kept the winning version of each thing alone. That goes on winning, as
// an inherited version.
package format1

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A Translator takes the parts of a checkpoint in order, and then the journal's
// entries. The zero value is ready to use.
type Translator struct {
	batch state.Batch

	// What the later parts of a checkpoint refer to by number.
	agents     []schemas.Agent
	authors    []patients.Authors
	fieldLists []patients.FieldList
	patients   []string
	history    history

	requests map[[2]string]requestAsks // by patient and digest
}

// requestAsks has sums of the digests of stamps. Format 1 forgot a request once it was
// answered, so its receipts cover the open asks alone. Today's cover all.
type requestAsks struct{ answered, open uint64 }

func (t *Translator) request(e *schemas.RecommendationRequest, from patients.Origin) {
	t.batch.Patients.Request(e, from)
	if t.requests == nil {
		t.requests = map[[2]string]requestAsks{}
	}
	key := [2]string{strings.Clone(e.Patient), patients.RequestDigest(e)}
	asks := t.requests[key]
	asks.open += cmp.Or(from.InheritedAsks, publication.StampDigest(from.Stamp))
	t.requests[key] = asks
}

// answerRequest returns the input of a request's receipt as it is today.
func (t *Translator) answerRequest(patient, digest string, input uint64) uint64 {
	key := [2]string{strings.Clone(patient), digest}
	asks, known := t.requests[key]
	if known && input == asks.open {
		t.requests[key] = requestAsks{answered: asks.answered + input}
	}
	return asks.answered + input
}

// The kinds of fact in an entry.
const (
	factEvidence byte = iota + 1
	factAlias
	factRecord
	factAccess
	factCommand
	factRequest
	factResource
	factReceipt
	factRefused
	factTaken
	factTopic
	factReceiptsKnown
)

// EndCheckpoint drops what only the checkpoint's parts need, such as all patients' ids.
func (t *Translator) EndCheckpoint() { *t = Translator{requests: t.requests} }

// Entry translates an entry of the journal.
func (t *Translator) Entry(entry string) (string, error) {
	r := pack.NewReader(entry)
	t.readEntry(r)
	return t.finish(r)
}

func (t *Translator) finish(r *pack.Reader) (string, error) {
	defer t.batch.Reset()
	if err := r.Err(); err != nil {
		return "", fmt.Errorf("read format 1: %w", err)
	}
	return string(t.batch.Entry()), nil
}

func readRange(r *pack.Reader) (p state.Partition, from, to int64) {
	return state.Partition{Topic: r.Text(), Number: int32(r.Uint())}, r.Int(), r.Int()
}

func (t *Translator) readEntry(r *pack.Reader) {
	for range r.Len() {
		t.batch.Cover(readRange(r))
	}
	for r.More() {
		t.readFact(r.Byte(), r)
	}
}

func (t *Translator) readFact(kind byte, r *pack.Reader) {
	switch b := &t.batch; kind {
	case factEvidence:
		item := readItem(r)
		item.Provider, item.Practitioner = r.Text(), r.Text()
		b.AddEvidence(&item)
	case factAlias:
		e := &schemas.Alias{Kind: agents.KindOf(r.Byte()), ID: r.Text(), Time: r.Time(), Withdrawn: r.Bool(), SameAs: r.Texts(nil)}
		b.AddAlias(e, schemas.Stamp{}, true)
	case factRecord:
		patient, id, v := r.Text(), r.Text(), patients.RecordVersion{First: readStamp(r), Inherited: true}
		v.Content.Fields = patients.FieldList(r.Text())
		v.Content.Providers, v.Content.Practitioners = patients.SoleAuthor(schemas.Provider, r.Text()), patients.SoleAuthor(schemas.Practitioner, r.Text())
		b.Patients.RecordVersion(patient, id, v, 0)
	case factAccess:
		b.Patients.Access(&schemas.Access{Time: r.Time(), Doctor: r.Text(), DoctorName: r.Text(), Patient: r.Text(), Indicators: r.Texts(nil)}, schemas.Stamp{})
	case factCommand:
		from := patients.Origin{Stamp: readStamp(r), Inherited: true}
		b.Patients.Command(readCommand(r), from)
	case factRequest:
		from := patients.Origin{Stamp: readStamp(r)}
		t.request(readRequest(r.Text(), r), from)
	case factResource:
		fhir.Format1(b.AddResource).ReadResource(r, readStamp(r))
	case factReceipt:
		t.confirm(r.Byte(), r.Text(), r.Text(), publication.ReadPublished(r))
	case factRefused:
		b.Refuse(readRefusal(r))
	case factTaken:
		b.Count(schemas.Type(r.Text()), r.Uint())
	case factTopic:
		var id state.TopicID
		name := r.Text()
		copy(id[:], r.Text())
		b.SetTopic(name, id)
	case factReceiptsKnown:
		b.ReceiptsKnown(readRange(r))
	default:
		r.Fail()
	}
}

// readItem makes up a stamp by which, as in format 1, the worse vote wins a tie.
func readItem(r *pack.Reader) agents.Item {
	item := agents.Item{Kind: r.Byte(), ID: r.Text(), Time: r.Time(), Vote: assessment.Vote(r.Uint()), Inherited: true}
	item.Stamp.Offset = int64(math.MaxUint16 - item.Vote)
	return item
}

func readCommand(r *pack.Reader) *schemas.AuditCommand {
	return &schemas.AuditCommand{Patient: r.Text(), ID: r.Text(), Time: r.Time(), From: r.Time(), To: r.Time(), Indicators: r.Texts(nil), History: r.Bool()}
}

func readRequest(patient string, r *pack.Reader) *schemas.RecommendationRequest {
	return &schemas.RecommendationRequest{Patient: patient, ID: r.Text(), From: r.Time(), To: r.Time(), Limit: int(r.Uint())}
}

func readRefusal(r *pack.Reader) state.Refusal {
	return state.Refusal{Time: r.Time(), Origin: r.Text(), Cause: schemas.Cause(r.Text()), Detail: r.Text()}
}

// What a receipt is for.
const (
	ofClock   byte = iota // it only witnesses a time
	ofRecord              // patient and id
	ofAgent               // kind and id
	ofCommand             // patient and id; it stands for both results
	ofRequest             // patient and the packed request
)

func (t *Translator) confirm(of byte, owner, id string, p publication.Published) {
	add := func(kind publication.Kind, id string) {
		t.batch.Confirm(publication.Receipt{Subject: publication.Subject{Kind: kind, Owner: schemas.CleanID(owner), ID: id}, Published: p})
	}
	if p == (publication.Published{}) {
		return
	}
	switch of {
	case ofClock:
		t.batch.Witness(time.UnixMicro(p.Revision))
	case ofRecord:
		add(publication.Record, schemas.CleanID(id))
	case ofAgent:
		add(publication.Agent, schemas.CleanID(id))
	case ofCommand:
		add(publication.Audit, patients.CommandDigest(id))
		add(publication.Recommendation, patients.CommandDigest(id))
	case ofRequest:
		digest := patients.RequestDigest(readRequest(owner, pack.NewReader(id)))
		p.Input = t.answerRequest(owner, digest, p.Input)
		add(publication.Recommendation, digest)
	}
}

func readStamp(r *pack.Reader) schemas.Stamp {
	return schemas.Stamp{Millis: r.Int(), Topic: r.Byte(), Partition: int32(r.Uint()), Offset: int64(r.Uint())}
}
