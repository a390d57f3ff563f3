package cli

import (
	"context"
	"fmt"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/check"
	"github.com/credence-health/credence/schemas"
)

type checkCommand struct {
	Paths []string `arg:"" optional:"" name:"path" help:"Files, folders, or - for standard input."`
}

func (*checkCommand) Help() string {
	return `A dry run, which stores and publishes nothing. It refuses what publish would, says how many of the records' practitioners and providers have any evidence, and lists the ids that match nothing, nearly match or conflict. It also names the events that would lose to another version and, given a log with its Patients, the --patient-systems that would link them. With --format json every list is whole, refusals included. With --data the files are joined to a copy of that state. With --sources on the command line, or with no path, it also reads the first messages of those topics.

	credence check export/ board-actions.csv
	credence check --brokers localhost:9092 --sources sources.toml`
}

type checkReport struct {
	Files         int                  `json:"files"`
	Read          map[schemas.Type]int `json:"read"`
	Skipped       map[string]int       `json:"skipped"`
	Refused       int                  `json:"refused"`
	Refusals      []refusal            `json:"refusals"`
	UnmappedWords map[string]int       `json:"unmapped_words"`
	UnknownKeys   []string             `json:"unknown_keys"`

	Messages         map[string]int `json:"messages,omitempty"`
	PractitionerFrom map[string]int `json:"practitioner_from,omitempty"`
	ProviderFrom     map[string]int `json:"provider_from,omitempty"`
	OtherAuthorities map[string]int `json:"other_authorities,omitempty"`

	Superseded       int      `json:"superseded"`
	SupersededAt     []string `json:"superseded_at"`
	SupersededRemedy string   `json:"superseded_remedy,omitzero"`

	check.Findings
	PatientSystems []check.Suggestion `json:"patient_systems,omitempty"`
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
	in := &intake{keepAll: !app.wantsTable(), systems: check.NewSystemFinder()}
	reader.OnOtherIdentifier = in.systems.NoteIdentifier
	topics := 0
	if len(c.Paths) == 0 || app.ranks["sources"] == fromFlag {
		if in.sample, topics, err = app.sampleSources(ctx, reader); err != nil {
			return err
		}
	}
	if err := in.ingest(ctx, app, pipeline, reader, c.Paths); err != nil {
		return err
	}
	held, err := check.HoldingsOf(ctx, pipeline)
	if err != nil {
		return err
	}
	read, totals, ids := reader.Summary(), held.Totals, held.Mismatches

	if app.wantsTable() {
		s := app.screen()
		inputs := counted(read.Files, "file")
		if topics > 0 {
			inputs += " and the start of " + counted(topics, "topic")
		}
		s.readingFrom("Would read", inputs, read)
		s.superseded(in)
		s.fact("Would hold", fmt.Sprintf("%s, %s and evidence on %s",
			counted(totals.Records, "record"), counted(totals.Accesses, "access"), counted(totals.Agents, "id")))
		s.unplaced(totals)
		s.patientSystems(in.systems.Suggestions())
		s.joins(held.Status, "compare the lists below, and link ids with alias events")
		s.doubtfulIDs(ids)
		s.mismatches(ids)
		err = s.Flush()
	} else {
		report := checkReport{
			Files: read.Files, Read: read.Read, Skipped: read.Skipped, Refused: read.Refused, Refusals: in.refusals,
			UnmappedWords: read.UnmappedWords, UnknownKeys: read.UnknownKeys,
			Messages: read.Messages, PractitionerFrom: read.PractitionerFrom, ProviderFrom: read.ProviderFrom, OtherAuthorities: read.OtherAuthorities,
			Superseded: in.superseded, SupersededAt: in.firstSuperseded,
			Findings: held.Findings(), PatientSystems: in.systems.Suggestions(),
		}
		if in.superseded > 0 {
			report.SupersededRemedy = consumers.SupersededRemedy
		}
		err = app.printJSON(report)
	}
	if err != nil {
		return err
	}
	return outcome(read)
}

func (s *screen) patientSystems(suggestions []check.Suggestion) {
	var lines []string
	for _, found := range suggestions[:min(aFew, len(suggestions))] {
		lines = append(lines, fmt.Sprintf("%q would link %s of the %s", found.System, number(found.Patients), number(found.Of)))
	}
	s.list("Patient ids", "The log has ids that match no chart, but are identifiers of a Patient. If they are the same people, name the system with --patient-systems.",
		lines, len(suggestions))
}

func (s *screen) mismatches(m consumers.Mismatches) {
	const shown = 12
	cutShort := false
	list := func(title string, agents []schemas.Agent) {
		ids := map[schemas.Kind][]string{}
		for _, agent := range agents {
			ids[agent.Kind] = append(ids[agent.Kind], agent.ID)
		}
		if len(agents) > 0 {
			s.heading(title)
		}
		for _, kind := range []schemas.Kind{schemas.Practitioner, schemas.Provider} {
			s.fact(string(kind), firstFew(quoted(ids[kind]), shown))
			cutShort = cutShort || len(ids[kind]) > shown
		}
	}
	list("In records, with no evidence", m.NoEvidence)
	list("In evidence, with no records", m.NoRecords)
	if cutShort {
		s.line("")
		s.prose(plain, 0, "Some ids are not shown: --format json lists them all.")
	}
}
