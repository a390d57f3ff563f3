package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/backup"
	"github.com/credence-health/credence/internal/control"
)

// A folderKeeper is a folder, or the server that holds one.
type folderKeeper interface {
	Export(ctx context.Context, to io.Writer) (consumers.ExportHeader, error)
	Trim(ctx context.Context) (consumers.Trimmed, error)
}

func (a *app) withKeeper(ctx context.Context, do func(folderKeeper) error) error {
	return a.withFolder(ctx,
		func(pipeline *consumers.Embedded) error { return do(pipeline) },
		func(server *control.Client) error { return do(server) })
}

func (a *app) withBackups(do func(*consumers.Backups) error) error {
	if err := a.needServers(); err != nil {
		return err
	}
	workers, err := consumers.NewBackups(a.Kafka, a.Redis)
	if err != nil {
		return err
	}
	return cmp.Or(do(workers), workers.Close())
}

func describeExport(h consumers.ExportHeader) string {
	return fmt.Sprintf("the export %s, with the %s taken up to %s", h.ID, counted(h.Events, "event"), h.Time.Format(loadTime))
}

func (a *app) warnOfNotices(notices int, command string) {
	if notices > 0 {
		a.notef("it still has the id in %s of erasure that nobody was given: print those with credence run --data DIR --format json, and %s again", counted(notices, "notice"), command)
	}
}

type exportCommand struct {
	File string `arg:"" optional:"" default:"-" help:"Where to write it. By default standard output."`
}

func (*exportCommand) Help() string {
	return `Writes all that Credence holds as of one moment, tokens and the log of reads included, while it goes on serving. On Kafka a worker must be running. A file appears only once it is whole. It has patient data and is not encrypted.

	credence export --data DIR monday.credence
	credence export --brokers localhost:9092 --redis redis://localhost:6379 | age -r $KEY > monday.age`
}

func (c *exportCommand) Run(ctx context.Context, app *app) error {
	embedded, err := app.embedded()
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(ctx) // so that it ends its snapshot
	defer stop()
	var header consumers.ExportHeader
	export := func(to io.Writer) error {
		if embedded {
			return app.withKeeper(ctx, func(folder folderKeeper) (err error) { header, err = folder.Export(ctx, to); return err })
		}
		return app.withBackups(func(workers *consumers.Backups) (err error) { header, err = workers.Export(ctx, to); return err })
	}
	switch _, terminal := terminalWidth(app.Stdout); {
	case c.File != "-":
		err = writeWhole(c.File, export)
	case terminal:
		err = usagef("an export is not for a terminal: name a file, or redirect standard output")
	default:
		err = export(app.Stdout)
	}
	if err == nil {
		app.notef("wrote %s", describeExport(header))
		app.warnOfNotices(header.Notices, "export")
	}
	return err
}

// writeWhole gives a private file its name only once it is whole and on the disk. It replaces
// only an earlier export, which may be the one that the topics were trimmed to.
func writeWhole(path string, write func(io.Writer) error) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := cmp.Or(write(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode().IsRegular() && info.Size() == 0 {
		return nil // creating it tells what is wrong, if anything is
	}
	if !info.Mode().IsRegular() {
		return usagef("%s is no ordinary file: name one, or redirect standard output", path)
	}
	old, err := os.Open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	if _, err := backup.NewReader(old); err != nil {
		return usagef("%s is there already, and is no export: name another file", path)
	}
	return nil
}

// openExport opens a file, or standard input for "-".
func (a *app) openExport(path string) (io.ReadCloser, error) {
	if path != "-" {
		return os.Open(path)
	}
	if in, ok := a.Stdin.(*os.File); ok {
		if _, terminal := terminalWidth(in); terminal {
			return nil, usagef("name the export's file, or redirect standard input")
		}
	}
	return io.NopCloser(a.Stdin), nil
}

type importCommand struct {
	File       string `arg:"" optional:"" default:"-" help:"The export. By default standard input."`
	AcceptGaps bool   `once:"" help:"Go on although the topics have been trimmed past the export. What came between the two stays missing."`
}

func (*importCommand) Help() string {
	return `Restores an export of either driver into a folder or a Redis that has no events. It checks the whole export first. Tokens that were revoked since stay revoked, and patients who were erased stay erased, if the ledgers are still there. Workers then read what the topics have gained since.

	credence import --data DIR monday.credence
	credence export --data DIR | credence import --brokers localhost:9092 --redis redis://localhost:6379`
}

func (c *importCommand) Run(ctx context.Context, app *app) error {
	embedded, err := app.embedded()
	if err == nil && !embedded {
		err = app.needServers()
	}
	if err != nil {
		return err
	}
	in, err := app.openExport(c.File)
	if err != nil {
		return err
	}
	defer in.Close()
	export, err := rereadable(in)
	if err != nil {
		return err
	}
	defer export.Close()

	var header consumers.ExportHeader
	if embedded {
		header, err = consumers.Import(ctx, app.Data, export)
	} else {
		err = app.withBackups(func(workers *consumers.Backups) (err error) {
			header, err = workers.Import(ctx, export, consumers.ImportOptions{By: operator(), AcceptGaps: c.AcceptGaps})
			return err
		})
	}
	if errors.Is(err, consumers.ErrLocked) {
		return fmt.Errorf("%w: stop it first", err)
	}
	if err == nil {
		app.notef("imported %s", describeExport(header))
	}
	return err
}

// rereadable copies what comes from a pipe to a temporary file that has no name, and so goes with the process.
func rereadable(in io.Reader) (*os.File, error) {
	if f, ok := in.(*os.File); ok {
		if _, err := f.Seek(0, io.SeekStart); err == nil {
			return f, nil
		}
	}
	f, err := os.CreateTemp("", "credence-import-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(f.Name()); err == nil {
		_, err = io.Copy(f, in)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("keep a copy of the export, which is read twice: %w", err), f.Close())
	}
	return f, nil
}

