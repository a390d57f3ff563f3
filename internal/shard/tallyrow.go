package shard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/credence-health/credence/internal/pack"
)

// tallyCounts gathers changes to counters by name, to be added up when they are packed.
type tallyCounts map[string]*[]slotCount

type slotCount struct {
	slot  int32
	count int64
}

// add returns about how much more memory the counts now take.
func (t tallyCounts) add(c Counter, by int64) (bytes int) {
	const slotBytes = 24 // with the room that append leaves
	slots := t[c.Name]
	if slots == nil {
		t[strings.Clone(c.Name)] = &[]slotCount{{c.Slot, by}}
		return entryOverhead + len(c.Name) + slotBytes
	}
	if last := &(*slots)[len(*slots)-1]; last.slot == c.Slot {
		last.count += by
		return 0
	}
	*slots = append(*slots, slotCount{c.Slot, by})
	return slotBytes
}

// addUp leaves each slot once, in order.
func addUp(slots []slotCount) []slotCount {
	slices.SortFunc(slots, func(a, b slotCount) int { return cmp.Compare(a.slot, b.slot) })
	sums := slots[:1]
	for _, s := range slots[1:] {
		if last := &sums[len(sums)-1]; last.slot == s.slot {
			last.count += s.count
		} else {
			sums = append(sums, s)
		}
	}
	return sums
}

// pack returns the row that takes a follower from one row to another, and uses up the counts. A row is
//
//	from | to | (name | length of the rest | (step, and whether the count is 1 | count?)...)...
//
// where a step is how far a slot is past the one before. Most counters of a shard are 1, and take a byte.
func (t tallyCounts) pack(from, to rowID, keepZeros bool) string {
	var w, rest pack.Writer
	for _, n := range [...]int64{from.number, from.token, to.number, to.token} {
		w.Int(n)
	}
	var lastName string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		slots := slices.DeleteFunc(addUp(*t[name]), func(s slotCount) bool { return s.count == 0 && !keepZeros })
		if len(slots) == 0 {
			continue
		}
		rest = rest[:0]
		var lastSlot int32
		for _, s := range slots {
			if step := uint64(uint32(s.slot-lastSlot)) << 1; s.count == 1 {
				rest.Uint(step | 1)
			} else {
				rest.Uint(step)
				rest.Int(s.count)
			}
			lastSlot = s.slot
		}
		w.TextAfter(lastName, name)
		w.Len(len(rest))
		w, lastName = append(w, rest...), name
	}
	return string(w)
}

func splitTallyRow(row string) (from, to rowID, counts string) {
	r := pack.NewReader(row)
	return rowID{r.Int(), r.Int()}, rowID{r.Int(), r.Int()}, r.All()
}

// readCounts passes on the counts of some rows, name by name. What add keeps for a name
// then stays in the processor's cache, where going row by row would wait for memory.
func readCounts(rows []string, add func(Counter, int64)) error {
	type group struct {
		name  string
		slots []string // packed, one for each row that has the name
	}
	var groups []group
	var name []byte
	places := map[string]int{}
	for _, row := range rows {
		r := pack.NewReader(row)
		for name = name[:0]; r.More(); {
			name = r.TextAfter(name)
			place, known := places[string(name)]
			if !known {
				place, groups = len(groups), append(groups, group{name: string(name)})
				places[groups[place].name] = place
			}
			groups[place].slots = append(groups[place].slots, r.Text())
		}
		if err := r.Err(); err != nil {
			return err
		}
	}
	for _, g := range groups {
		for _, slots := range g.slots {
			if err := readSlots(g.name, pack.NewReader(slots), add); err != nil {
				return err
			}
		}
	}
	return nil
}

func readSlots(name string, r *pack.Reader, add func(Counter, int64)) error {
	for c := (Counter{Name: name}); r.More(); {
		step, count := r.Uint(), int64(1)
		if step&1 == 0 {
			count = r.Int()
		}
		c.Slot += int32(step >> 1)
		add(c, count)
	}
	return r.Err()
}
