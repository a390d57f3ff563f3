// Package cli is the credence command.
//
// Results go to standard output and all else to standard error. Text that came
// from the input passes through [printable] before a person sees it.
package cli

//go:generate go test -run TestReferenceIsCurrent -update

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"
)

// A Process is what the command sees of the world.
type Process struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(name string) string
}

// commands is the grammar. A command's "uses" tag lists the shared settings
// that it reads, by name or by group; it never sees the others.
type commands struct {
	Run     runCommand     `cmd:"" group:"on-files" uses:"now,format,data,files,model" help:"Assess files, with no server."`
	Check   checkCommand   `cmd:"" group:"on-files" uses:"format,data,kafka,sources,files,model" help:"Show what would be read, skipped and refused."`
	Cases   casesCommand   `cmd:"" group:"on-files" uses:"format,data,kafka,redis,files,model" help:"List the reads that nothing explains."`
	Explain explainCommand `cmd:"" group:"on-files" uses:"now,format,data,namespace,redis,files,model" help:"Show each step of a score."`

	Serve       serveCommand       `cmd:"" group:"operate" uses:"now,data,kafka,redis,sources,files,model" help:"Run the pipeline, the API and the dashboard."`
	Publish     publishCommand     `cmd:"" group:"operate" uses:"kafka,files" help:"Send files to Kafka."`
	Tail        tailCommand        `cmd:"" group:"operate" uses:"kafka" help:"Print topics as JSON Lines."`
	Status      statusCommand      `cmd:"" group:"operate" uses:"format,data,kafka,redis,model" help:"Show topics, lag and store size."`
	DeadLetters deadLettersCommand `cmd:"" group:"operate" uses:"format,kafka" help:"List refused messages, or send them again."`
	Loads       loadsCommand       `cmd:"" group:"operate" uses:"format,data,kafka,redis,model" help:"List what was loaded, or undo a load."`
	Erase       eraseCommand       `cmd:"" group:"operate" uses:"format,data,kafka,redis,model" help:"Erase a patient, under all their ids."`
	Hold        holdCommand        `cmd:"" group:"operate" uses:"format,data,kafka,redis,model" help:"Protect a patient from erasure and retention."`
	Export      exportCommand      `cmd:"" group:"operate" uses:"data,kafka,redis,model" help:"Write a backup of everything."`
	Import      importCommand      `cmd:"" group:"operate" uses:"data,kafka,redis" help:"Restore a backup, into a folder or Redis."`
	Trim        trimCommand        `cmd:"" group:"operate" uses:"data,kafka,redis,model" help:"Delete the raw copies that a backup covers."`
	Token       tokenCommand       `cmd:"" group:"operate" uses:"format,data,kafka" help:"Make, list and revoke tokens for the API."`

	Demo     demoCommand     `cmd:"" group:"try" uses:"model" help:"Serve the dashboard on a simulated hospital."`
	Simulate simulateCommand `cmd:"" group:"try" help:"Print the events of a simulated hospital."`
	Evaluate evaluateCommand `cmd:"" group:"try" uses:"format" help:"Run the accuracy experiments."`
	Version  versionCommand  `cmd:"" group:"try" help:"Print the version."`
}

// An app is one call of the command.
type app struct {
	Process
	grammar

	ranks    map[string]rank // where each setting came from
	progress *progress
}

type grammar struct {
	settings
	commands
}

// The exit statuses.
const (
	exitOK      = 0
	exitFailed  = 1
	exitUsage   = 2
	exitRefused = 3
)

// errRefused ends a command that finished, and has already named what it refused.
var errRefused = errors.New("some input was refused")

// A usageError is a wrong call.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the command and returns its exit status.
func Main(ctx context.Context, process Process, args []string) int {
	app := &app{Process: process, ranks: map[string]rank{}, progress: newProgress(process.Stderr)}
	err := app.run(ctx, args)
	app.progress.clear()
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errRefused):
		return exitRefused
	case errors.As(err, new(loggedError)):
		return exitFailed
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		app.notef("%s", line)
	}
	if errors.As(err, new(usageError)) {
		return exitUsage
	}
	return exitFailed
}

func (a *app) parser() (*kong.Kong, error) {
	return kong.New(&a.grammar,
		kong.Name("credence"),
		kong.Description("Credence says how far each field of a health record can be trusted, and helps patients audit who read their data."),
		kong.Writers(a.Stdout, a.Stderr),
		kong.ExplicitGroups(groups()),
		kong.NoDefaultHelp(), // it would exit the process
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
	)
}

func (a *app) run(ctx context.Context, args []string) error {
	parser, err := a.parser()
	if err != nil {
		return err
	}
	call, err := kong.Trace(parser, conventional(args))
	if err != nil {
		return err
	}
	if call.Error != nil {
		return usagef("%w\nsee %s --help", call.Error, commandName(call))
	}
	if err := call.Reset(); err != nil {
		return err
	}
	if all := given(call, "help-all"); all || given(call, "help") {
		return printHelp(call, all)
	}
	if call.Selected() == nil {
		parser.Stdout = a.Stderr
		return errors.Join(printHelp(call, false), usagef("name a command"))
	}
	if err := a.settle(call); err != nil {
		return usageError{err}
	}
	call.BindTo(ctx, (*context.Context)(nil))
	return call.Run(a)
}

// conventional rewrites "help run" and "--version", which people try first.
func conventional(args []string) []string {
	switch {
	case len(args) > 0 && args[0] == "help":
		return append([]string{"--help"}, args[1:]...)
	case len(args) == 1 && args[0] == "--version":
		return []string{"version"}
	}
	return args
}

func commandName(call *kong.Context) string {
	if command := call.Selected(); command != nil {
		return command.FullPath()
	}
	return call.Model.Name
}

// notef tells the user one line, on standard error.
func (a *app) notef(format string, args ...any) {
	a.progress.clear()
	fmt.Fprintln(a.Stderr, "credence:", printable(fmt.Sprintf(format, args...)))
}
