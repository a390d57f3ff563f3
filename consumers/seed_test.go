package consumers

import "flag"

// The property tests are seeded. Pass -rapid.seed=0 for a random seed.
func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
