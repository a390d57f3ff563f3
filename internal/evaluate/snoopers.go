package evaluate

import (
	"context"

	"github.com/credence-health/credence/internal/simulate/ehr"
)

// hospitals differ in size, staffing and rates. Seeds take them in turn.
var hospitals = [...]struct {
	name   string
	change func(*ehr.Config)
}{
	{"General", func(c *ehr.Config) { c.Snooping = 0.005 }},
	{"Small", func(c *ehr.Config) { c.Wards, c.Beds, c.Clinics, c.BedsPerNurse, c.Snooping = 4, 12, 2, 4, 0.02 }},
	{"Large", func(c *ehr.Config) { c.Wards, c.Beds, c.Clinics, c.Snooping = 16, 24, 10, 0.003 }},
	{"Unsettled", func(c *ehr.Config) {
		c.Floats, c.Transfers, c.BedsPerNurse, c.EncounterHoles, c.Snooping = 0.3, 0.4, 8, 0.3, 0.01
	}},
	{"Few notes", func(c *ehr.Config) { c.DoctorsWrite, c.OthersWrite, c.Snooping = 0.5, 0, 0.005 }},
}

// A method returns the pairs that it flags after the warm-up.
type method struct {
	name string
	flag func(*ehr.Log) map[ehr.Pair]bool
}

var readMethods = [...]method{{"Audits", flaggedByAudits}, {"Wrote nothing", wroteNothing}}

// snoopers holds each method's flags against the truth of each hospital.
type snoopers struct {
	flagged [len(hospitals)][len(readMethods)]flagging
}

// A flagging counts the pairs that a method flagged.
type flagging struct {
	proper, all, inLog fraction
}

func (f *flagging) mark(l *ehr.Log, flagged map[ehr.Pair]bool) {
	for pair := range scoredPairs(l) {
		truth, snooping := l.Snooping[pair]
		if !snooping {
			f.proper.count(flagged[pair])
			continue
		}
		f.all.count(flagged[pair])
		if truth.InLog {
			f.inLog.count(flagged[pair])
		}
	}
}

// scoredPairs returns the pairs of a person and a patient with a read after the warm-up.
func scoredPairs(l *ehr.Log) map[ehr.Pair]bool {
	pairs := map[ehr.Pair]bool{}
	for _, o := range l.Openings {
		if !o.Time.Before(l.WarmedUp) && !l.Services[o.Reader] {
			pairs[o.Pair] = true
		}
	}
	return pairs
}

func (*snoopers) name() string { return "snoopers" }

func (x *snoopers) observe(ctx context.Context, seed uint64) error {
	i := seed % uint64(len(hospitals))
	c := ehr.DefaultConfig()
	c.Seed = seed
	hospitals[i].change(&c)
	l, err := ehr.Generate(c)
	if err != nil {
		return err
	}
	for m, method := range readMethods {
		x.flagged[i][m].mark(l, method.flag(l))
	}
	return ctx.Err()
}

func (x *snoopers) section() Section {
	t := Table{Title: "Flagged", Columns: []Column{{"Snooping that a log can show", Share}, {"All snooping", Share}, {"Proper pairs", Share}}}
	for m, method := range readMethods {
		for i, h := range hospitals {
			if f := x.flagged[i][m]; f.proper.trials > 0 {
				t.add(method.name+": "+h.name, f.inLog.share(), f.all.share(), f.proper.share())
			}
		}
	}
	return Section{Title: "Snoopers", Tables: []Table{t}}
}
