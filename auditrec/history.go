// Package auditrec answers audit commands and recommends further ones.
package auditrec

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// Derived is an access that was worked out from other data, such as FHIR.
type Derived struct {
	schemas.Access
	Terms []Term
}

// A Term tells more about the entry of an access's Indicators that is called
// Name. An audit for its Display or one of its Synonyms finds the access too.
type Term struct {
	Name     string
	Display  string
	Synonyms []string
}

type event struct {
	time    int64
	doctor  string
	names   []string
	matches []string
}

// History holds who read what, and which audits patients asked for.
type History struct {
	stored, derived, commands map[string][]event
	spelling, display         map[string]string
}

// NewHistory returns an empty history.
func NewHistory() *History {
	return &History{map[string][]event{}, map[string][]event{}, map[string][]event{}, map[string]string{}, map[string]string{}}
}

func fold(s string) string {
	return norm.NFC.String(cases.Fold().String(norm.NFC.String(strings.TrimSpace(s))))
}

func foldAll(names []string) []string {
	var out []string
	for _, n := range names {
		out = append(out, strings.Clone(fold(n)))
	}
	slices.Sort(out)
	return slices.Compact(out)
}

func least(m map[string]string, key, value string) {
	if old, ok := m[key]; value != "" && (!ok || value < old) {
		m[strings.Clone(key)] = strings.Clone(value)
	}
}

func compareEvents(a, b event) int {
	return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.doctor, b.doctor), slices.Compare(a.names, b.names))
}

func (h *History) event(a *schemas.Access) event {
	for _, n := range a.Indicators {
		least(h.spelling, fold(n), strings.TrimSpace(n))
	}
	return event{time: a.Time.UnixMilli(), doctor: strings.Clone(a.Doctor), names: foldAll(a.Indicators)}
}

// Add records an access.
func (h *History) Add(a *schemas.Access) {
	h.stored[strings.Clone(a.Patient)] = append(h.stored[a.Patient], h.event(a))
}

// SetDerived replaces all of a patient's derived accesses.
func (h *History) SetDerived(patient string, accesses []Derived) {
	var list []event
	for _, d := range accesses {
		e := h.event(&d.Access)
		for _, t := range d.Terms {
			h.Describe(t.Name, t.Display)
			e.matches = append(e.matches, foldAll(append([]string{t.Display}, t.Synonyms...))...)
		}
		list = append(list, e)
	}
	h.derived[strings.Clone(patient)] = list
}

// Describe gives an indicator a display text.
func (h *History) Describe(indicator, display string) { least(h.display, fold(indicator), display) }

// AddCommand remembers a command for recommendations.
func (h *History) AddCommand(c *schemas.AuditCommand) {
	if len(c.Indicators) > 0 {
		h.commands[strings.Clone(c.Patient)] = append(h.commands[c.Patient], h.event(&schemas.Access{Time: c.Time, Indicators: c.Indicators}))
	}
}

// RemoveCommand undoes one AddCommand.
func (h *History) RemoveCommand(c *schemas.AuditCommand) {
	want := event{time: c.Time.UnixMilli(), names: foldAll(c.Indicators)}
	list := h.commands[c.Patient]
	if i := slices.IndexFunc(list, func(e event) bool { return compareEvents(e, want) == 0 }); i >= 0 {
		h.commands[strings.Clone(c.Patient)] = slices.Delete(list, i, i+1)
	}
}

func (h *History) accesses(patient string) []event {
	all := slices.Concat(h.derived[patient], h.stored[patient])
	slices.SortStableFunc(all, compareEvents)
	return slices.CompactFunc(all, func(a, b event) bool { return compareEvents(a, b) == 0 })
}

func (h *History) patients() []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(h.stored)), maps.Keys(h.derived))
	slices.Sort(all)
	return slices.Compact(all)
}

