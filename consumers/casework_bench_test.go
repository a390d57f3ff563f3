//go:build unix

package consumers_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/simulate/ehr"
	"github.com/credence-health/credence/schemas"
)

func openPipeline(b *testing.B, dir string) *consumers.Embedded {
	e, err := consumers.Open(b.Context(), dir, consumers.Settings{})
	check(b, err)
	return e
}

// takeIn has a pipeline take events from their JSON, as it does those of a file or a topic, and then find
// their cases. It returns the CPU of each.
func takeIn(b *testing.B, e *consumers.Embedded, lines [][]byte) (taking, finding time.Duration) {
	var decoder schemas.Decoder
	start := processorTime(b)
	check(b, e.Ingest(b.Context(), func(yield func(schemas.Event) bool) {
		for _, line := range lines {
			event, err := decoder.Decode(line, "")
			if check(b, err); !yield(event) {
				return
			}
		}
	}))
	_, err := e.Status(b.Context()) // which waits until all is folded
	check(b, err)
	taken := processorTime(b)
	check(b, e.FindCases(b.Context()))
	return taken - start, processorTime(b) - taken
}

func linesOf(b *testing.B, events []schemas.Event) (lines [][]byte) {
	for _, e := range events {
		line, err := schemas.AppendEvent(nil, e)
		check(b, err)
		lines = append(lines, line)
	}
	return lines
}

// BenchmarkFindingCases sets the CPU of judging accesses against that of taking them into a folder:
// for eight weeks at once, and for their last day alone.
func BenchmarkFindingCases(b *testing.B) {
	const days = 56
	_, accesses, _ := consumers.AHospital(b, 8, days)
	lines := linesOf(b, accesses)
	for _, load := range []struct {
		name   string
		before int
	}{{"history", 0}, {"day", len(lines) - len(lines)/days}} {
		b.Run(load.name, func(b *testing.B) {
			var taking, finding time.Duration
			for b.Loop() {
				e := openPipeline(b, b.TempDir())
				takeIn(b, e, lines[:load.before])
				took, found := takeIn(b, e, lines[load.before:])
				taking, finding = taking+took, finding+found
				check(b, e.Close())
			}
			n := len(lines) - load.before
			b.ReportMetric(float64(n), "accesses")
			b.ReportMetric(float64(taking)/float64(b.N*n), "cpu-ns/access")
			b.ReportMetric(float64(taking+finding)/float64(taking), "with/without")
		})
	}
}

// BenchmarkOfficersPages gives the cost of each page on a log, and on one ten times as long.
func BenchmarkOfficersPages(b *testing.B) {
	for _, days := range []int{40, 400} {
		log, accesses, _ := consumers.AHospital(b, 2, days)
		e := openPipeline(b, "")
		takeIn(b, e, linesOf(b, accesses))
		view, err := e.View(b.Context())
		check(b, err)
		b.Run(fmt.Sprint("worklist/days=", days), func(b *testing.B) {
			reportCPU(b, 1, func(int) error { _, err := view.Cases(b.Context(), consumers.CaseFilter{}, 20); return err })
		})
		// Employees' pages differ much in cost, so this is the mean of many.
		b.Run(fmt.Sprint("employees/days=", days), func(b *testing.B) {
			readers := lastReaders(log)
			reportCPU(b, len(readers), func(i int) error {
				_, err := view.ReadsBy(b.Context(), consumers.ReaderQuery{Doctor: readers[i], Limit: 100})
				return err
			})
		})
		check(b, e.Close())
	}
}

// lastReaders lists the people behind a log's last openings.
func lastReaders(log *ehr.Log) (readers []string) {
	for _, o := range log.Openings[len(log.Openings)-500:] {
		if !log.Services[o.Reader] && !slices.Contains(readers, o.Reader) {
			readers = append(readers, o.Reader)
		}
	}
	return readers
}

func reportCPU(b *testing.B, pages int, show func(page int) error) {
	start := processorTime(b)
	for b.Loop() {
		for i := range pages {
			check(b, show(i))
		}
	}
	b.ReportMetric(float64(processorTime(b)-start)/float64(b.N*pages), "cpu-ns/page")
}
