package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

// recommend times whole recommendations, all three tiers, against SciPy doing
// only their similarity search. Both are in one process and on one thread, and
// the window is the whole log, since SciPy's matrix is built for one window.
func (env *environment) recommend(ctx context.Context) error {
	in, history := newInput(env.now, env.patients), auditrec.NewHistory()
	var reads, candidates, queries []int32
	for range env.patients * accessesEach {
		r := in.read()
		history.Add(in.accessOf(r))
		for _, indicator := range r.indicators {
			reads = append(reads, int32(r.patient), int32(indicator), int32(r.doctor))
		}
	}
	for c := range in.commands {
		history.AddCommand(c.(*schemas.AuditCommand))
	}
	for patient := range env.patients {
		if audits(patient) {
			candidates = append(candidates, int32(patient))
		}
	}
	var requests []*schemas.RecommendationRequest
	for range env.queries {
		patient := in.dice.IntN(env.patients)
		queries = append(queries, int32(patient))
		requests = append(requests, &schemas.RecommendationRequest{ID: "r", Patient: patientID(patient), From: env.now.Add(-logSpan)})
	}
	scipy, stop, err := env.startSciPy(ctx, map[string][]int32{"reads": reads, "candidates": candidates, "queries": queries})
	if err != nil {
		return err
	}
	defer stop()

	params, self := auditrec.DefaultParams(), pid(os.Getpid())
	timed := func(window bool) float64 {
		const repeats = 5 // for /proc's clock, which ticks at 100 Hz
		start := self.cpu()
		for range repeats {
			for _, r := range requests {
				request := *r
				if !window {
					request.From = time.Time{}
				}
				history.Recommend(params, &request)
			}
		}
		return (self.cpu() - start) / repeats
	}
	var theirs, ours, ownWindow []float64
	var search searched
	for range env.runs + 1 {
		if search, err = scipy(); err != nil {
			return err
		}
		theirs, ours, ownWindow = append(theirs, search.Seconds), append(ours, timed(true)), append(ownWindow, timed(false))
	}
	agreed := 0
	for i, found := range search.Found {
		want := found.priorities(int(queries[i]))
		for _, s := range history.Recommend(params, requests[i]).Recommendations {
			if s.Basis != schemas.SimilarPatients {
				continue
			}
			if priority := want[fmt.Sprint(s.Indicators)]; math.Abs(s.Priority-priority) > 1e-6 {
				return fmt.Errorf("query %d: SciPy's neighbours give %v the priority %v, and Credence %v", i, s.Indicators, priority, s.Priority)
			}
			agreed++
		}
	}
	if agreed < len(search.Found) {
		return fmt.Errorf("only %d suggestions came from similar patients", agreed)
	}

	env.report.table(fmt.Sprintf("Recommendations, %d patients", env.patients), "", "Per CPU-second")
	env.report.printf("| SciPy, the search alone | %.0f |", float64(env.queries)/median(theirs))
	env.report.printf("| Credence, the same window | %.0f |", float64(env.queries)/median(ours))
	env.report.printf("| Credence, each patient's own window | %.0f |", float64(env.queries)/median(ownWindow))
	env.report.ratio("recommend_vs_scipy", median(theirs)/median(ours))
	return nil
}

// searched is SciPy's answer.
type searched struct {
	Seconds float64      `json:"seconds"`
	Found   []neighbours `json:"found"`
}

type neighbours struct {
	Patients []int     `json:"patients"`
	Cosines  []float64 `json:"cosines"`
}

// priorities works out Eq. 7 for neighbours who have one command each.
func (n neighbours) priorities(self int) map[string]float64 {
	sums, total := map[string]float64{}, 0.0
	for i, patient := range n.Patients {
		if patient != self {
			sums[fmt.Sprint(audited(patient))] += n.Cosines[i]
			total += n.Cosines[i]
		}
	}
	for command := range sums {
		sums[command] /= total
	}
	return sums
}

// startSciPy installs SciPy in a scratch environment and starts the baseline.
// Each call of run has it answer all queries.
func (env *environment) startSciPy(ctx context.Context, arrays map[string][]int32) (run func() (searched, error), stop func(), err error) {
	for name, array := range arrays {
		packed, _ := binary.Append(nil, binary.NativeEndian, array)
		err = errors.Join(err, os.WriteFile(filepath.Join(env.dir, name+".bin"), packed, 0o600))
	}
	python := filepath.Join(env.dir, "venv/bin/python")
	err = errors.Join(err, command(ctx, nil, "python3", "-m", "venv", filepath.Join(env.dir, "venv")),
		command(ctx, nil, python, "-m", "pip", "install", "-q", "scipy>=1.13"))
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.CommandContext(ctx, python, "bench/scipy/search.py", env.dir)
	cmd.Stderr = os.Stderr
	ask, askErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(askErr, outErr, cmd.Start()); err != nil {
		return nil, nil, err
	}
	answers := jsontext.NewDecoder(out)
	run = func() (answer searched, err error) {
		fmt.Fprintln(ask)
		err = json.UnmarshalDecode(answers, &answer)
		return answer, err
	}
	return run, func() { _, _ = ask.Close(), cmd.Wait() }, nil
}
