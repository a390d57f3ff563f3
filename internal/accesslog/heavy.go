package accesslog

import "context"

// Heavy lets a few costly jobs of one process run at a time: audits of very long logs,
// which hold all their accesses in memory, and requests about the past that read many logs. Further ones wait
// their turn, and ordinary questions wait for none. The nil value sets no bound.
type Heavy chan struct{}

// NewHeavy returns a bound of two jobs, so that no one job holds up all others.
func NewHeavy() Heavy { return make(Heavy, 2) }

func (h Heavy) enter(ctx context.Context) (leave func(), err error) {
	if h == nil {
		return func() {}, nil
	}
	select {
	case h <- struct{}{}:
		return func() { <-h }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
