package evaluate

import (
	"fmt"
	"slices"

	"github.com/credence-health/credence/internal/simulate/ehr"
)

// A worst is the worst of some figures, and what it belongs to.
type worst struct {
	value float64
	of    string
}

// worstRow returns the lowest or the highest figure of a column.
func worstRow(rows []Row, column int, lowest bool) worst {
	w := worst{rows[0].Values[column], rows[0].Label}
	for _, r := range rows {
		if x := r.Values[column]; lowest && x < w.value || !lowest && x > w.value {
			w = worst{x, r.Label}
		}
	}
	return w
}

func (w worst) measured(u Unit) string { return fmt.Sprintf("%s (%s)", u.format(w.value), w.of) }

func atLeast(claim string, t Table, column int, least float64) Target {
	w := worstRow(t.Rows, column, true)
	return Target{claim, w.measured(t.Columns[column].Unit), w.value >= least}
}

func atMost(claim string, t Table, column int, most float64) Target {
	w := worstRow(t.Rows, column, false)
	return Target{claim, w.measured(t.Columns[column].Unit), w.value <= most}
}

// byHospital makes a table with a row for each hospital for which row returns figures.
func (x *snoopers) byHospital(title string, columns []Column, row func(*trials) []float64) Table {
	t := Table{Title: title, Columns: columns}
	for i, h := range hospitals {
		if trials := &x.trials[i]; trials.byLog.proper.trials > 0 {
			if values := row(trials); values != nil {
				t.add(h.name, values...)
			}
		}
	}
	return t
}

func logColumns() []Column {
	return []Column{{"Snooping pairs it can show", Count}, {"Caught", Share}, {"Proper pairs", Count}, {"Flagged", Share}}
}

func (f *flagging) logRow() []float64 {
	return []float64{float64(f.inLog.trials), f.inLog.share(), float64(f.proper.trials), f.proper.share()}
}

func (x *snoopers) section() Section {
	byLog := x.byHospital("From the log alone", logColumns(), func(t *trials) []float64 { return t.byLog.logRow() })
	withContext := x.byHospital("With context", []Column{
		{"All snooping pairs", Count}, {"Caught", Share}, {"Caught by the log alone", Share}, {"Proper pairs flagged", Share},
	}, func(t *trials) []float64 {
		f := &t.withContext
		return []float64{float64(f.all.trials), f.all.share(), t.byLog.all.share(), f.proper.share()}
	})
	baselines := x.byHospital("A baseline, from the log alone", []Column{
		{`"Wrote nothing" catches`, Share}, {"and flags", Share},
	}, func(t *trials) []float64 {
		return []float64{t.wroteNothing.inLog.share(), t.wroteNothing.proper.share()}
	})
	kinds, added, ranked := x.kinds(), x.addedReaders(), x.ranking()

	s := Section{Title: "Snoopers", Tables: []Table{byLog, withContext, kinds, baselines}, Targets: []Target{
		atLeast("The log alone catches 90% of what it can show", byLog, 1, 0.9),
		atLeast("It catches 80% of each kind", kinds, 1, 0.8),
		atMost("It flags at most 0.3% of proper pairs", byLog, 3, 0.003),
		atLeast("Context catches 95% of all snooping", withContext, 1, 0.95),
		atMost("It flags at most 0.2% of proper pairs", withContext, 3, 0.002),
	}}
	if len(added.Rows) > 0 {
		s.Tables = append(s.Tables, added)
		s.Targets = append(s.Targets, atMost("Added readers cost under 2 points of the catch", added, 2, 0.02))
	}
	if len(ranked.Rows) > 0 {
		s.Tables = append(s.Tables, ranked)
		s.Targets = append(s.Targets, atLeast("10 of a week's top 20 cases are real, from the log alone", ranked, 1, topCases/2))
	}
	if x.sparse.proper.trials > 0 {
		sparse := Table{Title: "Another simulator", Columns: logColumns()}
		sparse.add("Doctors only", x.sparse.logRow()...)
		s.Tables = append(s.Tables, sparse)
	}
	return s
}

// kinds gives the catch of each kind over all hospitals, and in its worst one.
func (x *snoopers) kinds() Table {
	t := Table{Title: "Caught, by kind", Columns: []Column{
		{"Log alone, of what it can show", Share}, {"Worst hospital", Share}, {"With context, of all", Share}, {"Worst hospital", Share},
	}}
	for _, kind := range ehr.Kinds() {
		shown, hidden := ehr.Snooping{Kind: kind, InLog: true}, ehr.Snooping{Kind: kind}
		var byLog, withContext []fraction
		for i := range x.trials {
			trials := &x.trials[i]
			byLog = append(byLog, trials.byLog.kinds[shown])
			withContext = append(withContext, trials.withContext.kinds[shown].plus(trials.withContext.kinds[hidden]))
		}
		t.add(string(kind), slices.Concat(pooledAndLowest(byLog), pooledAndLowest(withContext))...)
	}
	return t
}

func pooledAndLowest(fractions []fraction) []float64 {
	pooled, lowest := fraction{}, 1.0
	for _, f := range fractions {
		if pooled = pooled.plus(f); f.trials > 0 {
			lowest = min(lowest, f.share())
		}
	}
	return []float64{pooled.share(), min(lowest, pooled.share())}
}

func (x *snoopers) addedReaders() Table {
	columns := []Column{{"Caught without", Share}, {"Caught with", Share}, {"Lost", Share}}
	return x.byHospital("Added readers", columns, func(t *trials) []float64 {
		if t.bare.proper.trials == 0 {
			return nil
		}
		without, with := t.bare.inLog.share(), t.crowded.inLog.share()
		return []float64{without, with, without - with}
	})
}

func (x *snoopers) ranking() Table {
	columns := []Column{{"People who snooped", Mean}, {"Real, log alone", Mean}, {"Real, with context", Mean}}
	return x.byHospital("A mean week's top 20 cases", columns, func(t *trials) []float64 {
		if len(t.weeks) == 0 {
			return nil
		}
		var sum week
		for _, w := range t.weeks {
			sum = week{sum.snoopers + w.snoopers, sum.byLog + w.byLog, sum.withContext + w.withContext}
		}
		n := float64(len(t.weeks))
		return []float64{float64(sum.snoopers) / n, float64(sum.byLog) / n, float64(sum.withContext) / n}
	})
}
