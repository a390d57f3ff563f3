package fhir

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// ownedJSON has the elements that name the patient in any type of resource that
// is no record, such as a CarePlan or a Claim. Only that patient is kept, so
// that a read of the resource finds its way into their audit.
type ownedJSON struct {
	headerJSON
	Subject     tolerated[referenceJSON] `json:"subject,omitzero"`
	Patient     tolerated[referenceJSON] `json:"patient,omitzero"`
	Beneficiary tolerated[referenceJSON] `json:"beneficiary,omitzero"`
	For         tolerated[referenceJSON] `json:"for,omitzero"`
	Individual  tolerated[referenceJSON] `json:"individual,omitzero"`
	Candidate   tolerated[referenceJSON] `json:"candidate,omitzero"`
	DeliverFor  tolerated[referenceJSON] `json:"deliverFor,omitzero"`

	// These may point to anyone, so they count only where they say Patient.
	Actor           tolerated[referenceJSON] `json:"actor,omitzero"`
	SecurityContext tolerated[referenceJSON] `json:"securityContext,omitzero"`
	Sender          tolerated[referenceJSON] `json:"sender,omitzero"`
	Recipient       tolerated[referenceJSON] `json:"recipient,omitzero"`
	Entry           tolerated[memberJSON]    `json:"entry,omitzero"`
	Participant     tolerated[memberJSON]    `json:"participant,omitzero"`
	Member          tolerated[memberJSON]    `json:"member,omitzero"`
	Link            tolerated[memberJSON]    `json:"link,omitzero"`
}

// memberJSON is an Appointment's participant, a Group's member, a List's entry or a Person's link.
type memberJSON struct {
	Actor  referenceJSON `json:"actor"`
	Entity referenceJSON `json:"entity"`
	Item   referenceJSON `json:"item"`
	Target referenceJSON `json:"target"`
}

// tolerated is [many] for an element that has other forms in other resource
// types. It is empty where the form does not fit.
type tolerated[T any] many[T]

func (t *tolerated[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	value, err := dec.ReadValue()
	if err == nil && json.Unmarshal(value, (*many[T])(t)) != nil {
		*t = nil
	}
	return err
}

func (t tolerated[T]) MarshalJSONTo(enc *jsontext.Encoder) error {
	return usuallyOne[T](t).MarshalJSONTo(enc)
}

// owners returns the references that lead, or may turn out to lead, to the resource's patients.
func (j *ownedJSON) owners() (owners []ref) {
	for _, owner := range slices.Concat(j.Subject, j.Patient, j.Beneficiary, j.For, j.Individual, j.Candidate, j.DeliverFor) {
		owners = append(owners, owner.bareRef(patient))
	}
	if owners != nil {
		return owners
	}
	others := slices.Concat(j.Actor, j.SecurityContext, j.Sender, j.Recipient)
	for _, m := range slices.Concat(j.Participant, j.Member, j.Entry, j.Link) {
		others = append(others, m.Actor, m.Entity, m.Item, m.Target)
	}
	for _, other := range others {
		owners = append(owners, other.bareRef(""))
	}
	return owners
}

func (j *ownedJSON) read(r *Resource) error {
	j.Contained = nil
	for _, f := range j.owners() {
		if f.form != byContainedID {
			r.add(asSubject, f)
		}
	}
	return nil
}

func (j *ownedJSON) write(r *Resource) { j.Subject = r.references(asSubject) }
