package web

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// A limit names, in a 429, the part of its quota that a caller has used up.
type limit string

const (
	limitRate       limit = "request_rate"
	limitConcurrent limit = "concurrent_requests"
	limitUploads    limit = "uploads"
	limitStreams    limit = "streams"
)

const (
	// burstSeconds is how many seconds' worth of requests a caller may send at once.
	burstSeconds = 10
	// maxUnderWay bounds a caller's requests, waiting or running, since each holds a connection.
	// It leaves room for look-ups beside the most streams that a token may be allowed.
	maxUnderWay = maxConnections / 4
	// sweepPause is how often the quotas of idle callers are forgotten.
	sweepPause = time.Minute
)

func overQuota(l limit, format string, args ...any) *problemError {
	p := problemf(http.StatusTooManyRequests, format, args...)
	p.Limit = l
	return p
}

// A resource is something that calls take turns at. A caller may hold only a share
// of it, and waits for that before joining the common queue. So whatever one
// caller sends, some is left for the others, and they queue behind little of it.
type resource struct {
	all      *semaphore.Weighted
	share    int64
	exceeded *problemError // for a call that waited in vain for its caller's share
}

// A quota is what one caller is using on this server. A caller is a token of ours,
// or a subject of the OIDC issuer, who gains nothing by fetching another JWT.
type quota struct {
	requests *rate.Limiter
	shares   map[*resource]*semaphore.Weighted
	underWay int // guarded by the mutex of quotas
}

// quotas holds the quota of each caller who has lately called.
type quotas struct {
	perSecond               int
	calls, uploads, parsing *resource // uploads is in bytes

	mu       sync.Mutex
	byCaller map[string]*quota
	swept    time.Time
}

func newQuotas(perSecond int, maxBody int64) *quotas {
	const callsEach, uploadsEach, parsingEach = maxCalls / 4, maxUploads / 2, maxParsing - 1
	uploading := overQuota(limitUploads, "this token's earlier uploads are still under way, and nothing of this one was taken: send %d at a time", uploadsEach)
	return &quotas{
		perSecond: perSecond,
		calls: &resource{semaphore.NewWeighted(maxCalls), callsEach,
			overQuota(limitConcurrent, "a token may have %d look-ups running at once, and this one waited too long for its turn", callsEach)},
		uploads:  &resource{semaphore.NewWeighted(maxUploads * maxBody), uploadsEach * maxBody, uploading},
		parsing:  &resource{semaphore.NewWeighted(maxParsing), parsingEach, uploading},
		byCaller: map[string]*quota{},
	}
}

// enter counts a request against its caller, until [quotas.leave]. One that is refused costs nothing.
func (qs *quotas) enter(caller string, now time.Time) (*quota, error) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	qs.sweep(now)
	q := qs.byCaller[caller]
	if q == nil {
		q = qs.fresh()
		qs.byCaller[caller] = q
	}
	if q.underWay >= maxUnderWay {
		return nil, overQuota(limitConcurrent, "a token may have %d requests under way at once", maxUnderWay)
	}
	if !q.requests.AllowN(now, 1) {
		return nil, overQuota(limitRate, "a token may make %d requests a second (--http.token-rate), in bursts of up to %d", qs.perSecond, q.requests.Burst())
	}
	q.underWay++
	return q, nil
}

// leave takes nil for a request that did not enter.
func (qs *quotas) leave(q *quota) {
	if q == nil {
		return
	}
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q.underWay--
}

func (qs *quotas) fresh() *quota {
	q := &quota{requests: rate.NewLimiter(rate.Limit(qs.perSecond), burstSeconds*qs.perSecond), shares: map[*resource]*semaphore.Weighted{}}
	for _, r := range []*resource{qs.calls, qs.uploads, qs.parsing} {
		q.shares[r] = semaphore.NewWeighted(r.share)
	}
	return q
}

// sweep forgets each quota that is as good as a fresh one.
func (qs *quotas) sweep(now time.Time) {
	if now.Sub(qs.swept) < sweepPause {
		return
	}
	qs.swept = now
	maps.DeleteFunc(qs.byCaller, func(_ string, q *quota) bool {
		return q.underWay == 0 && q.requests.TokensAt(now) >= float64(q.requests.Burst())
	})
}

// await takes n of a resource for a call, or gives up.
func (s *Server) await(ctx context.Context, c *call, r *resource, n int64) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, s.settings.patience)
	defer cancel()
	share := semaphore.NewWeighted(n) // signing in and out count against no quota
	if c.quota != nil {
		share = c.quota.shares[r]
	}
	if share.Acquire(ctx, n) != nil {
		return nil, r.exceeded
	}
	if r.all.Acquire(ctx, n) != nil {
		share.Release(n)
		return nil, errBusy
	}
	return func() {
		r.all.Release(n)
		share.Release(n)
	}, nil
}
