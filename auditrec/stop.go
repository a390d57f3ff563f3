package auditrec

import (
	"cmp"
	"strings"
)

// A Stop says that a reader opened a patient's record in some tick. A reader's
// stops are their timeline.
//
// A stop is only a hint. It stays when its access is undone or replaced, so on a day
// that has lost accesses it is held against the patient's log before it counts.
type Stop struct {
	Tick    Tick
	Patient string
}

// Compare orders stops by tick, then patient.
func (s Stop) Compare(t Stop) int {
	if s.Tick != t.Tick {
		return cmp.Compare(s.Tick, t.Tick)
	}
	return strings.Compare(s.Patient, t.Patient)
}
