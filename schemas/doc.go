// Package schemas is Credence's contract: the events that go in, the results
// that come out, their JSON forms, and the topics that carry them.
//
// An event that came from a [Decoder], or that passed its Validate method, is
// within every limit named here. The rest of Credence relies on that and does
// not check again.
//
// The package imports nothing else of Credence.
package schemas
