package auditrec

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"unique"

	"github.com/credence-health/credence/internal/pack"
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
	auditors pack.List[auditor]
	sketches []sketch // by auditor

	setKeys pack.Table // by set: its indicators, packed
	sets    []indicatorSet

	// Scratch space.
	held               sparse[struct{}] // the indicators of one row
	decoded, nextCells []cell
	listed             []uint32
	setKey             pack.Writer
	marks              bitset
	search             search
}

type indexedIndicator struct {
	lastReads dayCounts
	level     int // the patients of whom it was read have always been fewer than 2^level
	// auditors has those of whom it was read. It may also list some who no longer
	// belong, which only costs the search a look.
	auditors        numberList
	holdingAuditors int // how many do belong
	// sets has the sets that are filed under this one of their indicators: the one
	// that was numbered last, which tends to be the rarest.
	sets        []uint32
	countedSets []uint32 // those of them whose holding auditors are counted
}

// An auditor is a patient who has had a command that names indicators.
type auditor struct {
	commands  []command // by set
	row       row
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

func (x *Index) number(name string) uint32 {
	j, added := x.names.Add(name)
	if added {
		x.indicators = append(x.indicators, indexedIndicator{})
	}
	return j
}

func (x *Index) byName(a, b uint32) int { return strings.Compare(x.names.At(a), x.names.At(b)) }

// Count takes changes to the counts of all patients by the day of each indicator's last read.
func (x *Index) Count(changes *ReadCounts) {
	for name, counts := range changes.byName {
		j := x.number(name)
		for day, patients := range counts.all {
			x.count(j, day, patients)
		}
	}
}

func (x *Index) count(indicator uint32, day Day, patients int) {
	j := &x.indicators[indicator]
	j.lastReads.add(day, patients)
	x.lastDay = max(x.lastDay, day)
	if level := bits.Len(uint(max(j.lastReads.total, 0))); level > j.level {
		j.level = level
		for a := range j.auditors.all {
			x.sketches[a] = sketch{}
		}
	}
}

// Load replaces what the index has of a roster's patients. It keeps a reference to the roster.
func (x *Index) Load(roster Roster) error {
	names, entries, err := roster.read()
	if err != nil {
		return err
	}
	numbers := make([]uint32, len(names))
	for i, name := range names {
		numbers[i] = x.number(name)
	}
	for i := range entries {
		if err := x.setAuditor(&entries[i], numbers); err != nil {
			return err
		}
	}
	return nil
}

func (x *Index) setAuditor(e *rosterEntry, numbers []uint32) error {
	n, added := x.patients.Add(e.patient)
	if added {
		x.auditors.Append(auditor{})
		x.sketches = append(x.sketches, sketch{})
	}
	a, next := x.auditors.At(n), auditor{row: row{part: e.profile, numbers: numbers}}
	if e.keptCommands {
		next.commands, next.spellings = a.commands, a.spellings
	} else if err := x.readCommands(&next, e.commands, numbers); err != nil {
		return err
	}
	x.spread(&a.row)
	indicators, err := x.list(e.profile, numbers)
	if err != nil {
		return err
	}
	x.countUses(a, -1)
	for _, j := range indicators {
		if added || !x.held.has(j) {
			x.indicators[j].auditors.add(n)
		}
	}
	x.held.fill(indicators, len(x.indicators))
	x.countUses(&next, +1)
	*a, x.sketches[n] = next, sketch{}
	return nil
}

func (x *Index) readCommands(a *auditor, commands part, numbers []uint32) error {
	list, err := x.list(commands, numbers)
	if err != nil {
		return err
	}
	for data := pack.NewReader(commands.data); data.More(); {
		time, count := Moment(data.Uint()), data.Len()
		if count == 0 || count > len(list) {
			return errCorruptRoster
		}
		indicators := list[:count]
		for _, j := range indicators {
			if text := data.Text(); text != "" {
				a.spellings = append(a.spellings, spelling{j, unique.Make(text).Value()})
			}
		}
		slices.Sort(indicators)
		a.commands, list = append(a.commands, command{time, x.setOf(slices.Compact(indicators))}), list[count:]
	}
	slices.SortFunc(a.commands, func(a, b command) int { return cmp.Compare(a.set, b.set) })
	slices.SortFunc(a.spellings, func(a, b spelling) int {
		return cmp.Or(cmp.Compare(a.indicator, b.indicator), strings.Compare(a.text, b.text))
	})
	a.spellings = slices.Compact(a.spellings)
	return nil
}

// setOf returns the number of a set of indicators, given in ascending order.
func (x *Index) setOf(indicators []uint32) uint32 {
	x.setKey = x.setKey[:0]
	for _, j := range indicators {
		x.setKey.Uint(uint64(j))
	}
	t, added := x.setKeys.AddBytes(x.setKey)
	if added {
		x.sets = append(x.sets, indicatorSet{indicators: slices.Clone(indicators)})
		last := x.filedUnder(t)
		last.sets = append(last.sets, t)
	}
	return t
}

func (x *Index) filedUnder(set uint32) *indexedIndicator {
	return &x.indicators[slices.Max(x.sets[set].indicators)]
}

// countUses enters an auditor's commands in the counts, or with a sign of -1 takes
// them out. The auditor's indicators must be in x.held.
func (x *Index) countUses(a *auditor, sign int) {
	if a.commands != nil {
		x.countHolder(sign)
	}
	for i, c := range a.commands {
		if i > 0 && c.set == a.commands[i-1].set {
			continue
		}
		set := &x.sets[c.set]
		if set.users += sign; x.held.hasAll(set.indicators) {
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

func (a *auditor) uses(set uint32) bool {
	_, found := slices.BinarySearchFunc(a.commands, set, func(c command, set uint32) int { return cmp.Compare(c.set, set) })
	return found
}
