package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// A step is one feature's input: a folder with a file for each type of event.
type step struct {
	feature
	dir   string
	count int  // of events
	timed bool // it is in the script's own format
}

// A script is the features in one format and at one size.
type script struct {
	steps    []step
	patients []string
}

// interfaces times every feature through every interface and in every format,
// at two sizes, and holds the interfaces' answers against one another.
func (env *environment) interfaces(ctx context.Context) error {
	formats, table := []format{asJSON, asCSV, asFHIR}, grid{cells: map[[2]string][]float64{}}
	for _, patients := range []int{env.hospital, 10 * env.hospital} {
		scripts, err := env.writeScripts(patients, formats)
		if err != nil {
			return err
		}
		var want answers
		for i, f := range formats {
			if f.name == asFHIR.name { // its records and indicators have other names
				want = answers{}
			}
			if err := env.playAll(ctx, f, scripts[i], &want, &table); err != nil {
				return fmt.Errorf("%d patients, %s: %w", patients, f.name, err)
			}
		}
		if err := os.RemoveAll(env.scratch("scripts")); err != nil {
			return err
		}
	}
	table.print(&env.report, fmt.Sprintf("CPU, µs an event, at %d → %d simulated patients (each figure is one run, not a median)", env.hospital, 10*env.hospital))
	env.report.printf("\n%s", "Each `run --data` includes opening the folder. The Go package and HTTP encode no results. "+
		"Kafka leaves out the broker. Revisions are counted by the record.")
	return nil
}

func (env *environment) scratch(names ...string) string {
	return filepath.Join(env.dir, "scratch", filepath.Join(names...))
}

func (env *environment) writeScripts(patients int, formats []format) ([]script, error) {
	w, err := newWard(env.now, patients)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, p := range w.patients {
		ids = append(ids, p.ID)
	}
	scripts := slices.Repeat([]script{{patients: ids}}, len(formats))
	for _, feature := range features {
		events := feature.events(w)
		for i, f := range formats {
			s := step{feature, env.scratch("scripts", f.name, feature.name), len(events), true}
			if f.name == asFHIR.name && !feature.inFHIR {
				if !feature.withFHIR {
					continue
				}
				s.dir, s.timed = env.scratch("scripts", asJSON.name, feature.name), false
			} else if err := writeByType(s.dir, f, events); err != nil {
				return nil, err
			}
			scripts[i].steps = append(scripts[i].steps, s)
		}
	}
	return scripts, nil
}

func writeByType(dir string, f format, events []schemas.Event) (err error) {
	byType := map[schemas.Type][]schemas.Event{}
	for _, event := range events {
		byType[event.Type()] = append(byType[event.Type()], event)
	}
	for name, events := range byType {
		write := func(w io.Writer) error { return f.write(w, slices.Values(events)) }
		err = errors.Join(err, writeFile(filepath.Join(dir, string(name)+f.extension), write))
	}
	return err
}

// playAll gives a script to each interface. The first answers become want, if it is empty.
func (env *environment) playAll(ctx context.Context, f format, s script, want *answers, table *grid) error {
	revised := 0
	for _, via := range interfaces {
		p, err := via.play(env, ctx, s)
		if err = errors.Join(err, env.tidy(ctx), os.RemoveAll(env.scratch("data"))); err != nil {
			return fmt.Errorf("%s: %w", via.name, err)
		}
		got, n, err := answersIn(p.results)
		if err != nil {
			return err
		}
		if *want == (answers{}) {
			*want = got
		}
		if p.counts != nil { // it shows no content for these, and each audit brings a recommendation
			got.Audits = digest{p.counts[schemas.TypeAuditResult], want.Audits.Sum}
			got.Recommendations = digest{p.counts[schemas.TypeRecommendation] - got.Audits.Count, want.Recommendations.Sum}
		}
		if got != *want || got.Verdicts.Count != s.step("Records").count || got.Audits.Count != s.step("Audit commands").count {
			return fmt.Errorf("%s answers %+v, and the first interface %+v", via.name, got, *want)
		}
		log.Printf("%d patients, %s, %s: %+v", len(s.patients), f.name, via.name, got)
		revised = max(revised, n)
		for i, step := range s.steps {
			if step.revises {
				step.count = revised
			}
			if step.timed {
				table.add(step.name+" | "+f.name, via.name, p.cpu[i]/float64(step.count)*1e6)
			}
		}
	}
	return nil
}

func (s script) step(name string) step {
	return s.steps[slices.IndexFunc(s.steps, func(s step) bool { return s.name == name })]
}

// A grid has a figure for each size in each cell.
type grid struct {
	rows  []string
	cells map[[2]string][]float64
}

func (g *grid) add(row, column string, figure float64) {
	if !slices.Contains(g.rows, row) {
		g.rows = append(g.rows, row)
	}
	g.cells[[2]string{row, column}] = append(g.cells[[2]string{row, column}], figure)
}

func (g *grid) print(r *report, title string) {
	columns := []string{"Feature", "Format"}
	for _, via := range interfaces {
		columns = append(columns, via.name)
	}
	r.table(title, columns...)
	for _, feature := range features {
		for _, row := range g.rows {
			if !strings.HasPrefix(row, feature.name+" |") {
				continue
			}
			line := row
			for _, via := range interfaces {
				if cell := g.cells[[2]string{row, via.name}]; math.IsNaN(cell[0]) {
					line += " | –"
				} else {
					line += fmt.Sprintf(" | %.1f → %.1f", cell[0], cell[1])
				}
			}
			r.printf("| %s |", line)
		}
	}
}
