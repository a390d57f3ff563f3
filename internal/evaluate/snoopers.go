package evaluate

import (
	"context"
	"slices"

	"github.com/credence-health/credence/internal/readrules"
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

// snoopers holds the rules for reads, and a baseline, against each hospital's truth.
type snoopers struct {
	trials [len(hospitals)]trials
	// sparse is the log alone, in the hospital of [sparseLog].
	sparse flagging
}

// trials pools what was found in one kind of hospital.
type trials struct {
	byLog, withContext, wroteNothing flagging
	// bare and crowded are the log alone, without and with readers who read everywhere.
	bare, crowded flagging
	weeks         []week
}

// A week counts the people who snooped in it, and the real cases among its top ones.
type week struct{ snoopers, byLog, withContext int }

const topCases = 20

type pairSet = map[ehr.Pair]bool

// A flagging counts the pairs that a method flagged.
type flagging struct {
	proper, all, inLog fraction
	kinds              map[ehr.Snooping]fraction
}

func (f *flagging) mark(l *ehr.Log, pairs, flagged pairSet) {
	if f.kinds == nil {
		f.kinds = map[ehr.Snooping]fraction{}
	}
	for pair := range pairs {
		truth, snooping := l.Snooping[pair]
		if !snooping {
			f.proper.count(flagged[pair])
			continue
		}
		kind := f.kinds[truth]
		kind.count(flagged[pair])
		f.kinds[truth] = kind
		f.all.count(flagged[pair])
		if truth.InLog {
			f.inLog.count(flagged[pair])
		}
	}
}

// scoredPairs returns the pairs of a person and a patient with a read after the warm-up.
func scoredPairs(l *ehr.Log) pairSet {
	pairs := pairSet{}
	for _, o := range l.Openings {
		if !o.Time.Before(l.WarmedUp) && !l.Services[o.Reader] {
			pairs[o.Pair] = true
		}
	}
	return pairs
}

// unusualReads returns the rules' unusual findings after the warm-up.
func unusualReads(l *ehr.Log, withContext bool) []readrules.Finding {
	findings := newHospitalFacts(l, withContext).judge(l.WarmedUp, l.End)
	return slices.DeleteFunc(findings, func(f readrules.Finding) bool { return !f.Unusual })
}

func flaggedByRules(l *ehr.Log, withContext bool) pairSet {
	flagged := pairSet{}
	for _, f := range unusualReads(l, withContext) {
		flagged[ehr.Pair{Reader: f.Reader, Patient: f.Patient}] = true
	}
	return flagged
}

func (*snoopers) name() string { return "snoopers" }

// observe plays one hospital. Of every four seeds that a hospital gets, one also
// tries added readers, two the ranking of cases, and one a sparse log.
func (x *snoopers) observe(ctx context.Context, seed uint64) error {
	i, round := seed%uint64(len(hospitals)), seed/uint64(len(hospitals))%4
	c := ehr.DefaultConfig()
	c.Seed = seed
	hospitals[i].change(&c)
	t := &x.trials[i]
	if err := t.catch(c); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	switch round {
	case 0:
		return t.addReaders(c)
	case 1, 3:
		return t.rank(c)
	}
	l, err := sparseLog(seed)
	if err != nil {
		return err
	}
	x.sparse.mark(l, scoredPairs(l), flaggedByRules(l, false))
	return nil
}

func (t *trials) catch(c ehr.Config) error {
	l, err := ehr.Generate(c)
	if err != nil {
		return err
	}
	pairs := scoredPairs(l)
	t.byLog.mark(l, pairs, flaggedByRules(l, false))
	t.withContext.mark(l, pairs, flaggedByRules(l, true))
	t.wroteNothing.mark(l, pairs, wroteNothing(l))
	return nil
}

// addReaders plays the same care and snooping with no service account, and then with
// six of them and one more person for each ward who reads on all wards.
func (t *trials) addReaders(c ehr.Config) error {
	for added, f := range []*flagging{&t.bare, &t.crowded} {
		c.ServiceAccounts, c.Rovers = 6*added, c.Wards*added
		l, err := ehr.Generate(c)
		if err != nil {
			return err
		}
		f.mark(l, scoredPairs(l), flaggedByRules(l, false))
	}
	return nil
}

// rank makes a worklist of each week's reads, with snooping in one pair of a thousand.
func (t *trials) rank(c ehr.Config) error {
	c.Snooping = 0.001
	l, err := ehr.Generate(c)
	if err != nil {
		return err
	}
	byLog, withContext := unusualReads(l, false), unusualReads(l, true)
	for first := readrules.DayOf(l.WarmedUp); first+7 <= readrules.DayOf(l.End); first += 7 {
		days, snoopers := readrules.Span{From: first, To: first + 6}, map[string]bool{}
		for _, o := range l.Openings {
			if days.Holds(readrules.DayOf(o.Time)) && l.Snooping[o.Pair].Kind != "" {
				snoopers[o.Reader] = true
			}
		}
		t.weeks = append(t.weeks, week{len(snoopers), realAtTop(l, byLog, days), realAtTop(l, withContext, days)})
	}
	return nil
}

// realAtTop counts the cases that hold snooping, among the riskiest of some days.
func realAtTop(l *ehr.Log, findings []readrules.Finding, days readrules.Span) (n int) {
	findings = slices.DeleteFunc(slices.Clone(findings), func(f readrules.Finding) bool { return !days.Holds(readrules.DayOf(f.From)) })
	cases := readrules.Cases(findings, nil)
	for _, c := range cases[:min(len(cases), topCases)] {
		if slices.ContainsFunc(c.Patients, func(p string) bool { return l.Snooping[ehr.Pair{Reader: c.Doctor, Patient: p}].Kind != "" }) {
			n++
		}
	}
	return n
}
