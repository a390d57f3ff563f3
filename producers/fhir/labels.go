package fhir

import (
	"cmp"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

// restrictingLabels are HL7's confidentiality codes for restricted and very restricted, its
// codes for sensitive kinds of information, and the US rule on records of substance use.
var restrictingLabels = []string{
	"R", "V",
	"ADOL", "BH", "COGN", "DVD", "EMOTDIS", "ETH", "ETHUD", "GDIS", "GENDER", "HIV", "MH", "MST", "OPIOIDUD", "PDS", "PREGNANT",
	"PRS", "PSY", "PSYTHPN", "SCA", "SDV", "SEX", "SICKLE", "SPI", "STD", "SUD", "TBOO",
	"42CFRPart2",
}

// unlabelledKinds keep no label. One on a Patient would hide all reads of the chart from the proxy whom it was meant to serve.
var unlabelledKinds = []string{patient, provenance, practitioner, practitionerRole, organization}

func restricts(labels []*conceptJSON) bool { return anyHas(labels, restrictingLabels...) }

// restrictedLabel stands for all of them in what is written. Which it was would say what kind of care a patient has.
func restrictedLabel() *conceptJSON {
	return codingOf("http://terminology.hl7.org/CodeSystem/v3-Confidentiality", "R")
}

// readUse takes the event's purpose, and its labels.
func (j *auditJSON) readUse(r *Resource) {
	purposes := slices.Concat(j.PurposeOfEvent, j.Authorization)
	for _, a := range j.Agent {
		purposes = slices.Concat(purposes, a.PurposeOfUse, a.Authorization)
	}
	for _, p := range purposes {
		codes := p.codes() // of which the last is its text
		for _, code := range codes[:max(0, len(codes)-1)] {
			r.reading.purpose = auditrec.PreferredPurpose(r.reading.purpose, schemas.ShortPurpose(code))
		}
		if p != nil {
			r.reading.purpose = cmp.Or(r.reading.purpose, schemas.ShortPurpose(p.Text))
		}
	}
	// DICOM's code 110127 is "Emergency Override Started".
	if anyHas(j.Subtype, "110127") || j.Code.has("110127") {
		r.reading.purpose = "BTG"
	}
	r.restricted = r.restricted || slices.ContainsFunc(j.Entity, func(e entityJSON) bool { return restricts(e.SecurityLabel) })
}
