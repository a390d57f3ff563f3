package schemas_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/credence-health/credence/schemas"
)

func ExampleDecoder() {
	decoder := schemas.Decoder{OnUnknownKey: func(name string) { fmt.Printf("ignoring %q\n", name) }}
	for _, message := range []string{
		`{"ID": 17, "time": "2026-03-01", "practitioner": " tony ", "level": "Good", "site": "web"}`,
		`{"id": 18, "time": "2026-03-01", "practitioner": "tony", "level": 6, "site": "web"}`,
	} {
		event, err := decoder.Decode([]byte(message), schemas.TypeRating)
		if invalid, ok := errors.AsType[*schemas.InvalidError](err); ok {
			fmt.Printf("%s: %s\n", invalid.Cause, invalid.Detail)
		}
		if rating, ok := event.(*schemas.Rating); ok {
			fmt.Println(rating.ID, rating.Practitioner, rating.Level)
		}
	}
	// Output:
	// ignoring "site"
	// 17 tony 4
	// invalid_value: "level" must be a number from 1 to 5, or bad, mediocre, average, good or excellent
}

func ExampleAppendEvent() {
	data, err := schemas.AppendEvent(nil, &schemas.Access{
		Time:       time.Date(2026, time.March, 1, 9, 30, 0, 0, time.UTC),
		Doctor:     "bob",
		Patient:    "alice",
		Indicators: []string{"weight"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(data))
	// Output:
	// {"type":"access","time":"2026-03-01T09:30:00Z","doctor":"bob","patient":"alice","indicators":["weight"]}
}

func ExampleDecodeResult() {
	result, err := schemas.DecodeResult([]byte(`{"type":"reliability","id":"Observation/7","patient":"alice","verdict":"unreliable"}`))
	if err != nil {
		log.Fatal(err)
	}
	if r, ok := result.(*schemas.Reliability); ok {
		fmt.Println(r.Key(), r.Verdict)
	}
	// Output: alice/Observation/7 unreliable
}
