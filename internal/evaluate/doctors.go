package evaluate

import (
	"context"
	"math"
	"slices"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/schemas"
)

// falseAlarms is the share of sound doctors, or proper reads, that may be flagged.
const falseAlarms = 0.01

// maxSoundNamed is the share of sound doctors that a verdict may call unreliable.
const maxSoundNamed = 0.005

// scenarios give one hospital with and without false ratings.
var scenarios = [...]struct {
	name            string
	bought, slander float64
	checks          float64 // experiences a year, as a multiple of the usual
}{
	honest:  {"Honest ratings", 0, 0, 1},
	bought:  {"Every bad doctor buys ratings", 1, 0, 1},
	slander: {"A tenth of sound doctors slandered", 0, 0.1, 1},
	both:    {"Both", 1, 0.1, 1},
	busy:    {"Both, with four times the experiences", 1, 0.1, 4},
}

const (
	honest = iota
	bought
	slander
	both
	busy
)

// doctors asks about a field by every doctor, in each scenario.
type doctors struct {
	judged [len(scenarios)][]judgement
	turned turned
}

// A judgement is what Credence made of one doctor.
type judgement struct {
	simulate.Doctor
	// inWard is a field that names the doctor and their ward, as real ones do,
	// and alone one that names only the doctor.
	inWard, alone schemas.FieldReliability
	experiences   int64
}

func (*doctors) name() string { return "doctors" }

func (x *doctors) observe(ctx context.Context, seed uint64) error {
	for i, s := range scenarios {
		c := simulate.DefaultConfig()
		c.Seed, c.Bought, c.Slander = seed, s.bought, s.slander
		c.Checks *= s.checks
		c.Patients = 5000 // for its 720 doctors
		h, err := simulate.New(c)
		if err != nil {
			return err
		}
		judged, err := judge(ctx, consumers.DefaultModel(), h)
		if err != nil {
			return err
		}
		x.judged[i] = append(x.judged[i], judged...)
		if i == both {
			if err := x.turned.observe(ctx, h, c.End); err != nil {
				return err
			}
		}
	}
	return nil
}

func judge(ctx context.Context, model *consumers.Model, h *simulate.Hospital) ([]judgement, error) {
	var questions []schemas.Event
	for doc := range h.Doctors() {
		questions = append(questions, &schemas.Record{
			ID: doc.ID, Patient: questionID, Practitioner: doc.ID,
			Fields: []schemas.Field{{Name: "in ward", Provider: doc.Provider.ID}, {Name: "alone"}},
		})
	}
	results, err := process(ctx, model, h.Evidence(), slices.Values(questions))
	if err != nil {
		return nil, err
	}
	records, err := answers(results, len(questions), func(r *schemas.Reliability) string { return r.ID })
	if err != nil {
		return nil, err
	}
	experiences := map[string]int64{}
	for _, result := range results {
		if r, ok := result.(*schemas.Reputation); ok {
			experiences[r.ID] = r.Evidence.Experiences[0] + r.Evidence.Experiences[1]
		}
	}
	var judged []judgement
	for doc := range h.Doctors() {
		fields := records[doc.ID].Fields
		judged = append(judged, judgement{doc, fields[0], fields[1], experiences[doc.ID]})
	}
	return judged, nil
}

// A view picks the field by which a doctor is judged, or nil to leave them out.
type view func(*judgement) *schemas.FieldReliability

// onSoundWards is the main view. On a bad ward an alarm is right whoever the
// doctor is, so it shows neither a catch nor a false alarm.
func onSoundWards(j *judgement) *schemas.FieldReliability {
	if j.Provider.Bad {
		return nil
	}
	return &j.inWard
}

func onAllWards(j *judgement) *schemas.FieldReliability { return &j.inWard }
func alone(j *judgement) *schemas.FieldReliability      { return &j.alone }

// detectors leaves out the doctors whose quality changed, who are counted apart.
func detectors(judged []judgement, see view) (score, fused detector) {
	scores, fusedScores := map[bool][]float64{}, map[bool][]float64{}
	for i := range judged {
		if j := &judged[i]; !j.Changed && see(j) != nil {
			scores[j.Bad] = append(scores[j.Bad], *see(j).Score)
			fusedScores[j.Bad] = append(fusedScores[j.Bad], *see(j).FusedScore)
		}
	}
	return newDetector(scores[true], scores[false]), newDetector(fusedScores[true], fusedScores[false])
}

// The four kinds of doctor.
func isSound(j *judgement) bool     { return !j.Bad && !j.Changed }
func isBad(j *judgement) bool       { return j.Bad && !j.Changed }
func hasTurned(j *judgement) bool   { return j.Bad && j.Changed }
func hasReformed(j *judgement) bool { return !j.Bad && j.Changed }

// share is that of some doctors whose own verdict passes a test.
func share(judged []judgement, among func(*judgement) bool, test func(*schemas.FieldReliability) bool) (f fraction) {
	for i := range judged {
		if j := &judged[i]; among(j) {
			f.count(test(&j.alone))
		}
	}
	return f
}

func is(v schemas.Verdict, rated bool) func(*schemas.FieldReliability) bool {
	return func(f *schemas.FieldReliability) bool { return f.Verdict == v && f.Rated == rated }
}

