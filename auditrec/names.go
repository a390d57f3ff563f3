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

// A vocabulary numbers indicators. Since those numbers depend on arrival order,
// nothing that shows in a result may be ordered by them.
type vocabulary struct {
	folded    pack.Table // by indicator
	spelledAs [][]uint32 // by indicator: its spellings
	written   pack.Table // by spelling; spares folding a name twice
	spellings []spelling
}

type spelling struct {
	indicator uint32
	plain     bool  // it is the folded name
	auditors  int32 // the patients who have a command that spells it so
}

// number returns the indicator that has this folded name.
func (v *vocabulary) number(folded string) uint32 {
	j, added := v.folded.Add(folded)
	if added {
		v.spelledAs = append(v.spelledAs, nil)
	}
	return j
}

// spelling returns the number of a name as it is written.
func (v *vocabulary) spelling(name string) uint32 {
	n, added := v.written.Add(name)
	if added {
		folded := fold(name)
		j := v.number(folded)
		v.spellings = append(v.spellings, spelling{indicator: j, plain: name == folded})
		v.spelledAs[j] = append(v.spelledAs[j], n)
	}
	return n
}

// appendSet makes set the distinct indicators of names, in ascending order.
func appendSet(set []uint32, names []string, number func(name string) uint32) []uint32 {
	for _, name := range names {
		set = append(set, number(name))
	}
	slices.Sort(set)
	return slices.Compact(set)
}

// find returns the indicator of a name, which may be new.
func (v *vocabulary) find(name string) uint32 { return v.spellings[v.spelling(name)].indicator }

// lookUp is find, but adds nothing.
func (v *vocabulary) lookUp(name string) (j uint32, known bool) {
	if n, written := v.written.Find(name); written {
		return v.spellings[n].indicator, true
	}
	return v.folded.Find(fold(name))
}

// compare orders indicators by name.
func (v *vocabulary) compare(a, b uint32) int { return cmp.Compare(v.folded.At(a), v.folded.At(b)) }

// The numbers of the two doctors who are no one person.
const (
	self uint32 = iota
	unknown
)

// A roster numbers doctors, and the names that accesses give them.
type roster struct {
	ids   pack.Table
	names pack.Table     // a doctor's number, then a name
	last  []numberedName // by doctor; spares a look-up, since most have one name
}

type numberedName struct {
	name   string
	number uint32
}

func newRoster() roster {
	var r roster
	r.number(schemas.DoctorSelf)
	r.number(schemas.DoctorUnknown)
	return r
}

func (r *roster) number(id string) uint32 {
	d, _ := r.ids.Add(id)
	return d
}

func (r *roster) nameNumber(doctor uint32, name string) uint32 {
	last := grow(&r.last, doctor)
	if last.name != name {
		var key pack.Writer
		key.Uint(uint64(doctor))
		key.Text(name)
		last.number, _ = r.names.AddBytes(key)
		_, last.name = r.name(last.number)
	}
	return last.number
}

func (r *roster) name(n uint32) (doctor uint32, name string) {
	key := pack.NewReader(r.names.At(n))
	return uint32(key.Uint()), key.Text()
}
