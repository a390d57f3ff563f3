package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/monitor"
	"github.com/credence-health/credence/internal/control"
	"github.com/credence-health/credence/internal/orders"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

type loadsCommand struct {
	List listLoadsCommand `cmd:"" help:"List the loads of the last 90 days, the newest last."`
	Undo undoLoadCommand  `cmd:"" help:"Take a load back, as if it had never come."`
}

// newLoad returns the load of a command that reads paths.
func newLoad(paths []string) schemas.Load {
	return schemas.NewLoad(strings.Join(paths, " "), operator())
}

// operator names whoever runs the command, as well as the system can.
func operator() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprint("user ", os.Getuid())
}

// A loadKeeper is a folder, the server that holds one, or the workers.
type loadKeeper interface {
	Loads(ctx context.Context) ([]consumers.Load, error)
	Undo(ctx context.Context, id, by string) error
}

type folderLoads struct{ *consumers.Embedded }

func (f folderLoads) Loads(ctx context.Context) ([]consumers.Load, error) {
	view, err := f.View(ctx)
	if err != nil {
		return nil, err
	}
	return view.Loads(), nil
}

type workersLoads struct{ *app }

// Loads gives the workers a moment for what was just published, so that it is listed.
func (w workersLoads) Loads(ctx context.Context) ([]consumers.Load, error) {
	waiting, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	workers, err := monitor.Workers(waiting, w.Kafka, w.Redis)
	if err != nil {
		return nil, err
	}
	defer workers.Close()
	if workers.Wait(waiting) != nil {
		w.notef("the workers are behind or not running, so the newest loads may be missing: see credence status")
	}
	view, err := consumers.Inspect(ctx, w.Redis, w.Kafka.Namespace, w.pipelineSettings())
	if err != nil {
		return nil, err
	}
	return view.Loads(), view.Close()
}

func (w workersLoads) Undo(ctx context.Context, id, by string) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	return orders.Send(ctx, w.Kafka, schemas.Order{Action: schemas.OrderUndo, Load: id, By: by})
}

func (a *app) withLoads(ctx context.Context, do func(loadKeeper) error) error {
	embedded, err := a.embedded()
	switch {
	case err != nil:
		return err
	case !embedded:
		if err := a.needServers(); err != nil {
			return err
		}
		return do(workersLoads{a})
	case !store.PebbleExists(a.Data):
		return fmt.Errorf("%s holds no Credence store", a.Data)
	}
	pipeline, err := consumers.Open(ctx, a.Data, a.pipelineSettings())
	if errors.Is(err, consumers.ErrLocked) {
		if server, absent := control.Dial(a.Data); absent == nil {
			return do(server)
		}
	}
	if err != nil {
		return err
	}
	return cmp.Or(do(folderLoads{pipeline}), pipeline.Close())
}

type listLoadsCommand struct{}

func (*listLoadsCommand) Help() string {
	return `A load is one run with --data, one publish, or one POST. On Kafka a producer names one in the header credence_load.

	credence loads list --data DIR`
}

func (*listLoadsCommand) Run(ctx context.Context, app *app) error {
	return app.withLoads(ctx, func(keeper loadKeeper) error {
		loads, err := keeper.Loads(ctx)
		if err != nil {
			return err
		}
		if app.wantsTable() {
			g := newGrid("ID", "Time", "Sender", "Events", "Undone by")
			for _, l := range loads {
				g.add(l.ID, l.Time.Format(loadTime), l.Sender, number(l.Events()), cmp.Or(l.Undone, new(consumers.Undoing)).By).note = l.Name
			}
			return g.write(app.screen())
		}
		for _, l := range loads {
			if err := app.printJSON(l); err != nil {
				return err
			}
		}
		return nil
	})
}

const loadTime = "2006-01-02 15:04 MST"

type undoLoadCommand struct {
	ID  string `arg:"" help:"The load's id, as list shows it."`
	Yes bool   `once:"" short:"y" help:"Do not ask first."`
}

func (*undoLoadCommand) Help() string {
	return `Versions that the load had replaced return, what another load also gave stays, and verdicts are revised. The same files can then be loaded again. It shows the load and asks first. With --data and no server, the next run prints the revisions.

	credence loads undo --data DIR 20270104-k3f9qa7hd2mx`
}

func (c *undoLoadCommand) Run(ctx context.Context, app *app) error {
	return app.withLoads(ctx, func(keeper loadKeeper) error {
		loads, err := keeper.Loads(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(loads, func(l consumers.Load) bool { return l.ID == c.ID })
		if i < 0 {
			return fmt.Errorf("%w: see credence loads list", consumers.ErrUnknownLoad)
		}
		l := loads[i]
		if l.Undone != nil {
			app.notef("%s undid that load at %s", l.Undone.By, l.Undone.Time.Format(loadTime))
			return nil
		}
		s := app.screenOn(app.Stderr)
		s.fact("Load", cmp.Or(l.Name, l.ID))
		s.fact("Sent", fmt.Sprintf("at %s by %s", l.Time.Format(loadTime), cmp.Or(l.Sender, "a producer")))
		s.fact("Taken", events(l.Taken))
		if err := s.Flush(); err != nil {
			return err
		}
		if !c.Yes && !app.confirm("Undo it?") {
			return errors.New("nothing was undone: answer yes, or pass --yes")
		}
		if err := keeper.Undo(ctx, l.ID, operator()); err != nil {
			return err
		}
		app.notef("undid the load %s", l.ID)
		return nil
	})
}

// confirm takes anything but a plain yes for a no, the end of the input too.
func (a *app) confirm(question string) bool {
	fmt.Fprintf(a.Stderr, "%s [y/N] ", question)
	answer, _ := bufio.NewReader(a.Stdin).ReadString('\n')
	if !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(a.Stderr)
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