// Size counts patients and accesses.
func (h *History) Size() (patients, accesses int) {
	for _, p := range h.patients() {
		if n := len(h.accesses(p)); n > 0 {
			patients, accesses = patients+1, accesses+n
		}
	}
	return patients, accesses
}

func bounds(from, to time.Time) (lo, hi int64) {
	lo, hi = math.MinInt64, math.MaxInt64
	if !from.IsZero() {
		lo = from.UnixMilli()
	}
	if !to.IsZero() {
		hi = to.UnixMilli()
	}
	return lo, hi
}

func (h *History) spell(names []string) []string {
	out := []string{}
	for _, n := range names {
		out = append(out, h.spelling[n])
	}
	return out
}

// Audit answers a command.
func (h *History) Audit(_ Params, c *schemas.AuditCommand, _ func(doctor string) bool) *schemas.AuditResult {
	out := &schemas.AuditResult{ID: c.ID, Patient: c.Patient, Accesses: []schemas.AuditedAccess{}}
	lo, hi := bounds(c.From, c.To)
	asked := foldAll(c.Indicators)
	isAsked := func(n string) bool { return slices.Contains(asked, n) }
	for _, e := range h.accesses(c.Patient) {
		if lo <= e.time && e.time <= hi && (len(asked) == 0 || len(e.names) == 0 || slices.ContainsFunc(e.names, isAsked) || slices.ContainsFunc(e.matches, isAsked)) {
			out.Accesses = append(out.Accesses, schemas.AuditedAccess{Time: time.UnixMilli(e.time).UTC(), Doctor: e.doctor, Indicators: h.spell(e.names)})
		}
	}
	return out
}

func (h *History) row(patient string, lo, hi int64) map[string]float64 {
	row, seen := map[string]float64{}, map[[2]string]bool{}
	for _, e := range h.accesses(patient) {
		for _, n := range e.names {
			if k := [2]string{n, e.doctor}; lo <= e.time && e.time <= hi && e.doctor != schemas.DoctorSelf && !seen[k] {
				seen[k] = true
				row[n]++
			}
		}
	}
	return row
}

func round(x float64) float64 { return math.Round(x*1e9) / 1e9 }

func (h *History) start(p Params, r *schemas.RecommendationRequest) (lo, hi int64) {
	lo, hi = bounds(r.From, r.To)
	if r.From.IsZero() {
		own := slices.DeleteFunc(h.accesses(r.Patient), func(e event) bool { return e.time > hi || len(e.names) == 0 || e.doctor == schemas.DoctorSelf })
		for _, e := range slices.Backward(own) {
			if own[len(own)-1].time-e.time < int64(p.WindowDays)*86400000 {
				lo = e.time
			}
		}
	}
	return lo, hi
}

func (h *History) cosines(p Params, patient string, lo, hi int64) (sims, holders map[string]float64) {
	sims, holders = map[string]float64{}, map[string]float64{}
	rows := map[string]map[string]float64{}
	for _, k := range h.patients() {
		rows[k] = h.row(k, lo, hi)
		for n := range rows[k] {
			holders[n]++
		}
	}
	dot := func(a, b map[string]float64) (sum float64) {
		for _, n := range slices.Sorted(maps.Keys(a)) {
			if p.Weights == Inverse {
				sum += a[n] * b[n] / holders[n] / holders[n]
			} else {
				sum += a[n] * b[n]
			}
		}
		return sum
	}
	own := rows[patient]
	for k, row := range rows {
		if d := dot(own, row); k != patient && d > 0 {
			sims[k] = round(d / math.Sqrt(dot(own, own)*dot(row, row)))
		}
	}
	return sims, holders
}

// Similarities returns the patient's cosine with each other patient, where above zero.
func (h *History) Similarities(p Params, r *schemas.RecommendationRequest) map[string]float64 {
	lo, hi := h.start(p, r)
	sims, _ := h.cosines(p, r.Patient, lo, hi)
	return sims
}

