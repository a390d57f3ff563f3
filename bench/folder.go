package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"syscall"

	"github.com/credence-health/credence/schemas"
)

// folder streams a log into `run --data`, and then asks new processes for one
// audit each. It does so for a million accesses and for many more.
func folder(f feed) func(*environment, context.Context) error {
	return func(env *environment, ctx context.Context) error {
		env.report.table(fmt.Sprintf("`run --data` on %s, %d patients (ingesting is one run)", f.name, env.patients),
			"Accesses", "CPU, µs each", "Peak memory, MiB", "Bytes each on disk",
			"An officer's audit: CPU s, MiB", "An audit command and its recommendation: CPU s, MiB")
		for _, accesses := range []int{1e6, env.stored} {
			if err := env.fillFolder(ctx, f, accesses); err != nil {
				return err
			}
		}
		return nil
	}
}

func (env *environment) fillFolder(ctx context.Context, f feed, accesses int) error {
	dir, in := env.scratch("data"), newInput(env.now, env.patients)
	defer os.RemoveAll(dir)
	capped := env.current()
	capped.memoryCap = 1024 * mebibyte
	ingest, _, err := env.runOn(ctx, capped, dir, in.commands, take(accesses, f.open(in, accesses)))
	if err != nil {
		return err
	}
	onDisk, err := bytesIn(dir)
	if err != nil {
		return err
	}
	row := fmt.Sprintf("| %d | %.2f | %.0f | %.1f |", accesses, ingest.cpu/float64(accesses)*1e6, ingest.memory/mebibyte, onDisk/float64(accesses))
	patient := f.open(newInput(env.now, env.patients), accesses)().(*schemas.Access).Patient
	for _, ask := range []func(ctx context.Context, dir, patient string) (footprint, []byte, error){env.auditByHTTP, env.auditByCommand} {
		var cpu, memory []float64
		for range env.runs + 1 {
			took, answer, err := ask(ctx, dir, patient)
			if err != nil {
				return err
			}
			if !bytes.Contains(answer, []byte(`"accesses":[{`)) {
				return fmt.Errorf("the audit lists no access: %s", answer)
			}
			cpu, memory = append(cpu, took.cpu), append(memory, took.memory)
		}
		row += fmt.Sprintf(" %.2f, %.0f |", median(cpu), median(memory)/mebibyte)
	}
	env.report.printf("%s", row)
	totals, err := env.current().totals(ctx, "--data", dir)
	if err != nil {
		return err
	}
	return f.check(totals, accesses)
}

// auditByHTTP counts all that a server costs from its start to its answer.
func (env *environment) auditByHTTP(ctx context.Context, dir, patient string) (footprint, []byte, error) {
	server, clients, err := env.serveFolder(ctx, env.current(), dir, "officer")
	if err != nil {
		return footprint{}, nil, err
	}
	defer server.stop(syscall.SIGTERM)
	answer, err := clients[0].audit(ctx, patient)
	return footprint{server.clock(), server.peakMemory()}, answer, err
}

// auditByCommand also gets a recommendation, and so pays for the index of all patients who audit.
func (env *environment) auditByCommand(ctx context.Context, dir, patient string) (footprint, []byte, error) {
	return env.runOn(ctx, env.current(), dir, just(&schemas.AuditCommand{ID: rand.Text(), Time: env.now, Patient: patient}))
}

// runOn streams events into `run --data`.
func (env *environment) runOn(ctx context.Context, b build, dir string, events ...iter.Seq[schemas.Event]) (f footprint, results []byte, err error) {
	var out bytes.Buffer
	f, err = b.call(ctx, stream(asJSON, events...), &out, "run", "--now", stamp(env.now), "--data", dir, "-")
	return f, out.Bytes(), err
}

func just(event schemas.Event) iter.Seq[schemas.Event] {
	return func(yield func(schemas.Event) bool) { yield(event) }
}

func bytesIn(dir string) (sum float64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			sum += float64(info.Size())
		}
		return err
	})
	return sum, err
}
