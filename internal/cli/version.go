package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/credence-health/credence/internal/store"
)

type versionCommand struct{}

func (*versionCommand) Run(app *app) error {
	_, err := fmt.Fprintf(app.Stdout, "credence %s, store format %d, %s %s/%s\n", version(), store.Format, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

// version is what the go command stamped: a tag, or a date and a commit.
func version() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	return cmp.Or(stamped, "(devel)")
}
