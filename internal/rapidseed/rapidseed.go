// Package rapidseed makes a package's property tests draw the same cases on
// every run:
//
//	func TestMain(m *testing.M) { rapidseed.Main(m) }
package rapidseed

import (
	"flag"
	"log"
	"testing"

	_ "pgregory.net/rapid" // defines the flag
)

// Main runs the tests after [Set].
func Main(m *testing.M) {
	Set()
	m.Run()
}

// Set chooses seed 1. The command line is parsed later and so overrides it:
// -rapid.seed=0 takes a random seed.
func Set() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
}
