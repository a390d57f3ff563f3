// Package hl7 turns HL7 v2 messages into events, and writes their acknowledgements.
//
// A [Decoder] reads the few fields that say what was written, about whom and by
// whom. It never looks at a clinical value, a note or a patient's name. A message
// is read by itself and as a whole: it gives all its events or is refused, and
// what it gives does not depend on the messages before it.
//
// Fields are named as in the standard: OBX-23.10 is the tenth component of the
// 23rd field of the segment OBX. Errors name fields and limits. All that they
// quote of the input is the names of assigning authorities.
package hl7
