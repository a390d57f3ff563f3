// Credence says how far each field of a health record can be trusted, and helps
// patients audit who read their data. Run it with --help for its commands.
package main

import (
	"context"
	"os"
	_ "time/tzdata" // for --timezone, in an image that has no zone files

	"github.com/credence-health/credence/internal/cli"
)

func main() {
	cli.TuneProcess()
	process := cli.Process{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv}
	os.Exit(cli.Main(context.Background(), process, os.Args[1:]))
}
