package auditrec

import (
	"slices"

	"github.com/credence-health/credence/schemas"
)

// Restrictions are the indicators of one patient that a proxy must not learn of, by folded name.
type Restrictions map[string]bool

// AddField hides a restricted field of a record, by its name and by its display text.
func (r Restrictions) AddField(f schemas.Field) {
	if r[fold(f.Name)] = true; f.Display != "" {
		r[fold(f.Display)] = true
	}
}

// Hides reports whether an indicator with some name is hidden.
func (r Restrictions) Hides(name string) bool { return r[fold(name)] }

func (r Restrictions) hides(j *Indicator) bool { return r[j.Name] || j.describedAs(r) }

// Filter returns a log as if what is restricted had never happened. A restricted access
// goes, and adds its indicators to the restrictions. The others lose the hidden
// indicators, and go too if they had no other.
func (r Restrictions) Filter(log Log) Log {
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
				r.AddField(schemas.Field{Name: j.Name, Display: j.display()})
			}
		}
	}
	// An access that is described by a hidden name hides its indicator in the other accesses too.
	for i := range all {
		for _, j := range all[i].Indicators {
			if r.hides(j) {
				r[j.Name] = true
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
