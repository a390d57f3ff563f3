// Package atna reads the audit messages of IHE ATNA, in the form of DICOM PS3.15
// and in the older one of RFC 3881.
//
// FHIR's AuditEvent is the same model in another syntax. A [Decoder] only translates
// a message into one, and leaves it to package fhir to judge who read, what they
// did, and what may be kept. Errors name elements and limits, and never quote the input.
package atna