// Recommend answers a request.
func (h *History) Recommend(p Params, r *schemas.RecommendationRequest) *schemas.Recommendation {
	out := &schemas.Recommendation{ID: r.ID, Patient: r.Patient, Recommendations: []schemas.Suggestion{}}
	lo, hi := h.start(p, r)
	if lo != math.MinInt64 {
		out.From = new(time.UnixMilli(lo).UTC())
	}
	if hi != math.MaxInt64 {
		out.To = new(time.UnixMilli(hi).UTC())
	}
	own := h.row(r.Patient, lo, hi)
	sims, holders := h.cosines(p, r.Patient, lo, hi)
	taken, covered := map[string]bool{}, map[string]bool{}
	fill := func(basis schemas.Basis, priority map[string]float64) {
		for _, key := range slices.SortedFunc(maps.Keys(priority), func(a, b string) int {
			return cmp.Or(cmp.Compare(round(priority[b]), round(priority[a])), cmp.Compare(a, b))
		}) {
			if !taken[key] && len(taken) < cmp.Or(r.Limit, p.Limit) {
				taken[key] = true
				names := strings.Split(key, "\x00")
				for _, n := range names {
					covered[n] = true
				}
				out.Recommendations = append(out.Recommendations, schemas.Suggestion{Indicators: h.spell(names), Priority: round(priority[key]), Basis: basis})
			}
		}
	}
	within := func(key string, row map[string]float64) (some, all bool) {
		all = true
		for n := range strings.SplitSeq(key, "\x00") {
			some, all = some || row[n] > 0, all && row[n] > 0
		}
		return some, all
	}
	priority, users, total := map[string]float64{}, map[string]int{}, 0.0
	everUsed := map[string]map[string]bool{}
	for _, k := range slices.Sorted(maps.Keys(h.commands)) {
		counts, n := map[string]float64{}, 0.0
		for _, c := range h.commands[k] {
			key := strings.Join(c.names, "\x00")
			if everUsed[key] == nil {
				everUsed[key] = map[string]bool{}
			}
			everUsed[key][k] = true
			if lo <= c.time && c.time <= hi {
				counts[key]++
				n++
			}
		}
		if sims[k] > p.Similarity && n > 0 {
			total += sims[k]
			for key, c := range counts {
				priority[key] += sims[k] * c / n
				users[key]++
			}
		}
	}
	for key := range priority {
		priority[key] /= total
		if some, _ := within(key, own); users[key] < p.MinPatients || !some && !p.KeepUnrelated {
			delete(priority, key)
		}
	}
	fill(schemas.SimilarPatients, priority)
	if p.SimilarOnly {
		return out
	}
	clear(priority)
	for key, used := range everUsed {
		delete(used, r.Patient)
		if _, all := within(key, own); all && len(used) >= p.MinPatients {
			var have, both float64
			for _, k := range h.patients() {
				if _, all := within(key, h.row(k, math.MinInt64, math.MaxInt64)); all {
					have++
					if used[k] {
						both++
					}
				}
			}
			priority[key] = both / have
		}
	}
	fill(schemas.SharedIndicators, priority)
	clear(priority)
	for n := range own {
		if !covered[n] {
			priority[n] = 1 / holders[n]
		}
	}
	fill(schemas.OwnRecord, priority)
	return out
}

// Save emits the stored accesses in parts.
func (h *History) Save(emit func(part []byte) error) error {
	for patient, list := range h.stored {
		var w pack.Writer
		w.Text(patient)
		for _, e := range list {
			w.Int(e.time)
			w.Text(e.doctor)
			w.Texts(h.spell(e.names))
		}
		if err := emit(w); err != nil {
			return err
		}
	}
	return nil
}

// Load reads one part that Save emitted.
func (h *History) Load(part string) error {
	r := pack.NewReader(part)
	for patient := r.Text(); r.More(); {
		h.Add(&schemas.Access{Patient: patient, Time: time.UnixMilli(r.Int()), Doctor: r.Text(), Indicators: r.Texts(nil)})
	}
	return r.Err()
}
