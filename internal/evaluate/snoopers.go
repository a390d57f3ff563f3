package evaluate

import (
	"context"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// snoopers audits the whole record of every patient of the default hospital.
type snoopers struct{ credence, wroteNothing flagging }

// A flagging is how one rule did. A snooper is caught if any of their reads of
// the patient is flagged.
type flagging struct {
	caught, elsewhere, sameWard fraction // snoopers
	improper, proper            fraction // reads
}

func (f *flagging) judge(p *simulate.Patient, accesses []schemas.AuditedAccess, flagged func(*schemas.AuditedAccess) bool) {
	caught := false
	for i := range accesses {
		if a := &accesses[i]; a.Doctor == p.Snooper {
			f.improper.count(flagged(a))
			caught = caught || flagged(a)
		} else {
			f.proper.count(flagged(a))
		}
	}
	switch {
	case p.Snooper == "":
		return
	case p.SameWard:
		f.sameWard.count(caught)
	default:
		f.elsewhere.count(caught)
	}
	f.caught.count(caught)
}

// precision is the share of flagged reads that were snooping.
func (f *flagging) precision() float64 {
	return fraction{f.improper.hits, f.improper.hits + f.proper.hits}.share()
}

func (*snoopers) name() string { return "snoopers" }

func (x *snoopers) observe(ctx context.Context, seed uint64) error {
	patients, err := defaultPatients(seed)
	if err != nil {
		return err
	}
	results, err := process(ctx, consumers.DefaultModel(), charts(patients, func(p *simulate.Patient) schemas.Event {
		return &schemas.AuditCommand{ID: questionID, Time: simulate.DefaultConfig().End, Patient: p.ID}
	}))
	if err != nil {
		return err
	}
	audits, err := answers(results, len(patients), func(r *schemas.AuditResult) string { return ours(r.ID, r.Patient) })
	if err != nil {
		return err
	}
	for _, p := range patients {
		wrote := map[string]bool{}
		for _, e := range p.Events {
			if r, ok := e.(*schemas.Record); ok {
				wrote[r.Practitioner] = true
			}
		}
		accesses := audits[p.ID].Accesses
		x.credence.judge(p, accesses, func(a *schemas.AuditedAccess) bool { return a.Unusual != nil && *a.Unusual })
		x.wroteNothing.judge(p, accesses, func(a *schemas.AuditedAccess) bool { return !wrote[a.Doctor] })
	}
	return nil
}

func (x *snoopers) section() Section {
	c, bare := &x.credence, &x.wroteNothing
	rules := []Column{{"Credence", Share}, {"Wrote nothing in the record", Share}}
	flagged := Table{Title: "Flagged", Columns: append([]Column{{"Of", Count}}, rules...)}
	plotted := Table{Columns: rules}
	add := func(label string, f, g fraction) {
		flagged.add(label, float64(f.trials), f.share(), g.share())
		plotted.add(label, f.share(), g.share())
	}
	add("All snoopers", c.caught, bare.caught)
	add("Snoopers from other wards", c.elsewhere, bare.elsewhere)
	add("Snoopers from the same ward", c.sameWard, bare.sameWard)
	add("Proper reads", c.proper, bare.proper)

	worth := Table{Title: "Flagged reads", Columns: rules}
	worth.add("Share that were snooping", c.precision(), bare.precision())
	return Section{
		Title:  "Snoopers",
		Tables: []Table{flagged, worth},
		Targets: []Target{
			{"At least 80% of snoopers are caught", Share.format(c.caught.share()), c.caught.share() >= 0.8},
			{"At most 1% of proper reads are flagged", Share.format(c.proper.share()), c.proper.share() <= falseAlarms},
		},
		plots: []Plot{barPlot("snoopers.svg", "Flagged as unusual", plotted)},
	}
}
