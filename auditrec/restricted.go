package auditrec

import (
	"slices"

	"github.com/credence-health/credence/schemas"
)

// Restrictions say which of one patient's indicators a proxy must not learn of.
type Restrictions struct {
	restricted, open map[string]bool // by folded name
	incomplete       bool
}

// NewRestrictions returns some that know of no field. Incomplete says that the patient may have had
// restricted fields which are now forgotten. Then all is hidden but what an open field vouches for.
func NewRestrictions(incomplete bool) *Restrictions {
	return &Restrictions{map[string]bool{}, map[string]bool{}, incomplete}
}

// AddField takes a field of a record, which is known by its name and by its display text.
func (r *Restrictions) AddField(f schemas.Field) {
	names := r.open
	if f.Restricted {
		names = r.restricted
	}
	if names[fold(f.Name)] = true; f.Display != "" {
		names[fold(f.Display)] = true
	}
}

// Hides reports whether an indicator with some name is hidden.
func (r *Restrictions) Hides(name string) bool {
	return r.restricted[fold(name)] || r.incomplete && !r.open[fold(name)]
}

func (r *Restrictions) hides(j *Indicator) bool {
	among := func(names map[string]bool) bool { return names[j.Name] || j.describedAs(names) }
	return among(r.restricted) || r.incomplete && !among(r.open)
}

// Filter returns a log as if what is restricted had never happened. A restricted access
// goes, and adds its indicators to the restrictions. The others lose the hidden
// indicators, and go too if they had no other.
func (r *Restrictions) Filter(log Log) Log {
	var all []Entry
	first := 0 // of the forms of the access at hand
	for e := range log {
		if !e.Repeat {
			first = len(all)
		}
		all = append(all, *e)
		all[first].Restricted = all[first].Restricted || e.Restricted
	}
	for i := range all {
		if e := &all[i]; e.Restricted || e.Repeat && all[i-1].Restricted {
			e.Restricted = true
			for _, j := range e.Indicators {
				r.AddField(schemas.Field{Name: j.Name, Display: j.display(), Restricted: true})
			}
		}
	}
	// An access that is described by a hidden name hides its indicator in the other accesses too.
	for i := range all {
		for _, j := range all[i].Indicators {
			if r.hides(j) {
				r.restricted[j.Name] = true
			}
		}
	}
	kept := all[:0]
	for _, e := range all {
		named := len(e.Indicators) > 0
		e.Indicators = slices.DeleteFunc(slices.Clone(e.Indicators), r.hides)
		if !e.Restricted && (!named || len(e.Indicators) > 0) {
			kept = append(kept, e)
		}
	}
	return LogOf(kept)
}
