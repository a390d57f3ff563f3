package auditrec_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

// An oracle is the model in its plainest form: lists of events, and a scan of
// them for everything. It knows ASCII names only, and gives them in lower case.
type oracle struct {
	stored   []schemas.Access
	derived  map[string][]schemas.Access
	commands []schemas.AuditCommand
}

func folded(names []string) []string {
	out := []string{}
	for _, name := range names {
		out = append(out, strings.ToLower(strings.TrimSpace(name)))
	}
	slices.Sort(out)
	return slices.Compact(out)
}

func round(x float64) float64 { return math.Round(x*1e9) / 1e9 }

func between(t, from, to time.Time) bool {
	return (from.IsZero() || !t.Before(from)) && (to.IsZero() || !t.After(to))
}

// accesses returns the distinct accesses that are not withdrawn, by time and doctor.
func (o *oracle) accesses() []schemas.Access {
	return slices.DeleteFunc(o.distinct(), func(a schemas.Access) bool { return a.Withdrawn })
}

// distinct takes the stored accesses in the order of publication. Of an access
// and its withdrawal, the one that first appears later wins.
func (o *oracle) distinct() []schemas.Access {
	all := slices.Clone(o.stored)
	for _, derived := range o.derived {
		all = append(all, derived...)
	}
	for i := range all {
		a := &all[i]
		a.Time, a.Indicators, a.Action = a.Time.Truncate(time.Millisecond), folded(a.Indicators), cmp.Or(a.Action, schemas.ActionRead)
	}
	kind := func(a schemas.Access) int {
		if a.Denied {
			return slices.Index(actions, a.Action) + len(actions)
		}
		return slices.Index(actions, a.Action)
	}
	compare := func(a, b schemas.Access) int {
		if order := a.Time.Compare(b.Time); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Doctor, b.Doctor),
			slices.Compare(a.Indicators, b.Indicators), cmp.Compare(a.Patient, b.Patient), cmp.Compare(kind(a), kind(b)))
	}
	slices.SortStableFunc(all, compare)
	for i := len(all) - 1; i > 0; i-- {
		first := i
		for first > 0 && compare(all[first-1], all[i]) == 0 {
			first--
		}
		if slices.ContainsFunc(all[first:i+1], func(a schemas.Access) bool { return a.Withdrawn != all[first].Withdrawn }) {
			all[first].Withdrawn = !all[first].Withdrawn
		}
		i = first
	}
	return slices.CompactFunc(all, func(a, b schemas.Access) bool { return compare(a, b) == 0 })
}

var actions = []schemas.Action{schemas.ActionRead, schemas.ActionSearch, schemas.ActionDisclose, schemas.ActionWrite, schemas.ActionDelete}

func revealed(a schemas.Access) bool { return !a.Denied && slices.Contains(actions[:3], a.Action) }

func (o *oracle) size() (patients, accesses int) {
	seen := map[string]bool{}
	for _, a := range o.distinct() {
		seen[a.Patient] = true
	}
	return len(seen), len(o.accesses())
}

func (o *oracle) audit(c *schemas.AuditCommand) []schemas.Access {
	asked := func(name string) bool { return slices.Contains(folded(c.Indicators), name) }
	return slices.DeleteFunc(o.distinct(), func(a schemas.Access) bool {
		touches := len(c.Indicators) == 0 || len(a.Indicators) == 0 || slices.ContainsFunc(a.Indicators, asked)
		return a.Patient != c.Patient || !between(a.Time, c.From, c.To) || !touches
	})
}

// reads returns the accesses that recommendations count.
func (o *oracle) reads(from, to time.Time) []schemas.Access {
	return slices.DeleteFunc(o.accesses(), func(a schemas.Access) bool {
		return !revealed(a) || a.Doctor == schemas.DoctorSelf || len(a.Indicators) == 0 || !between(a.Time, from, to)
	})
}

func (o *oracle) from(p auditrec.Params, r *schemas.RecommendationRequest) time.Time {
	own := slices.DeleteFunc(o.reads(time.Time{}, r.To), func(a schemas.Access) bool { return a.Patient != r.Patient })
	for _, a := range own {
		if r.From.IsZero() && own[len(own)-1].Time.Sub(a.Time).Hours() < 24*float64(p.WindowDays) {
			return a.Time
		}
	}
	return r.From
}

// An accessed is the matrix B, by patient and indicator.
type accessed map[string]map[string]float64

func (o *oracle) matrix(from, to time.Time) accessed {
	b, seen := accessed{}, map[[3]string]bool{}
	for _, a := range o.reads(from, to) {
		if b[a.Patient] == nil {
			b[a.Patient] = map[string]float64{}
		}
		for _, j := range a.Indicators {
			if key := [3]string{a.Patient, j, a.Doctor}; !seen[key] {
				seen[key] = true
				b[a.Patient][j]++
			}
		}
	}
	return b
}

