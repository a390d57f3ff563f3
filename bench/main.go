// Command bench measures Credence against its baselines, on a Kafka and a Redis
// that it starts for itself. Run it from the module's root, on Linux:
//
//	go run ./bench -size quick
//
// Every contender gets the same seeded input in turn, and its answers are held
// against the others'. Each figure is the median of the runs after a warm-up.
// The ratios go to bench/out/ratios.json, and the figures to bench/out/report.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// A size is how much work each experiment does.
type size struct {
	runs     int // after the warm-up
	evidence int // a run
	records  int // a run
	seconds  int // of load, a run
	patients int
	queries  int // a run
	tenth    int // events in the smaller of two inputs

	hospital    int // simulated patients in the smaller of two
	exportBytes int
}

var sizes = map[string]size{
	"quick": {runs: 3, evidence: 500_000, records: 200_000, seconds: 3, patients: 100_000, queries: 300, tenth: 50_000, hospital: 300, exportBytes: 2e8},
	"full":  {runs: 3, evidence: 2_000_000, records: 500_000, seconds: 10, patients: 1_000_000, queries: 500, tenth: 200_000, hospital: 1000, exportBytes: 2e9},
}

type experiment struct {
	name string
	run  func(*environment, context.Context) error
}

var experiments = []experiment{
	{"throughput", (*environment).throughput},
	{"latency", (*environment).latency},
	{"recommend", (*environment).recommend},
	{"restart", (*environment).restart},
	{"growth", (*environment).growth},
	{"workers", (*environment).workers},
	{"interfaces", (*environment).interfaces},
	{"export", (*environment).export},
}

func main() {
	log.SetFlags(log.Ltime)
	sizeName := flag.String("size", "full", "quick or full")
	only := flag.String("only", "", "the experiments to run, with commas between them")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if flag.NArg() > 0 {
		err = runFloor(ctx, flag.Args())
	} else {
		err = run(ctx, *sizeName, *only)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, sizeName, only string) error {
	size, known := sizes[sizeName]
	if !known {
		return fmt.Errorf("no size is called %q", sizeName)
	}
	env, err := openEnvironment(ctx, size)
	if err != nil {
		return err
	}
	defer env.close()
	for _, e := range experiments {
		if only != "" && !slices.Contains(strings.Split(only, ","), e.name) {
			continue
		}
		log.Print(e.name)
		if err := e.run(env, ctx); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		if err := env.tidy(ctx); err != nil {
			return err
		}
	}
	return env.report.save(outDir)
}
