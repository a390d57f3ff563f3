// Package fhir turns FHIR resources of STU3, R4 and R5 into records, accesses
// and linked ids, and writes verdicts back as FHIR.
//
// Data flows one way, through three steps that keep no state and do no I/O:
//
//  1. [Decode] cuts a resource down to a [Resource], which holds no clinical value
//     and nothing about a patient but an id.
//  2. A [Linker] follows one resource's references through the [Listing] of each id.
//     That gives a [Record], or a [Sighting] for each patient of an AuditEvent.
//  3. A patient's sightings are merged, a [Group] at a time, into accesses. Their
//     [Vocabulary] says what a search by code found.
//
// The outcome depends only on the set of resources and their stamps. What it says
// of a patient holds no text from the resources of another.
//
// Errors name elements and limits, and never quote the input.
package fhir
