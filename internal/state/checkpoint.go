package state

import "time"

// Save emits a checkpoint: entries that bring a new state to this one, each valid only
// during the call. It leaves out all that is derived, so it serves under any settings.
func (s *State) Save(emit func(entry []byte) error) error {
	var b Batch
	flush := func() error {
		defer b.Reset()
		return emit(b.Entry())
	}
	parts := func(kind fact) func([]byte) error {
		return func(part []byte) error {
			appendFact(&b.facts, kind, part)
			return flush()
		}
	}
	s.offsets.save(&b)
	s.counters.save(&b)
	s.forgetting.save(&b)
	s.server.save(&b)
	s.backups.save(&b)
	b.Witness(time.UnixMicro(s.assessor.Revisions.Last()))
	if s.options.recorded {
		b.setFHIROptions(s.options.current)
	}
	if err := s.saveLoads(&b, flush); err != nil {
		return err
	}
	// The agents come before the directory, whose links would give them other numbers.
	if err := s.agents.Save(parts(factSavedAgents)); err != nil {
		return err
	}
	if err := s.directory.Save(parts(factSavedDirectory)); err != nil {
		return err
	}
	return s.Backlog.Save(parts(factSavedBacklog))
}
