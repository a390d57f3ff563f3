package versions

import "github.com/credence-health/credence/schemas"

// Superseded lists the stamps of events that lost to another version as they arrived.
type Superseded []schemas.Stamp

// Note adds an event if it lost. Evidence on two agents can lose twice, and is added once.
func (s *Superseded) Note(lost bool, stamp schemas.Stamp) {
	if last := len(*s) - 1; lost && (last < 0 || (*s)[last] != stamp) {
		*s = append(*s, stamp)
	}
}
