package auditrec

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// fold returns what equal indicator names have in common. Folding can undo
// the composition, so that is done on both sides of it.
func fold(name string) string {
	return norm.NFC.String(cases.Fold().String(norm.NFC.String(strings.TrimSpace(name))))
}

// least picks one of two texts that say the same, whichever came first. An
// empty text says nothing.
func least(a, b string) string {
	if a == "" || b != "" && b < a {
		return b
	}
	return a
}

// keepLeast is least for a text that the caller may go on to overwrite.
func keepLeast(kept *string, text string) {
	if least(*kept, text) != *kept {
		*kept = strings.Clone(text)
	}
}

// A vocabulary numbers indicators. Since those numbers depend on arrival order,
// nothing that shows in a result may be ordered by them.
type vocabulary struct {
	folded     pack.Table // by indicator
	indicators []indicator
	written    pack.Table // by spelling; spares folding a name twice
	spellings  []spelling
	displayed  map[string]map[uint32]bool // by folded display text: its indicators
}

type indicator struct {
	stored    string   // the least spelling in a stored access
	spellings []uint32 // all that were ever seen
	display   string
}

type spelling struct {
	indicator uint32
	stored    bool
	// holds counts the uses that can be taken back, in commands and derived
	// accesses. A spelling that nothing uses any more is not shown.
	holds int32
}

// number returns the indicator that has this folded name.
func (v *vocabulary) number(folded string) uint32 {
	j, added := v.folded.Add(folded)
	if added {
		v.indicators = append(v.indicators, indicator{})
	}
	return j
}

func (v *vocabulary) spelling(name string) *spelling {
	n, added := v.written.Add(name)
	if added {
		j := v.number(fold(name))
		v.spellings = append(v.spellings, spelling{indicator: j})
		v.indicators[j].spellings = append(v.indicators[j].spellings, n)
	}
	return &v.spellings[n]
}

// store returns the indicator that a stored access names.
func (v *vocabulary) store(name string) uint32 {
	s := v.spelling(name)
	if !s.stored {
		s.stored = true
		keepLeast(&v.indicators[s.indicator].stored, strings.TrimSpace(name))
	}
	return s.indicator
}

// appendSet makes set the distinct indicators of names, in ascending order.
func appendSet(set []uint32, names []string, number func(name string) uint32) []uint32 {
	for _, name := range names {
		set = append(set, number(name))
	}
	slices.Sort(set)
	return slices.Compact(set)
}

// find returns the indicator of a name that may be held nowhere else.
func (v *vocabulary) find(name string) uint32 { return v.spelling(name).indicator }

// hold adds n to the uses of each name that can be taken back.
func (v *vocabulary) hold(names []string, n int32) {
	for _, name := range names {
		v.spelling(name).holds += n
	}
}

func (v *vocabulary) describe(name, text string) {
	j := v.find(name)
	if text = strings.TrimSpace(text); text == "" || text == v.indicators[j].display {
		return
	}
	keepLeast(&v.indicators[j].display, text)
	folded := fold(text)
	if v.displayed[folded] == nil {
		v.displayed[strings.Clone(folded)] = make(map[uint32]bool)
	}
	v.displayed[folded][j] = true
}

// compare orders indicators by name.
func (v *vocabulary) compare(a, b uint32) int { return cmp.Compare(v.folded.At(a), v.folded.At(b)) }

// name returns the spelling that results show.
func (v *vocabulary) name(j uint32) string {
	name := v.indicators[j].stored
	if name != "" {
		return name
	}
	for _, n := range v.indicators[j].spellings {
		if v.spellings[n].holds > 0 {
			name = least(name, strings.TrimSpace(v.written.At(n)))
		}
	}
	return name
}

// show returns the names of indicators and their display texts. The texts in
// own come before the ones that were described.
func (v *vocabulary) show(indicators []uint32, own map[uint32]string) (names []string, displays map[string]string) {
	names = make([]string, len(indicators))
	for i, j := range indicators {
		names[i] = v.name(j)
		if text := cmp.Or(own[j], v.indicators[j].display); text != "" {
			if displays == nil {
				displays = make(map[string]string)
			}
			displays[names[i]] = text
		}
	}
	return names, displays
}

// The numbers of the two doctors who are no one person.
const (
	self uint32 = iota
	unknown
)

// A roster numbers doctors and knows their names.
type roster struct {
	ids   pack.Table
	names []string
}

func newRoster() roster {
	var r roster
	r.number(schemas.DoctorSelf, "")
	r.number(schemas.DoctorUnknown, "")
	return r
}

// number returns a doctor's number and notes the name. It keeps none for self
// and unknown, where one patient's name would show in another's audit.
func (r *roster) number(id, name string) uint32 {
	d, added := r.ids.Add(id)
	if added {
		r.names = append(r.names, "")
	}
	if name != "" && d > unknown {
		keepLeast(&r.names[d], name)
	}
	return d
}
