package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/redis/go-redis/v9"
)

// TuneProcess makes the settings that are global to a process, and so are not [Main]'s.
func TuneProcess() {
	redis.SetLogger(silence{})
}

// silence replaces go-redis's logger, which writes plain text to standard
// error. Every failure that it mentions also comes back to us as an error.
type silence struct{}

func (silence) Printf(context.Context, string, ...any) {}

// untilSignal ends ctx at the first SIGINT or SIGTERM; a second ends the process.
// It is for services. Other commands just die, which a store is built to survive.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
