package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/credence-health/credence/schemas"
)

// folder streams a log into `run --data`, and then asks for one audit with a new
// process. It does so for a million accesses and for many more.
func folder(f feed) func(*environment, context.Context) error {
	return func(env *environment, ctx context.Context) error {
		env.report.table(fmt.Sprintf("`run --data` on %s, %d patients (ingesting is one run)", f.name, env.patients),
			"Accesses", "CPU, µs each", "Peak memory, MiB", "Bytes each on disk", "One audit: CPU, s", "One audit: memory, MiB")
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
	ingest, _, err := env.runOn(ctx, env.current(), dir, in.commands, take(accesses, f.open(in, accesses)))
	if err != nil {
		return err
	}
	onDisk, err := bytesIn(dir)
	if err != nil {
		return err
	}
	var cpu, memory []float64
	asking := f.open(newInput(env.now, env.patients), accesses)
	for run := range env.runs + 1 {
		command := &schemas.AuditCommand{ID: fmt.Sprint("cold-", run), Time: env.now, Patient: asking().(*schemas.Access).Patient}
		audit, results, err := env.runOn(ctx, env.current(), dir, just(command))
		if err != nil {
			return err
		}
		if !bytes.Contains(results, []byte(`"accesses":[{`)) {
			return fmt.Errorf("the audit lists no access: %s", results)
		}
		cpu, memory = append(cpu, audit.cpu), append(memory, audit.memory)
	}
	env.report.printf("| %d | %.2f | %.0f | %.1f | %.2f | %.0f |", accesses,
		ingest.cpu/float64(accesses)*1e6, ingest.memory/mebibyte, onDisk/float64(accesses), median(cpu), median(memory)/mebibyte)
	totals, err := env.current().totals(ctx, "--data", dir)
	if err != nil {
		return err
	}
	return f.check(totals, accesses)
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
