package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

type checkCommand struct {
	Paths []string `arg:"" name:"path" help:"Files, folders, or - for standard input."`
}

func (*checkCommand) Help() string {
	return `A dry run, which stores and publishes nothing. It refuses what publish would, says how many of the records' practitioners and providers have any evidence, and lists the ids that match nothing or conflict. With --data the files are joined to a copy of that state.

	credence check export/ board-actions.csv`
}

type checkReport struct {
	Files         int                  `json:"files"`
	Read          map[schemas.Type]int `json:"read"`
	Skipped       map[string]int       `json:"skipped"`
	Refused       int                  `json:"refused"`
	UnmappedWords map[string]int       `json:"unmapped_words"`
	UnknownKeys   []string             `json:"unknown_keys"`

	Records              int                                 `json:"records"`
	Accesses             int                                 `json:"accesses"`
	UnmatchedWithdrawals int                                 `json:"unmatched_withdrawals"`
	Coverage             map[schemas.Kind]consumers.Coverage `json:"coverage"`
	NoEvidence           []schemas.Agent                     `json:"no_evidence"`
	NoRecords            []schemas.Agent                     `json:"no_records"`
	Conflicts            []fhir.Conflict                     `json:"conflicts"`
}

func (c *checkCommand) Run(ctx context.Context, app *app) error {
	reader, err := app.reader(true)
	if err != nil {
		return err
	}
	pipeline, err := app.openCopy(ctx)
	if err != nil {
		return err
	}
	defer pipeline.Close()
	if err := app.ingest(ctx, pipeline, reader, c.Paths); err != nil {
		return err
	}
	status, err := pipeline.Status(ctx)
	if err != nil {
		return err
	}
	view, err := pipeline.View(ctx)
	if err != nil {
		return err
	}
	read, totals, ids := reader.Summary(), status.Totals, view.Mismatches()

	if app.wantsTable() {
		s := app.screen()
		s.reading("Would read", read)
		s.fact("Would hold", fmt.Sprintf("%s, %s and evidence on %s",
			counted(totals.Records, "record"), counted(totals.Accesses, "access"), counted(totals.Agents, "id")))
		s.joins(status, "compare the lists below, and link ids with alias events")
		s.mismatches(ids)
		err = s.Flush()
	} else {
		err = app.printJSON(checkReport{
			read.Files, read.Read, read.Skipped, read.Refused, read.UnmappedWords, read.UnknownKeys,
			totals.Records, totals.Accesses, totals.UnmatchedWithdrawals, status.Coverage, ids.NoEvidence, ids.NoRecords, ids.Conflicts,
		})
	}
	if err != nil {
		return err
	}
	return outcome(read)
}

func (s *screen) mismatches(m consumers.Mismatches) {
	const shown = 12
	cutShort := len(m.Conflicts) > shown
	list := func(title string, agents []schemas.Agent) {
		ids := map[schemas.Kind][]string{}
		for _, agent := range agents {
			ids[agent.Kind] = append(ids[agent.Kind], agent.ID)
		}
		if len(agents) > 0 {
			s.heading(title)
		}
		for _, kind := range []schemas.Kind{schemas.Practitioner, schemas.Provider} {
			s.fact(string(kind), firstFew(ids[kind], shown))
			cutShort = cutShort || len(ids[kind]) > shown
		}
	}
	list("In records, with no evidence", m.NoEvidence)
	list("In evidence, with no records", m.NoRecords)
	if len(m.Conflicts) > 0 {
		s.heading("Claimed by several resources, and so linked to none")
		g := newGrid("Kind", "Id", "Resources")
		for _, c := range m.Conflicts[:min(shown, len(m.Conflicts))] {
			g.add(string(c.Kind), c.ID, strings.Join(c.Resources, ", "))
		}
		g.layOut(s)
	}
	if cutShort {
		s.line("")
		s.prose(plain, 0, "Some ids are not shown: --format json lists them all.")
	}
}
