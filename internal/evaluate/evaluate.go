// Package evaluate measures how right Credence is on simulated hospitals.
//
// Each experiment gives a hospital's events to the embedded pipeline, as a
// user would, and holds the results against the simulator's truth. The one on
// snoopers calls the rules directly. Counts are pooled over the seeds before
// any share is taken. Seeds 1 to 100 are for tuning, and figures are reported
// on later ones.
package evaluate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// Config chooses the experiments and their seeds.
type Config struct {
	FirstSeed uint64   `default:"101" help:"First seed. Those up to 100 are for tuning."`
	Seeds     int      `default:"20" help:"Simulated hospitals in each experiment."`
	Only      []string `placeholder:"NAME" help:"Experiments to run, if not all: doctors, study, recommendations, snoopers."`
}

// An experiment pools its observations over seeds.
type experiment interface {
	name() string
	observe(ctx context.Context, seed uint64) error
	section() Section
}

func allExperiments() []experiment {
	return []experiment{new(doctors), new(study), new(recommendations), new(snoopers)}
}

const maxSeeds = 1000

// Validate names every setting that is out of range.
func (c Config) Validate() error {
	var errs []error
	if c.Seeds < 1 || c.Seeds > maxSeeds {
		errs = append(errs, fmt.Errorf("seeds is %d: it must be from 1 to %d", c.Seeds, maxSeeds))
	}
	for _, name := range c.Only {
		if !slices.ContainsFunc(allExperiments(), func(e experiment) bool { return e.name() == name }) {
			errs = append(errs, fmt.Errorf("only has %q: the experiments are doctors, study, recommendations and snoopers", name))
		}
	}
	return errors.Join(errs...)
}

// Run carries out the experiments. Progress, if not nil, is called after each
// simulated hospital.
func Run(ctx context.Context, c Config, progress func(done, total int)) (*Report, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	experiments := slices.DeleteFunc(allExperiments(), func(e experiment) bool {
		return len(c.Only) > 0 && !slices.Contains(c.Only, e.name())
	})
	report := &Report{Simulated: true, FirstSeed: c.FirstSeed, Seeds: c.Seeds}
	for i, e := range experiments {
		for n := range c.Seeds {
			if err := e.observe(ctx, c.FirstSeed+uint64(n)); err != nil {
				return nil, fmt.Errorf("experiment %s: %w", e.name(), err)
			}
			if progress != nil {
				progress(i*c.Seeds+n+1, len(experiments)*c.Seeds)
			}
		}
		report.Sections = append(report.Sections, e.section())
	}
	return report, nil
}

// process runs events through the stages, in memory and on the day that the
// simulated history ends, and returns every result.
func process(ctx context.Context, model *consumers.Model, inputs ...iter.Seq[schemas.Event]) (results []schemas.Result, err error) {
	pipeline, err := consumers.Open(ctx, "", consumers.Settings{Model: model, Now: simulate.DefaultConfig().End})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, pipeline.Close()) }()
	for _, events := range inputs {
		if err := pipeline.Ingest(ctx, events); err != nil {
			return nil, err
		}
	}
	err = pipeline.Answer(ctx, func(r schemas.Result) error {
		results = append(results, r)
		return nil
	}, nil)
	return results, err
}

// answers indexes the results of one type by key, skipping those whose key is
// empty. It fails unless there are n, so that a lost answer cannot pass for a
// wrong one.
func answers[R schemas.Result](results []schemas.Result, n int, key func(R) string) (map[string]R, error) {
	found := map[string]R{}
	for _, result := range results {
		if r, ok := result.(R); ok && key(r) != "" {
			found[key(r)] = r
		}
	}
	if len(found) != n {
		return nil, fmt.Errorf("%d answers came for %d questions", len(found), n)
	}
	return found, nil
}

// defaultPatients returns the patients of the default hospital.
func defaultPatients(seed uint64) ([]*simulate.Patient, error) {
	c := simulate.DefaultConfig()
	c.Seed = seed
	h, err := simulate.New(c)
	if err != nil {
		return nil, err
	}
	return slices.Collect(h.Patients()), nil
}

// charts returns the patients' events, and after them a question for each.
func charts(patients []*simulate.Patient, question func(*simulate.Patient) schemas.Event) iter.Seq[schemas.Event] {
	var history, questions []schemas.Event
	for _, p := range patients {
		history, questions = append(history, p.Events...), append(questions, question(p))
	}
	return slices.Values(append(history, questions...))
}

// questionID marks our questions, among the patients' own.
const questionID = "evaluation"

// ours keys an answer by its patient, if it answers a question of ours.
func ours(id, patient string) string {
	if id != questionID {
		return ""
	}
	return patient
}
