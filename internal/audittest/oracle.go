// Package audittest has a second, naive implementation of audits and recommendations,
// which shares no code with the real one, for tests to compare with.
package audittest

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

// An Oracle is the model in its plainest form: lists of events, and a scan of
// them for everything. It knows ASCII names only, and gives them in lower case.
type Oracle struct {
	Stored   []schemas.Access
	Derived  map[string][]schemas.Access
	Commands []schemas.AuditCommand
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

// Accesses returns the distinct accesses that are not withdrawn, by time and doctor.
func (o *Oracle) Accesses() []schemas.Access {
	return slices.DeleteFunc(o.distinct(), func(a schemas.Access) bool { return a.Withdrawn })
}

// distinct returns each access once, as withdrawn if any copy of it is.
func (o *Oracle) distinct() []schemas.Access {
	all := slices.Clone(o.Stored)
	for _, derived := range o.Derived {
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
	standing := func(a schemas.Access) int { return slices.Index([]bool{true, false}, a.Withdrawn) }
	slices.SortFunc(all, func(a, b schemas.Access) int { return cmp.Or(compare(a, b), standing(a)-standing(b)) })
	return slices.CompactFunc(all, func(a, b schemas.Access) bool { return compare(a, b) == 0 })
}

var actions = []schemas.Action{schemas.ActionRead, schemas.ActionSearch, schemas.ActionDisclose, schemas.ActionWrite, schemas.ActionDelete}

// Revealed reports whether somebody got to see the data.
func Revealed(a schemas.Access) bool { return !a.Denied && slices.Contains(actions[:3], a.Action) }

// Size counts the patients and the accesses that are not withdrawn.
func (o *Oracle) Size() (patients, accesses int) {
	seen := map[string]bool{}
	for _, a := range o.distinct() {
		seen[a.Patient] = true
	}
	return len(seen), len(o.Accesses())
}

// Audit returns the accesses that a command asks for.
func (o *Oracle) Audit(c *schemas.AuditCommand) []schemas.Access {
	asked := func(name string) bool { return slices.Contains(folded(c.Indicators), name) }
	return slices.DeleteFunc(o.distinct(), func(a schemas.Access) bool {
		touches := len(c.Indicators) == 0 || len(a.Indicators) == 0 || slices.ContainsFunc(a.Indicators, asked)
		return a.Patient != c.Patient || !between(a.Time, c.From, c.To) || !touches
	})
}

// reads returns the accesses that recommendations count.
func (o *Oracle) reads(from, to time.Time) []schemas.Access {
	return slices.DeleteFunc(o.Accesses(), func(a schemas.Access) bool {
		return !Revealed(a) || a.Doctor == schemas.DoctorSelf || len(a.Indicators) == 0 || !between(a.Time, from, to)
	})
}

// From returns the start of a request's window.
func (o *Oracle) From(p auditrec.Params, r *schemas.RecommendationRequest) time.Time {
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

func (o *Oracle) matrix(from, to time.Time) accessed {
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

// holdersOnDays counts the patients by indicator whose reads of it are neither all
// before the whole days of a period, nor all after them.
func (o *Oracle) holdersOnDays(from, to time.Time) map[string]float64 {
	const day = 24 * time.Hour
	if !to.IsZero() {
		to = to.Truncate(day).Add(day - time.Millisecond)
	}
	untilEnd := o.matrix(time.Time{}, to)
	holders := map[string]float64{}
	for patient, row := range o.matrix(from.Truncate(day), time.Time{}) {
		for j := range row {
			if untilEnd[patient][j] > 0 {
				holders[j]++
			}
		}
	}
	return holders
}

// Similarities returns a patient's cosines that are above zero.
func (o *Oracle) Similarities(patient string, weights auditrec.Weights, from, to time.Time) map[string]float64 {
	b, holders := o.matrix(from, to), o.holdersOnDays(from, to)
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
func (o *Oracle) used(from, to time.Time) accessed {
	counts := accessed{}
	for _, c := range o.Commands {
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

func (o *Oracle) similarPatients(p auditrec.Params, patient string, from, to time.Time) map[string]float64 {
	b, used := o.matrix(from, to), o.used(from, to)
	priorities, users, total := map[string]float64{}, map[string]int{}, 0.0
	for k, sim := range o.Similarities(patient, p.Weights, from, to) {
		if round(sim) <= p.Similarity || len(used[k]) == 0 {
			continue
		}
		var commands float64
		for _, n := range used[k] {
			commands += n
		}
		for set, n := range used[k] {
			priorities[set] += sim * n / commands
			users[set]++
		}
		total += sim
	}
	for set := range priorities {
		priorities[set] /= total
		related := slices.ContainsFunc(strings.Split(set, separator), func(j string) bool { return b[patient][j] > 0 })
		if users[set] < p.MinPatients || !related && !p.KeepUnrelated {
			delete(priorities, set)
		}
	}
	return priorities
}

func (o *Oracle) sharedIndicators(p auditrec.Params, patient string, from, to time.Time) map[string]float64 {
	var open time.Time
	inWindow, ever, used := o.matrix(from, to), o.matrix(open, open), o.used(open, open)
	priorities := map[string]float64{}
	for _, sets := range used {
		for set := range sets {
			indicators := strings.Split(set, separator)
			others := slices.DeleteFunc(used.holders(set), func(k string) bool { return k == patient })
			if len(others) >= p.MinPatients && inWindow.has(patient, indicators) {
				rarest := indicators[0]
				for _, j := range indicators {
					if n, least := len(ever.holders(j)), len(ever.holders(rarest)); n < least || n == least && j < rarest {
						rarest = j
					}
				}
				auditors := func(patients []string) float64 {
					return float64(len(slices.DeleteFunc(patients, func(k string) bool { return len(used[k]) == 0 })))
				}
				users := slices.DeleteFunc(ever.holders(indicators...), func(k string) bool { return used[k][set] == 0 })
				if priorities[set] = 0; len(users) > 0 {
					holders := float64(len(ever.holders(rarest))) * auditors(ever.holders(indicators...)) / auditors(ever.holders(rarest))
					priorities[set] = float64(len(users)) / holders
				}
			}
		}
	}
	return priorities
}

// Recommend answers a request.
func (o *Oracle) Recommend(p auditrec.Params, r *schemas.RecommendationRequest) []schemas.Suggestion {
	var list []schemas.Suggestion
	taken := map[string]bool{}
	fill := func(basis schemas.Basis, priorities map[string]float64) {
		for _, set := range slices.SortedFunc(maps.Keys(priorities), func(a, b string) int {
			return cmp.Or(cmp.Compare(round(priorities[b]), round(priorities[a])), cmp.Compare(a, b))
		}) {
			if !taken[set] && len(list) < cmp.Or(r.Limit, p.Limit) {
				indicators := strings.Split(set, separator)
				list = append(list, schemas.Suggestion{Indicators: indicators, Priority: priorities[set], Basis: basis})
				taken[set] = true
			}
		}
	}
	from := o.From(p, r)
	fill(schemas.SimilarPatients, o.similarPatients(p, r.Patient, from, r.To))
	if p.SimilarOnly {
		return list
	}
	shared, best := o.sharedIndicators(p, r.Patient, from, r.To), 0.0
	for _, share := range shared {
		best = max(best, round(share))
	}
	maps.DeleteFunc(shared, func(_ string, share float64) bool { return 4*round(share) < best })
	if fill(schemas.SharedIndicators, shared); len(list) > 0 {
		return list
	}
	b, holders, own := o.matrix(from, r.To), o.holdersOnDays(from, r.To), map[string]float64{}
	for j := range b[r.Patient] {
		own[j] = 1 / holders[j]
	}
	fill(schemas.OwnRecord, own)
	return list
}
