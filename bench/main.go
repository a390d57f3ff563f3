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
	evidence int // a run, and as many accesses
	records  int // a run
	seconds  int // of load, a run
	patients int
	queries  int // a run
	tenth    int // events in the smaller of two inputs

	hospital    int // simulated patients in the smaller of two
	exportBytes int

	stored int // accesses in the larger of two folders
	served int // accesses in the smaller of two stores in Redis
}

var sizes = map[string]size{
	"quick": {
		runs: 3, evidence: 500_000, records: 200_000, seconds: 3, patients: 100_000, queries: 300, tenth: 50_000,
		hospital: 300, exportBytes: 2e8, stored: 3e6, served: 3e5,
	},
	"medium": {
		runs: 3, evidence: 1_000_000, records: 300_000, seconds: 5, patients: 1_000_000, queries: 300, tenth: 100_000,
		hospital: 500, exportBytes: 5e8, stored: 2e7, served: 1e6,
	},
	"full": {
		runs: 3, evidence: 2_000_000, records: 500_000, seconds: 10, patients: 1_000_000, queries: 500, tenth: 200_000,
		hospital: 1000, exportBytes: 2e9, stored: 1e8, served: 3e6,
	},
}

type experiment struct {
	name       string
	redisNodes int // with none it needs no Kafka either
	run        func(*environment, context.Context) error
}

var experiments = []experiment{
	{"throughput", 1, (*environment).throughput},
	{"accesses-bursts", 1, accesses(burstyLog, "bursts", "access_per_cpu_vs_kafka_streams")},
	{"accesses-even", 1, accesses(evenLog, "even", "even_access_per_cpu_vs_kafka_streams")},
	{"latency", 1, (*environment).latency},
	{"served-bursts", 1, served(burstyLog)},
	{"served-even", 1, served(evenLog)},
	{"served-records", 1, served(recordFeed)},
	{"served-evidence", 1, served(evidenceFeed)},
	{"served-fhir", 1, served(fhirFeed)},
	{"growth", 1, (*environment).growth},
	{"workers", 1, (*environment).workers},
	{"interfaces", 1, (*environment).interfaces},
	{"cluster", 3, (*environment).cluster},
	{"folder-bursts", 0, folder(burstyLog)},
	{"folder-even", 0, folder(evenLog)},
	{"bystander", 0, (*environment).bystander},
	{"recommend", 0, (*environment).recommend},
	{"export", 0, (*environment).export},
}

func main() {
	log.SetFlags(log.Ltime)
	sizeName := flag.String("size", "full", "quick, medium or full")
	before := flag.String("before", "", "an earlier build of credence, to run beside this one in throughput, latency and bystander")
	only := flag.String("only", "", "the experiments to run, with commas between them")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if flag.NArg() > 0 {
		err = runFloor(ctx, flag.Args())
	} else {
		err = run(ctx, *sizeName, *only, *before)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, sizeName, only, before string) error {
	size, known := sizes[sizeName]
	if !known {
		return fmt.Errorf("no size is called %q", sizeName)
	}
	env, err := openEnvironment(ctx, size, before)
	if err != nil {
		return err
	}
	defer env.close()
	for _, e := range experiments {
		if only != "" && !slices.Contains(strings.Split(only, ","), e.name) {
			continue
		}
		log.Print(e.name)
		if err := env.useStack(ctx, e.redisNodes); err != nil {
			return err
		}
		if err := e.run(env, ctx); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
		if err := env.tidy(ctx); err != nil {
			return err
		}
	}
	return env.report.save(outDir)
}
