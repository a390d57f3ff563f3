package consumers

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/connect/redisconn"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// isFatal reports whether an error should stop the worker.
func isFatal(err error) bool {
	for _, fatal := range []error{broker.ErrStop, errNoKey, ledger.ErrUnfit, store.ErrUnfit, pack.ErrCorrupt, redisconn.ErrRedisTopology} {
		if errors.Is(err, fatal) {
			return true
		}
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || broker.IsRefusal(err)
}

// isOutage reports whether the same call may succeed later in the same session.
func isOutage(err error) bool {
	for _, lasting := range []error{store.ErrDiverged, store.ErrSettings, shard.ErrConflict, broker.ErrTopicChanged} {
		if errors.Is(err, lasting) {
			return false
		}
	}
	return !isFatal(err)
}

// outages waits for servers to come back. Its callers stand still meanwhile, so
// an outage of any length takes no more memory.
type outages struct {
	log     *slog.Logger
	metrics *metrics
	waiting atomic.Int32 // how many calls are being retried
	ended   atomic.Int64 // how many have been, and are over
}

func (o *outages) retry(ctx context.Context, operation string, try func() error) error {
	for failures := 0; ; failures++ {
		err := try()
		if err == nil || !isOutage(err) {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if failures == 0 {
			o.waiting.Add(1)
			defer o.waiting.Add(-1)
			defer o.ended.Add(1)
		}
		o.metrics.retries.WithLabelValues(operation).Inc()
		o.log.Warn("trying again", "operation", operation, "failures", failures+1, "error", err)
		if err := sleep(ctx, backoff(failures)); err != nil {
			return err
		}
	}
}

// backoff doubles from 25 ms to 3 s, and is spread so that workers do not return in step.
func backoff(failures int) time.Duration {
	longest := 25 * time.Millisecond << min(failures, 7)
	return longest/2 + rand.N(longest/2)
}