// holders returns the patients who have all the indicators.
func (b accessed) holders(indicators ...string) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(b)), func(k string) bool { return !b.has(k, indicators) })
}

func (b accessed) has(patient string, indicators []string) bool {
	return !slices.ContainsFunc(indicators, func(j string) bool { return b[patient][j] == 0 })
}

func (b accessed) similarities(patient string, weights auditrec.Weights) map[string]float64 {
	holders := map[string]float64{}
	for k := range b {
		for j := range b[k] {
			holders[j]++
		}
	}
	dot := func(i, k string) (sum float64) {
		for j := range b[i] {
			w := 1.0
			if weights == auditrec.Inverse {
				w /= holders[j]
			}
			sum += b[i][j] * w * b[k][j] * w
		}
		return sum
	}
	sims := map[string]float64{}
	for k := range b {
		if k != patient && dot(patient, k) > 0 {
			sims[k] = dot(patient, k) / math.Sqrt(dot(patient, patient)) / math.Sqrt(dot(k, k))
		}
	}
	return sims
}

// used counts the commands in a period by patient and by their joined names.
func (o *oracle) used(from, to time.Time) accessed {
	counts := accessed{}
	for _, c := range o.commands {
		if len(c.Indicators) > 0 && between(c.Time, from, to) {
			if counts[c.Patient] == nil {
				counts[c.Patient] = map[string]float64{}
			}
			counts[c.Patient][strings.Join(folded(c.Indicators), separator)]++
		}
	}
	return counts
}

const separator = "\x00" // joined names then sort as their lists do

func (o *oracle) similarPatients(p auditrec.Params, patient string, from, to time.Time) map[string]float64 {
	b, used := o.matrix(from, to), o.used(from, to)
	priorities, users, total := map[string]float64{}, map[string]int{}, 0.0
	for k, sim := range b.similarities(patient, p.Weights) {
		if round(sim) <= p.Similarity || len(used[k]) == 0 {
			continue
		}
		var commands float64
		for _, n := range used[k] {
			commands += n
		}
		for topic, n := range used[k] {
			priorities[topic] += sim * n / commands
			users[topic]++
		}
		total += sim
	}
	for topic := range priorities {
		priorities[topic] /= total
		related := slices.ContainsFunc(strings.Split(topic, separator), func(j string) bool { return b[patient][j] > 0 })
		if users[topic] < p.MinPatients || !related && !p.KeepUnrelated {
			delete(priorities, topic)
		}
	}
	return priorities
}

func (o *oracle) sharedIndicators(p auditrec.Params, patient string, from, to time.Time) map[string]float64 {
	var open time.Time
	inWindow, ever, used := o.matrix(from, to), o.matrix(open, open), o.used(open, open)
	priorities := map[string]float64{}
	for _, topics := range used {
		for topic := range topics {
			indicators := strings.Split(topic, separator)
			others := slices.DeleteFunc(used.holders(topic), func(k string) bool { return k == patient })
			if len(others) >= p.MinPatients && inWindow.has(patient, indicators) {
				holders := ever.holders(indicators...)
				users := slices.DeleteFunc(slices.Clone(holders), func(k string) bool { return used[k][topic] == 0 })
				priorities[topic] = float64(len(users)) / float64(len(holders))
			}
		}
	}
	return priorities
}

func (o *oracle) recommend(p auditrec.Params, r *schemas.RecommendationRequest) []schemas.Suggestion {
	var list []schemas.Suggestion
	taken, covered := map[string]bool{}, map[string]bool{}
	fill := func(basis schemas.Basis, priorities map[string]float64) {
		for _, topic := range slices.SortedFunc(maps.Keys(priorities), func(a, b string) int {
			return cmp.Or(cmp.Compare(round(priorities[b]), round(priorities[a])), cmp.Compare(a, b))
		}) {
			if !taken[topic] && len(list) < cmp.Or(r.Limit, p.Limit) {
				indicators := strings.Split(topic, separator)
				list = append(list, schemas.Suggestion{Indicators: indicators, Priority: priorities[topic], Basis: basis})
				taken[topic] = true
				for _, j := range indicators {
					covered[j] = true
				}
			}
		}
	}
	from := o.from(p, r)
	fill(schemas.SimilarPatients, o.similarPatients(p, r.Patient, from, r.To))
	if p.SimilarOnly {
		return list
	}
	fill(schemas.SharedIndicators, o.sharedIndicators(p, r.Patient, from, r.To))
	b, own := o.matrix(from, r.To), map[string]float64{}
	for j := range b[r.Patient] {
		if !covered[j] {
			own[j] = 1 / float64(len(b.holders(j)))
		}
	}
	fill(schemas.OwnRecord, own)
	return list
}
