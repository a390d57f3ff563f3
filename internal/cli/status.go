package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/monitor"
	"github.com/credence-health/credence/internal/sources"
	"github.com/credence-health/credence/internal/store"
)

type statusCommand struct {
	Wait time.Duration `placeholder:"DURATION" help:"First wait this long at most, such as 60s, for all that was published to be processed and its results out."`
}

func (*statusCommand) Help() string {
	return `Works on --brokers and --redis, or on --data whether or not a server holds the folder. With --wait it exits 0 once everything is answered, revisions included, and 1 if the time runs out.

	credence publish examples/story && credence status --wait 60s`
}

type statusReport struct {
	consumers.Status
	Running int `json:"running"` // processes heard from in the last few seconds
}

// statusTimeout bounds a look at servers that may never reply.
const statusTimeout = 20 * time.Second

func (c *statusCommand) Run(ctx context.Context, app *app) error {
	embedded, err := app.embedded()
	if err != nil {
		return err
	}
	var report statusReport
	if embedded {
		report, err = c.ofFolder(ctx, app)
	} else {
		report, err = c.ofWorkers(ctx, app)
	}
	// Where the pipeline got stuck is worth seeing when the wait runs out.
	if err != nil && !errors.Is(err, errUnfinished) {
		return err
	}
	if app.wantsTable() {
		return errors.Join(app.screen().status(report), err)
	}
	return errors.Join(app.printJSON(report), err)
}

var errUnfinished = errors.New("not all results are out")

func (c *statusCommand) ofFolder(ctx context.Context, app *app) (report statusReport, err error) {
	deadline := time.Now().Add(c.Wait)
	for !store.PebbleExists(app.Data) {
		if time.Now().After(deadline) {
			return report, fmt.Errorf("%s holds no Credence store", app.Data)
		}
		time.Sleep(100 * time.Millisecond) // a server may be starting
	}
	pipeline, err := consumers.Open(ctx, app.Data, app.pipelineSettings())
	if errors.Is(err, consumers.ErrLocked) {
		return c.watch(ctx, monitor.Folder(app.Data), deadline)
	}
	if err != nil {
		return report, err
	}
	defer pipeline.Close()
	report.Status, err = pipeline.Status(ctx)
	return report, err
}

func (c *statusCommand) ofWorkers(ctx context.Context, app *app) (statusReport, error) {
	if err := app.needServers(); err != nil {
		return statusReport{}, err
	}
	deadline := time.Now().Add(c.Wait)
	for {
		dialling, cancel := context.WithTimeout(ctx, statusTimeout)
		workers, err := monitor.Workers(dialling, app.Kafka, app.Redis)
		cancel()
		if err == nil {
			defer workers.Close()
			return c.watch(ctx, workers, deadline)
		}
		if time.Until(deadline) < time.Second || ctx.Err() != nil {
			return statusReport{}, err
		}
		time.Sleep(time.Second) // Kafka may be starting too
	}
}

func (c *statusCommand) watch(ctx context.Context, pipeline *monitor.Monitor, deadline time.Time) (report statusReport, err error) {
	var unfinished error
	if c.Wait > 0 {
		waiting, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		unfinished = pipeline.Wait(waiting)
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	report.Status, report.Running, err = pipeline.Status(ctx)
	switch {
	case err != nil || unfinished == nil:
		return report, err
	case len(report.Waits) > 0:
		return report, fmt.Errorf("%w after %s: waiting %s", errUnfinished, c.Wait, report.Waits[0])
	case report.Running == 0:
		return report, fmt.Errorf("%w after %s, and no worker is running: start credence serve with the same --namespace", errUnfinished, c.Wait)
	}
	return report, fmt.Errorf("%w after %s", errUnfinished, c.Wait)
}

func (s *screen) status(r statusReport) error {
	if len(r.Topics) > 0 {
		g := newGrid("Topic", "Partitions", "Messages", "Lag")
		for _, t := range r.Topics {
			lag := ""
			if t.Input {
				lag = number(t.Lag)
			}
			g.add(t.Name, number(t.Partitions), number(t.End), lag)
		}
		for _, source := range r.Sources {
			g.add(sources.Ref{Name: source.Name}.Label(), number(source.Partitions), number(source.End), number(source.Lag))
		}
		g.layOut(s)
		s.line("")
	}
	s.fact("Running", counted(r.Running, "process"))
	size := fmt.Sprintf("%s in the checkpoint, %s in the journal", byteSize(r.Store.Checkpoint), byteSize(r.Store.Journal))
	if r.Store.Tables > 0 {
		size += ", " + byteSize(r.Store.Tables) + " in the shards"
	}
	s.fact("Store", size)
	s.fact("Taken", events(r.Totals.Taken))
	if r.Totals.Refused > 0 {
		s.fact("Refused", number(r.Totals.Refused))
	}
	if n := r.Totals.Skipped; n > 0 {
		s.fact("Skipped", counted(n, "FHIR resource")+" of no use to Credence; credence check on the same data names the kinds")
	}
	s.verdicts("Records", r.Totals.RecordVerdicts)
	s.verdicts("Reputations", r.Totals.AgentVerdicts)
	if r.Totals.Accesses > 0 {
		s.fact("Accesses", fmt.Sprintf("%s to the data of %s", number(r.Totals.Accesses), counted(r.Totals.Patients, "patient")))
	}
	s.setAside(r.Totals)
	s.joins(r.Status, "credence check on the same files lists the ids")
	s.holdUps(r.Status)
	return s.Flush()
}

// setAside shows the events that were taken and yet count in no result.
func (s *screen) setAside(totals consumers.Totals) {
	if n := totals.Superseded; n > 0 {
		s.fact("Superseded", counted(n, "event")+` lost to another version. To make one count, send it with a later "recorded".`)
	}
	if n := totals.KeptOut; n > 0 {
		s.fact("Kept out", counted(n, "event")+" from before an erasure, or past the retention")
	}
	s.unplaced(totals)
}

// holdUps shows why no answers are coming.
func (s *screen) holdUps(status consumers.Status) {
	for _, loss := range status.Losses {
		s.fact("Lost", fmt.Sprintf("%s/%d no longer has all of offsets %d to %d as the store read them", loss.Topic, loss.Partition, loss.From, loss.To-1))
	}
	if len(status.Losses) > 0 {
		s.fact("Remedy", consumers.LossRemedy)
	}
	const shown = 3 // a rebuild waits for every partition
	for _, wait := range status.Waits[:min(shown, len(status.Waits))] {
		s.fact("Waiting", wait.String())
		s.fact("Remedy", wait.Remedy)
	}
	if more := len(status.Waits) - shown; more > 0 {
		s.fact("Waiting", "for "+counted(more, "other partition")+", which --format json lists")
	}
}
