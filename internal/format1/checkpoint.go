package format1

import (
	"time"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// The first byte of each part of a checkpoint.
const (
	partEntry byte = iota + 1
	partCounters
	partAgents
	partEvidence
	partAuthors
	partFieldLists
	partPatients
	partRecords
	partQuestions
	partHistory
	partGraph
)

// Part translates the next part of the checkpoint.
func (t *Translator) Part(part string) (string, error) {
	r := pack.NewReader(part)
	switch kind := r.Byte(); kind {
	case partEntry:
		t.readEntry(r)
	case partHistory:
		t.history.read(r, &t.batch.Patients)
	case partGraph:
		fhir.Format1(t.batch.AddResource).ReadPart(r)
	default:
		for r.More() {
			t.readRow(kind, r)
		}
	}
	return t.finish(r)
}

func (t *Translator) readRow(kind byte, r *pack.Reader) {
	switch kind {
	case partCounters:
		for range r.Len() {
			t.batch.Refuse(readRefusal(r))
		}
		t.batch.SetCounts(r.Int(), 0)
		t.batch.Witness(time.UnixMicro(r.Int()))
	case partAgents:
		who := schemas.Agent{Kind: agents.KindOf(r.Byte()), ID: r.Keep()}
		t.agents = append(t.agents, who)
		t.confirm(ofAgent, string(who.Kind), who.ID, publication.ReadPublished(r))
	case partEvidence:
		who, item := numbered(r, t.agents), readItem(r)
		if item.Matched, item.Practitioner = r.Bool(), who.ID; who.Kind == schemas.Provider {
			item.Provider, item.Practitioner = who.ID, ""
		}
		t.batch.AddEvidence(&item)
	case partAuthors:
		t.authors = append(t.authors, patients.Authors(r.Text()))
	case partFieldLists:
		t.fieldLists = append(t.fieldLists, patients.FieldList(r.Text()))
	case partPatients:
		t.patients = append(t.patients, r.Text())
	case partRecords:
		t.readRecord(r)
	case partQuestions:
		t.readQuestion(r)
	default:
		r.Fail()
	}
}

// numbered reads the number of one of a list's items, and returns the item.
func numbered[T any](r *pack.Reader, list []T) (item T) {
	if n := r.Number(len(list)); r.Err() == nil {
		return list[n]
	}
	return item
}

// readRecord finds no content in a record that came from FHIR. Linking its resource gives it.
func (t *Translator) readRecord(r *pack.Reader) {
	patient, id, asks := numbered(r, t.patients), r.Text(), r.Hash()
	t.confirm(ofRecord, patient, id, publication.ReadPublished(r))
	if hasContent := r.Bool(); hasContent {
		v := patients.RecordVersion{First: readStamp(r), Inherited: true}
		v.Content = patients.Content{Fields: numbered(r, t.fieldLists), Providers: numbered(r, t.authors), Practitioners: numbered(r, t.authors)}
		t.batch.Patients.RecordVersion(patient, id, v, asks)
	}
}

func (t *Translator) readQuestion(r *pack.Reader) {
	isCommand, from := r.Bool(), patients.Origin{Stamp: readStamp(r), Inherited: true}
	if isCommand {
		command := readCommand(r)
		from.InheritedAsks = r.Hash()
		t.batch.Patients.Command(command, from)
		t.confirm(ofCommand, command.Patient, command.ID, publication.ReadPublished(r))
		return
	}
	request := readRequest(r.Text(), r)
	from.InheritedAsks = r.Hash()
	t.request(request, from)
	publication.ReadPublished(r) // a request was forgotten once it had its result
}
