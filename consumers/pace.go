package consumers

import (
	"context"
	"time"
)

// every calls do at once, and then with a pause of period, until it fails or ctx ends.
func every(ctx context.Context, period time.Duration, do func(context.Context) error) error {
	for {
		if err := do(ctx); err != nil {
			return err
		}
		if err := sleep(ctx, period); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
