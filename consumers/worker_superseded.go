package consumers

import (
	"context"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// A SupersededCount counts the events of a load that lose to another version, whichever worker finds that.
type SupersededCount struct {
	session *running // nil if the worker was not ready
	load    schemas.LoadKey
}

// CountSuperseded begins a count for a load that is about to be published. The caller closes it.
func (w *Worker) CountSuperseded(load schemas.Load) SupersededCount {
	c := SupersededCount{w.current.Load(), load.Key()}
	if c.session != nil {
		c.session.replica.with(func(*state.State) { c.session.replica.superseded[c.load] = map[schemas.Stamp]bool{} })
	}
	return c
}

// Await returns the count once the workers have compared all that was published before
// the call. With an error it returns what is known so far.
func (c SupersededCount) Await(ctx context.Context) (n int, err error) {
	s := c.session
	if s == nil {
		return 0, ErrNotReady
	}
	ctx, cancel := until(ctx, s.lifetime)
	defer cancel()
	if err = s.barrier(ctx, false); err == nil {
		err = s.replica.awaitAll(ctx, s.awaitShards, shard.All, true)
	}
	s.replica.with(func(*state.State) { n = len(s.replica.superseded[c.load]) })
	return n, err
}

// Close ends the count.
func (c SupersededCount) Close() {
	if c.session != nil {
		c.session.replica.with(func(*state.State) { delete(c.session.replica.superseded, c.load) })
	}
}

// noteSuperseded follows each entry. It keeps the stamps, since an entry can be in the journal twice.
func (r *replica) noteSuperseded() {
	for _, stamps := range [...][]schemas.Stamp{r.state.Superseded(), r.state.Reported()} {
		for _, stamp := range stamps {
			if seen := r.superseded[stamp.Load]; seen != nil {
				seen[stamp] = true
			}
		}
	}
}
