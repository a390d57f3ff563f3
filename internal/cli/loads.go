package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/admin"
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

type listLoadsCommand struct{}

func (*listLoadsCommand) Help() string {
	return `A load is one run with --data, one publish, or one POST. On Kafka a producer names one in the header credence_load.

	credence loads list --data DIR`
}

func (*listLoadsCommand) Run(ctx context.Context, app *app) error {
	return app.asAdmin(ctx, func(operator admin.Admin) error {
		loads, err := operator.Site.Loads(ctx)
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
	return app.asAdmin(ctx, func(operator admin.Admin) error {
		l, err := operator.Load(ctx, c.ID)
		if errors.Is(err, consumers.ErrUnknownLoad) {
			return fmt.Errorf("%w: see credence loads list", err)
		}
		if err != nil {
			return err
		}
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
		if err := operator.Undo(ctx, l); err != nil {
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
