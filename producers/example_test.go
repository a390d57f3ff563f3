package producers_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

func ExampleReader_Stream() {
	reader, err := producers.NewReader(producers.Options{Words: map[string]string{"Revoked": "extreme"}})
	if err != nil {
		log.Fatal(err)
	}
	const list = "Licence;Action;Date\n012093;Revoked;24.03.2025\n1,23E+09;Revoked;01.04.2025\n"
	for item, err := range reader.Stream(context.Background(), "board.csv", strings.NewReader(list)) {
		if err != nil {
			log.Fatal(err)
		}
		switch e := item.Event.(type) {
		case *schemas.Sanction:
			fmt.Println(item.Origin, e.Practitioner, e.Status, e.Time)
		case *schemas.Report:
			fmt.Println(item.Origin, e.Practitioner, e.Severity, e.Time)
		case nil:
			fmt.Println(item.Origin, item.Err.Cause)
		}
	}
	// Output:
	// board.csv:2 012093 revoked 2025-03-24 00:00:00 +0000 UTC
	// board.csv:2 012093 extreme 2025-03-24 00:00:00 +0000 UTC
	// board.csv:3 invalid_value
}
