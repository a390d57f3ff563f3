package cli

import (
	"os"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// A runOutput counts the results on their way to standard output, and follows them past it.
type runOutput struct {
	consumers.Output
	app          *app
	tally        tally
	showProgress bool
}

func (o *runOutput) Write(result schemas.Result) (bool, error) {
	o.tally.add(result)
	return o.Output.Write(result)
}

// How long the reader of a pipe may stand still before its results are left owed:
// for now, or at the end for good.
const (
	patienceMidway = 20 * time.Millisecond
	patienceAtEnd  = 5 * time.Second
)

func (o *runOutput) Flush(last bool) (bool, error) {
	patience := patienceAtEnd
	if !last {
		patience = patienceMidway
		if o.showProgress {
			o.app.progress.show("Answering", o.tally.all, 0, func(n int64) string { return counted(n, "result") })
		}
	}
	written, err := o.Output.Flush(last)
	stdout, ok := o.app.Stdout.(*os.File)
	if err != nil || !written || !ok || o.app.Data == "" {
		return written, err
	}
	received, err := awaitReceipt(stdout, patience)
	if last && !received && err == nil {
		o.app.notef("the last results lie unread in the pipe, so they are still owed and the next run prints them again")
	}
	return received, err
}

// awaitReceipt reports whether all that was written to a file has arrived: on the
// disk, or with the reader of a pipe.
func awaitReceipt(file *os.File, patience time.Duration) (bool, error) {
	if isFile(file) {
		return true, file.Sync()
	}
	return awaitPipe(file, patience)
}
