package auditrec

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unique"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// An Index is what recommendations need to know across patients. Its size follows
// the patients who audit, since only they can add to another's recommendations.
// Of all others it has counts alone.
//
// It numbers things as they arrive, so nothing that shows in a result may be ordered
// by those numbers. The zero value is empty. It is not safe for concurrent use, not
// even by questions alone: they share scratch space.
type Index struct {
	names      pack.Table // folded
	indicators []indexedIndicator
	spellings  map[uint32]map[string]int // by indicator: the auditors whose commands spell it so
	lastDay    Day                       // no read is later

	patients pack.Table // by auditor
	auditors []auditor
	sketches []sketch // by auditor

	setKeys pack.Table // by set: its indicators, packed
	sets    []indicatorSet

	// Scratch space.
	doctorCounts sparse[uint32]
	marks        bitset
	search       search
}

type indexedIndicator struct {
	lastReads dayCounts
	level     int // the patients of whom it was read have always been fewer than 2^level
	// auditors has those of whom it was read. It may also list some who no longer
	// belong, which only costs the search a look.
	auditors        []uint32
	holdingAuditors int // how many do belong
	// sets has the sets that are filed under this one of their indicators: the one
	// that was numbered last, which tends to be the rarest.
	sets []uint32
}

// An auditor is a patient who has had a command that names indicators.
type auditor struct {
	row       row
	commands  []command // by set
	spellings []spelling
}

type command struct {
	time Moment
	set  uint32
}

type spelling struct {
	indicator uint32
	text      string
}

// An indicatorSet is what a command asks for: the paper's "incomplete audit command".
type indicatorSet struct {
	indicators   []uint32
	users        int // the patients who audited it
	holdingUsers int // those among them of whom all of it was read

	// The auditors of whom all of it was read, whatever they audited. They are counted
	// when first needed, and from then on follow each change.
	holdingAuditors int
	counted         bool
}

// A row is a [Profile] with its indicators numbered.
type row []cell

type cell struct {
	time      Moment
	indicator uint32
	// step is what the cell adds to the square of B(k, j): 1, 3, 5...
	step uint32
}

func (x *Index) number(name string) uint32 {
	j, added := x.names.Add(name)
	if added {
		x.indicators = append(x.indicators, indexedIndicator{})
	}
	return j
}

func (x *Index) byName(a, b uint32) int { return strings.Compare(x.names.At(a), x.names.At(b)) }

// Count changes the number of patients whose indicator, with a folded name, was
// last read on a day.
func (x *Index) Count(name string, day Day, patients int) {
	n := x.number(name)
	j := &x.indicators[n]
	j.lastReads.add(day, patients)
	x.lastDay = max(x.lastDay, day)
	if level := bits.Len(uint(max(j.lastReads.total, 0))); level > j.level {
		j.level = level
		for _, a := range j.auditors {
			x.sketches[a] = sketch{}
		}
	}
}

// SetAuditor replaces a patient's commands, and their profile up to [EndOfTime].
// Commands are a multiset: two that are alike count twice, whatever their ids.
func (x *Index) SetAuditor(patient string, commands []*schemas.AuditCommand, profile Profile) {
	next := x.newAuditor(commands)
	if _, known := x.patients.Find(patient); !known && next.commands == nil {
		return
	}
	n, added := x.patients.Add(patient)
	if added {
		x.auditors, x.sketches = append(x.auditors, auditor{}), append(x.sketches, sketch{})
	}
	next.row = x.rowOf(profile)
	x.countUses(&next, +1)
	x.countUses(&x.auditors[n], -1)
	for _, c := range next.row {
		if listed := x.doctorCounts.has(c.indicator); c.step == 1 && !listed {
			x.indicators[c.indicator].auditors = append(x.indicators[c.indicator].auditors, n)
		}
	}
	x.auditors[n], x.sketches[n] = next, sketch{}
}

func (x *Index) newAuditor(commands []*schemas.AuditCommand) (a auditor) {
	spelled := map[spelling]bool{}
	for _, c := range commands {
		if len(c.Indicators) == 0 {
			continue
		}
		indicators := make([]uint32, len(c.Indicators))
		for i, written := range c.Indicators {
			j := NewIndicator(written)
			indicators[i] = x.number(j.Name)
			if s := (spelling{indicators[i], j.Spelling}); s.text != "" && !spelled[s] {
				spelled[s], a.spellings = true, append(a.spellings, spelling{s.indicator, unique.Make(s.text).Value()})
			}
		}
		slices.Sort(indicators)
		a.commands = append(a.commands, command{MomentOf(c.Time), x.setOf(slices.Compact(indicators))})
	}
	slices.SortFunc(a.commands, func(a, b command) int { return cmp.Compare(a.set, b.set) })
	return a
}

// setOf returns the number of a set of indicators, given in ascending order.
func (x *Index) setOf(indicators []uint32) uint32 {
	key := make(pack.Writer, 0, 32)
	for _, j := range indicators {
		key.Uint(uint64(j))
	}
	t, added := x.setKeys.AddBytes(key)
	if added {
		x.sets = append(x.sets, indicatorSet{indicators: indicators})
		last := &x.indicators[indicators[len(indicators)-1]]
		last.sets = append(last.sets, t)
	}
	return t
}

func (x *Index) rowOf(profile Profile) row {
	r := make(row, len(profile))
	x.doctorCounts.reset()
	for i, read := range profile {
		j := x.number(read.indicator)
		doctors := x.doctorCounts.at(j)
		r[i] = cell{read.time, j, 2*(*doctors) + 1}
		*doctors++
	}
	return r
}

// countUses enters an auditor's commands in the counts, or with a sign of -1 takes
// them out. It leaves the auditor's indicators in x.doctorCounts.
func (x *Index) countUses(a *auditor, sign int) {
	x.spread(a.row)
	if a.commands != nil {
		x.countHolder(sign)
	}
	for i, c := range a.commands {
		if i > 0 && c.set == a.commands[i-1].set {
			continue
		}
		set := &x.sets[c.set]
		if set.users += sign; x.doctorCounts.hasAll(set.indicators) {
			set.holdingUsers += sign
		}
	}
	for _, s := range a.spellings {
		if x.spellings == nil {
			x.spellings = map[uint32]map[string]int{}
		}
		if x.spellings[s.indicator] == nil {
			x.spellings[s.indicator] = map[string]int{}
		}
		counts := x.spellings[s.indicator]
		if counts[s.text] += sign; counts[s.text] == 0 {
			delete(counts, s.text)
		}
	}
}

// spread puts a row's indicators in x.doctorCounts.
func (x *Index) spread(r row) {
	x.doctorCounts.reset()
	for _, c := range r {
		*x.doctorCounts.at(c.indicator)++
	}
}

func (a *auditor) uses(set uint32) bool {
	_, found := slices.BinarySearchFunc(a.commands, set, func(c command, set uint32) int { return cmp.Compare(c.set, set) })
	return found
}

// readAfter reports whether the row has readings after a moment, which hide those before.
func (a *auditor) readAfter(m Moment) bool { return len(a.row) > 0 && a.row[0].time > m }
