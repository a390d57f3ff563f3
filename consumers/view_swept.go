package consumers

import "github.com/credence-health/credence/internal/state"

// Swept reports whether this process has seen the end of the sweep that [View.AwaitSwept]
// waits for, and of the checkpoint that replaces the journal from before it.
func (v *View) Swept() (swept bool) {
	r := v.reads.replica
	r.with(func(s *state.State) { swept = !s.Unswept() && !s.NeedsCheckpoint() })
	return swept
}
