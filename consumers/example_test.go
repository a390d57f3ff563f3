package consumers_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// A record is answered, and then revised when a report about its author comes in.
func ExampleEmbedded() {
	ctx, now := context.Background(), time.Now()
	pipeline, err := consumers.Open(ctx, "", consumers.Settings{}) // no folder: nothing is kept
	if err != nil {
		log.Fatal(err)
	}
	take := func(events ...schemas.Event) {
		err := pipeline.Ingest(ctx, slices.Values(events))
		if err == nil {
			err = pipeline.Answer(ctx, func(result schemas.Result) error {
				if r, ok := result.(*schemas.Reliability); ok {
					fmt.Printf("%s is %s (before: %q)\n", r.ID, r.Verdict, r.PreviousVerdict)
				}
				return nil
			}, nil)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	about := func(id string) schemas.Evidence { return schemas.Evidence{ID: id, Time: now, Practitioner: "tony"} }

	take(
		&schemas.Experience{Evidence: about("visit-1"), Outcome: schemas.Good},
		&schemas.Experience{Evidence: about("visit-2"), Outcome: schemas.Good},
		&schemas.Record{ID: "mole", Patient: "sara", Practitioner: "tony", Fields: []schemas.Field{{Name: "diagnosis"}}},
	)
	take(&schemas.Report{Evidence: about("case-1"), Severity: schemas.Extreme})
	// Output:
	// mole is reliable (before: "")
	// mole is uncertain (before: "reliable")
}
