package cli

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

// TuneProcess makes the settings that are global to a process, and so are not [Main]'s.
func TuneProcess() {
	redis.SetLogger(silence{})
	if os.Getenv("GOGC") == "" {
		paceCollector(struct{}{})
	}
}

// paceCollector lets the heap grow by 64 MiB or a quarter between collections,
// where Go would let it double. The state is most of a large heap and holds few
// pointers, so collecting often costs little. It runs again after each collection.
func paceCollector(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	const headroom = 64 << 20
	debug.SetGCPercent(int(min(max(100*headroom/max(live[0].Value.Uint64(), 1), 25), 400)))
	runtime.AddCleanup(new(*byte), paceCollector, struct{}{})
}

// silence replaces go-redis's logger, which writes plain text to standard
// error. Every failure that it mentions also comes back to us as an error.
type silence struct{}

func (silence) Printf(context.Context, string, ...any) {}

// untilSignal ends ctx at the first SIGINT or SIGTERM; a later one ends the process.
// It is for services. Other commands just die, which a store is built to survive.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	// Some supervisors signal both the process and its group, which is one request.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	return ctx, stop
}
