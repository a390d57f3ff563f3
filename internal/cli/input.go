package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/producers"
)

// reader returns a reader that reports to the user. Durable says that its
// events will be stored or published.
func (a *app) reader(durable bool) (*producers.Reader, error) {
	r, err := producers.NewReader(a.Files)
	if err != nil {
		return nil, usageError{err}
	}
	r.Durable, r.Stdin = durable, a.Stdin
	r.Notice = func(text string) { a.notef("%s", text) }
	r.Progress = func(done, total int64) { a.progress.show("Reading", done, total, byteSize) }
	// A clock fixed in the future lets in evidence up to then. One fixed in the
	// past refuses nothing that the real one would take.
	if now := time.Time(a.Now); now.After(time.Now()) {
		r.Now = func() time.Time { return now }
	}
	return r, nil
}

// refuse names a refusal as a compiler would, so that editors can jump to it.
func (a *app) refuse(item producers.Item) {
	a.progress.clear()
	fmt.Fprintln(a.Stderr, printable(fmt.Sprintf("%s: refused (%s): %s", item.Origin, item.Err.Cause, item.Err.Detail)))
}

// openCopy returns a pipeline in memory, which starts from --data if that is set.
func (a *app) openCopy(ctx context.Context) (*consumers.Embedded, error) {
	if a.Data == "" {
		return consumers.Open(ctx, "", a.pipelineSettings())
	}
	pipeline, err := consumers.OpenCopy(ctx, a.Data, a.pipelineSettings())
	if errors.Is(err, consumers.ErrLocked) {
		err = fmt.Errorf("%w; while a server has it, ask its dashboard or its HTTP API", err)
	}
	return pipeline, err
}

// outcome is the error of a command that has finished reading.
func outcome(read producers.Summary) error {
	if read.Refused > 0 {
		return errRefused
	}
	return nil
}
