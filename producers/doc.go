// Package producers turns what a hospital has into events, and puts events on
// Kafka.
//
// A [Reader] takes JSON, FHIR, HL7 v2, ATNA, CSV, TSV and xlsx from files, folders
// and streams. Every event that it yields is valid; whatever is not comes out as a
// refusal with its file and line, and costs none of the input around it.
//
// A [Publisher] sends events, and [Tail] reads a topic back. A program that only
// publishes can import package [publisher] instead, which links no file reader.
package producers