// named is the share of some doctors whom the verdict calls unreliable.
func named(judged []judgement, among func(*judgement) bool) float64 {
	return share(judged, among, is(schemas.Unreliable, true)).share()
}

func (x *doctors) section() Section {
	score, fused := detectors(x.judged[both], onSoundWards)
	caught, fusedCaught := score.caught(falseAlarms), fused.caught(falseAlarms)
	bad, turned, sound := named(x.judged[both], isBad), named(x.judged[both], hasTurned), named(x.judged[both], isSound)
	return Section{
		Title:  "Bad doctors",
		Tables: []Table{x.detection(), x.byExperiences(score.threshold(falseAlarms)), x.verdicts(), x.turned.table(x.judged[both])},
		Targets: []Target{
			{"With ratings bought and slanderous, score catches 90%", Share.format(caught), caught >= 0.9},
			{"That is at least twice what fused_score catches", against(Share, caught, fusedCaught), caught >= 2*fusedCaught},
			{"unreliable names 80% of bad doctors", Share.format(bad), bad >= 0.8},
			{"It names 70% of those who turned bad a year ago", Share.format(turned), turned >= 0.7},
			{"It names at most 0.5% of sound ones", Share.format(sound), sound <= maxSoundNamed},
		},
		plots: []Plot{x.plot()},
	}
}

func against(u Unit, x, y float64) string { return u.format(x) + " against " + u.format(y) }

func (x *doctors) detection() Table {
	t := Table{Title: "Caught at 1% false alarms", Columns: []Column{
		{"Bad", Count}, {"Sound", Count}, {"score", Share}, {"fused_score", Share}, {"AUC score", Index}, {"AUC fused", Index},
	}}
	add := func(label string, judged []judgement, see view) {
		score, fused := detectors(judged, see)
		t.add(label, float64(len(score.bad)), float64(len(score.sound)),
			score.caught(falseAlarms), fused.caught(falseAlarms), score.auc(), fused.auc())
	}
	for i, s := range scenarios {
		add(s.name, x.judged[i], onSoundWards)
	}
	add("Honest, bad wards included", x.judged[honest], onAllWards)
	add("Honest, field names no ward", x.judged[honest], alone)
	return t
}

func (x *doctors) byExperiences(threshold float64) Table {
	t := Table{Title: "Bad doctors with", Columns: []Column{{"Doctors", Count}, {"Caught by score", Share}}}
	for _, band := range []struct {
		name     string
		from, to int64
	}{
		{"under 10 experiences", 0, 10},
		{"10 to 29", 10, 30},
		{"30 or more", 30, math.MaxInt64},
	} {
		var caught fraction
		for _, j := range x.judged[both] {
			if f := onSoundWards(&j); f != nil && isBad(&j) && band.from <= j.experiences && j.experiences < band.to {
				caught.count(*f.Score < threshold)
			}
		}
		t.add(band.name, float64(caught.trials), caught.share())
	}
	return t
}

// verdicts counts the doctors' own verdicts, on all wards.
func (x *doctors) verdicts() Table {
	t := Table{Title: "Verdicts", Columns: []Column{
		{"Doctors", Count}, {"reliable", Share}, {"not rated", Share}, {"uncertain", Share}, {"unreliable", Share},
	}}
	add := func(label string, judged []judgement, among func(*judgement) bool) {
		reliable := share(judged, among, is(schemas.Reliable, true))
		t.add(label, float64(reliable.trials), reliable.share(), share(judged, among, is(schemas.Uncertain, false)).share(),
			share(judged, among, is(schemas.Uncertain, true)).share(), named(judged, among))
	}
	for _, i := range []int{honest, both, busy} {
		name := scenarios[i].name
		add(name+": sound", x.judged[i], isSound)
		if i == both {
			add(name+": slandered", x.judged[i], func(j *judgement) bool { return isSound(j) && j.Slandered })
		}
		add(name+": bad", x.judged[i], isBad)
		add(name+": turned bad", x.judged[i], hasTurned)
		add(name+": reformed", x.judged[i], hasReformed)
	}
	return t
}

// plot draws the ROC curves of the default settings, with false alarms from
// 0.1% to 100% on a log scale.
func (x *doctors) plot() Plot {
	const decades, steps = 3, 90
	f := newFigure("Bad doctors caught", 2, 2, "score", "fused_score (the paper)")
	for i, s := range scenarios[:busy] {
		p := f.panel(i, s.name, Share, "Sound doctors flagged")
		for decade, label := range []string{"0.1%", "1%", "10%", "100%"} {
			p.tick(float64(decade)/decades, label)
		}
		mark := 1 + math.Log10(falseAlarms)/decades
		p.guide(point{mark, 0}, point{mark, 1})

		score, fused := detectors(x.judged[i], onSoundWards)
		for series, d := range []detector{score, fused} {
			var curve []point
			for step := range steps {
				at := float64(step) / steps
				curve = append(curve, point{at, d.caught(math.Pow(10, decades*(at-1)))})
			}
			p.curve(series, append(curve, point{1, 1}))
			p.callout(series, point{mark, d.caught(falseAlarms)})
		}
	}
	return f.plot("doctors.svg")
}
