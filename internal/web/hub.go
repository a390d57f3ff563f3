package web

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	"github.com/credence-health/credence/schemas"
)

const (
	maxStreams = 512
	maxBehind  = 8192 // results that a stream may have waiting; they are shared, not copied
)

// A watchFunc is the Watch of a [Backend].
type watchFunc func(ctx context.Context, ready func(), see func(schemas.Result)) error

// A hub shares one watch of the pipeline among all streams, and runs it only
// while there are any. It never waits for a stream.
type hub struct {
	watch     watchFunc
	perCaller int // how many streams one may have
	log       *slog.Logger

	mu          sync.Mutex
	subscribers map[*subscriber]bool
	watching    <-chan struct{} // closed once the watch misses nothing, or has failed
	stopWatch   context.CancelFunc
	closed      bool
}

type subscriber struct {
	caller  string
	wants   func(schemas.Result) bool
	results chan schemas.Result
	end     context.CancelCauseFunc
	shown   *shownPatients // set by the hub, and the same for all of a caller's subscribers
}

var (
	errBehind   = problemf(http.StatusTooManyRequests, "results came faster than this stream was read: connect again")
	errNoSource = unavailable("the results cannot be followed just now: connect again")
)

func newHub(watch watchFunc, perCaller int, log *slog.Logger) *hub {
	return &hub{watch: watch, perCaller: perCaller, log: log, subscribers: map[*subscriber]bool{}}
}

// join returns once the subscriber gets every later result. It waits without the
// lock, for which a lingering watch may be holding up the new one.
func (h *hub) join(sub *subscriber) error {
	watching, err := h.add(sub)
	if err == nil {
		<-watching
	}
	return err
}

func (h *hub) add(sub *subscriber) (watching <-chan struct{}, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	own := 0
	sub.shown = newShownPatients()
	for other := range h.subscribers {
		if other.caller == sub.caller {
			own++
			sub.shown = other.shown
		}
	}
	switch {
	case h.closed:
		return nil, errStopping
	case own >= h.perCaller:
		return nil, overQuota(limitStreams, "a token may have %d streams open (--http.token-streams)", h.perCaller)
	case len(h.subscribers) >= maxStreams:
		return nil, errBusy
	case len(h.subscribers) == 0:
		h.start()
	}
	h.subscribers[sub] = true
	return h.watching, nil
}

// start begins a watch. One that was stopped may linger, and must not be heard.
func (h *hub) start() {
	ctx, stop := context.WithCancel(context.Background())
	watching := make(chan struct{})
	ready := sync.OnceFunc(func() { close(watching) })
	h.watching, h.stopWatch = watching, stop
	each := func(do func(*subscriber)) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if ctx.Err() == nil {
			for sub := range h.subscribers {
				do(sub)
			}
		}
	}
	go func() {
		defer ready()
		err := h.watch(ctx, ready, func(r schemas.Result) { each(func(sub *subscriber) { h.offer(sub, r) }) })
		if ctx.Err() == nil {
			h.log.Warn("cannot follow the results for the streams", "error", err)
			each(func(sub *subscriber) { h.drop(sub, errNoSource) })
		}
	}()
}

func (h *hub) offer(sub *subscriber, r schemas.Result) {
	if !sub.wants(r) {
		return
	}
	select {
	case sub.results <- r:
	default:
		h.drop(sub, errBehind)
	}
}

func (h *hub) drop(sub *subscriber, why error) {
	sub.end(why)
	if h.subscribers[sub] && len(h.subscribers) == 1 {
		h.stopWatch()
	}
	delete(h.subscribers, sub)
}

func (h *hub) leave(sub *subscriber) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.drop(sub, nil)
}

// close ends every stream, and refuses new ones.
func (h *hub) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	for sub := range h.subscribers {
		h.drop(sub, errStopping)
	}
}