type trimCommand struct {
	File string `arg:"" optional:"" help:"The export that covers what is to go, or - for standard input. A folder needs none."`
	Yes  bool   `once:"" short:"y" help:"Do not ask first."`
}

func (*trimCommand) Help() string {
	return `On Kafka it checks the export, and deletes from the input topics and the orders all that the export covers. From then on a rebuild needs that export or a later one, so keep it safe. In a folder it rewrites the store. Both take erased patients out of the tokens and the log of reads. It shows what would go and asks first.

	credence trim --brokers localhost:9092 --redis redis://localhost:6379 monday.credence
	credence trim --data DIR`
}

func (c *trimCommand) Run(ctx context.Context, app *app) error {
	embedded, err := app.embedded()
	if err != nil {
		return err
	}
	var export io.ReadCloser
	if c.File != "" || !embedded {
		if export, err = app.openExport(cmp.Or(c.File, "-")); err != nil {
			return err
		}
		defer export.Close()
	}
	if embedded {
		return c.ofFolder(ctx, app, export)
	}
	return app.withBackups(func(workers *consumers.Backups) error { return c.ofTopics(ctx, app, workers, export) })
}

func (c *trimCommand) ofFolder(ctx context.Context, app *app, export io.Reader) error {
	if export != nil {
		if _, err := backup.Verify(export); err != nil {
			return err
		}
	}
	return app.withKeeper(ctx, func(folder folderKeeper) error {
		s := app.screenOn(app.Stderr)
		s.fact("Goes", "what the files of "+app.Data+" still have of data that was erased, replaced or has expired")
		if err := c.ask(app, s); err != nil {
			return err
		}
		trimmed, err := folder.Trim(ctx)
		if err == nil {
			app.notef("rewrote the store%s", describeMasked(trimmed))
			app.warnOfNotices(trimmed.Notices, "trim")
		}
		return err
	})
}

func (c *trimCommand) ofTopics(ctx context.Context, app *app, workers *consumers.Backups, export io.Reader) error {
	plan, err := workers.PlanTrim(ctx, export)
	if err != nil {
		return err
	}
	s, g := app.screenOn(app.Stderr), newGrid("Topic", "Go", "Stay")
	var deleted int64
	for _, topic := range plan.Topics {
		g.add(topic.Name, number(topic.Deleted), number(topic.Kept))
		deleted += topic.Deleted
	}
	g.layOut(s)
	s.line("")
	s.fact("Keep", describeExport(plan.Export)+": no rebuild will work without it or a later one")
	if n := plan.LaterErasures; n > 0 {
		s.fact("Erased", counted(n, "patient")+" since, whom that export still has: export again, and trim to that")
	}
	if err := c.ask(app, s); err != nil {
		return err
	}
	trimmed, err := workers.Trim(ctx, plan)
	if err == nil {
		app.notef("deleted %s%s", counted(deleted, "message"), describeMasked(trimmed))
	}
	return err
}

func (c *trimCommand) ask(app *app, shown *screen) error {
	if err := shown.Flush(); err != nil {
		return err
	}
	if !c.Yes && !app.confirm("Trim?") {
		return errors.New("nothing was trimmed: answer yes, or pass --yes")
	}
	return nil
}

func describeMasked(t consumers.Trimmed) string {
	if t.Masked == 0 {
		return ""
	}
	return ", and took erased patients out of " + counted(t.Masked, "line") + " of the ledgers"
}
