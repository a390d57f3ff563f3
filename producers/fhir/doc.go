// Package fhir turns FHIR resources of STU3, R4 and R5 into records, accesses
// and linked ids, and writes verdicts back as FHIR.
//
// [Decode] cuts a resource down to a [Resource], which holds no clinical value
// and nothing about a patient but an id. A [Graph] takes packed resources in
// any order, follows their references, and reports what each arrival changed.
// What it has reported in the end depends only on the set of resources and
// their stamps. What it reports for a patient holds no text from the resources
// of another.
//
// Errors name elements and limits, and never quote the input.
package fhir
