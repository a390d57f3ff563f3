// Package producers turns what a hospital has into events, and puts events on
// Kafka.
//
// A [Reader] takes JSON, FHIR, CSV, TSV and xlsx from files, folders and
// streams. Every event that it yields is valid; whatever is not comes out as a
// refusal with its file and line, and costs none of the input around it.
//
// A [Publisher] is what an EHR imports to send events, and [Tail] reads a topic
// back. Both use segmentio/kafka-go, while Credence's workers use franz-go, so
// that two independent clients are always tested against each other.
package producers
