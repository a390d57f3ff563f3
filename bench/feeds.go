package main

import (
	"fmt"
	"io"
	"iter"

	"github.com/credence-health/credence/schemas"
)

// A feed is a long input of one kind, which is generated as it is consumed.
type feed struct {
	name string
	open func(in *input, total int) func() schemas.Event
	// weight is how many accesses one event stands for when the input is sized.
	weight int
	// stored counts the feed's events in a store. It is nil where some replace others.
	stored func(totals) int
	// log says that these are accesses. Then a fifth of the patients have audited.
	log  bool
	fhir bool
}

var (
	burstyLog = accessLog("accesses in bursts", 12)
	evenLog   = accessLog("even accesses", 1)

	recordFeed   = feed{name: "records", open: openRecords, weight: 5, stored: storedRecords}
	fhirFeed     = feed{name: "FHIR Observations", open: openRecords, weight: 20, stored: storedRecords, fhir: true}
	evidenceFeed = feed{name: "pieces of evidence", open: func(in *input, _ int) func() schemas.Event { return in.evidence }, weight: 2}
)

func accessLog(name string, burst int) feed {
	return feed{
		name: name, weight: 1, log: true,
		open:   func(in *input, total int) func() schemas.Event { return in.log(total, burst) },
		stored: func(t totals) int { return t.Accesses },
	}
}

func openRecords(in *input, _ int) func() schemas.Event { return in.record }

func storedRecords(t totals) int { return t.Records }

// check fails unless a store holds as many of the feed's events as were sent.
func (f feed) check(t totals, sent int) error {
	if f.stored != nil && f.stored(t) != sent {
		return fmt.Errorf("the store has %d %s of %d", f.stored(t), f.name, sent)
	}
	return nil
}

// stream writes events in a format, for a command's standard input.
func stream(f format, all ...iter.Seq[schemas.Event]) func(io.Writer) error {
	return func(w io.Writer) error {
		for _, events := range all {
			if err := f.write(w, events); err != nil {
				return err
			}
		}
		return nil
	}
}
