package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// targets are the least that each ratio should be.
var targets = map[string]float64{
	"ingest_per_cpu_vs_kafka_streams":      6,
	"ingest_rate_vs_kafka_streams":         3,
	"access_per_cpu_vs_kafka_streams":      4,
	"even_access_per_cpu_vs_kafka_streams": 2,
	"assess_per_cpu_vs_kafka_streams":      2,
	"ingest_per_cpu_vs_decode_only":        0.5,
	"ingest_per_cpu_vs_earlier_build":      0.9,
	"echo_p99_vs_assess_p99":               0.33,
	"recommend_vs_scipy":                   10,
}

// A report collects Markdown, and prints it as it comes.
type report struct {
	text   strings.Builder
	ratios map[string]float64
}

func (r *report) printf(format string, args ...any) {
	line := fmt.Sprintf(format+"\n", args...)
	r.text.WriteString(line)
	fmt.Print(line)
}

func (r *report) table(title string, columns ...string) {
	r.printf("\n## %s\n\n| %s |\n|%s", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func (r *report) ratio(name string, value float64) {
	if r.ratios == nil {
		r.ratios = map[string]float64{}
	}
	r.ratios[name] = math.Round(value*1000) / 1000
}

func (r *report) save(dir string) error {
	r.table("Ratios", "Key", "Measured", "Target", "")
	for _, name := range slices.Sorted(maps.Keys(r.ratios)) {
		outcome := "met"
		if r.ratios[name] < targets[name] {
			outcome = "**missed**"
		}
		r.printf("| `%s` | %.2f | %v | %s |", name, r.ratios[name], targets[name], outcome)
	}
	ratios, err := json.Marshal(r.ratios, json.Deterministic(true), jsontext.Multiline(true))
	return errors.Join(err, os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "ratios.json"), append(ratios, '\n'), 0o600),
		os.WriteFile(filepath.Join(dir, "report.md"), []byte(r.text.String()), 0o600))
}

// median leaves out the first value, which is the warm-up's.
func median(values []float64) float64 {
	runs := slices.Sorted(slices.Values(values[1:]))
	return runs[len(runs)/2]
}

func medianCost(costs []cost) cost {
	var wall, cpu, broker []float64
	for _, c := range costs {
		wall, cpu, broker = append(wall, c.wall), append(cpu, c.cpu), append(broker, c.broker)
	}
	return cost{median(wall), median(cpu), median(broker)}
}

const mebibyte = 1 << 20
