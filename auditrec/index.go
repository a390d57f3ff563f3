package auditrec

import "slices"

// An index is what recommendations need to know across patients. All of it
// follows from the logs and the commands.
//
// Adding an access only puts its patient in the backlog. The next question
// compares each such patient's digest before and after, and applies the
// difference.
type index struct {
	h       *History
	backlog map[uint32]change // by patient

	// What is kept of patients with long logs.
	kept       map[uint32]keptDigest
	longCharts map[uint32]*longChart

	open   matrix
	closed *matrix

	holders [][]uint32 // by indicator: the patients of whom it was ever read
	// postings is holders for auditors alone, by their own numbers. It may also
	// list some who no longer belong, which only costs the search a look.
	postings [][]uint32
	posted   uint32  // auditors from this one on are not in postings yet
	shares   []share // by topic

	// Scratch space.
	before, after digest
	times         []moment
	readings      []reading
	doctorCounts  sparse[uint32]
	marks         bitset
	search        search
}

// A change says what a patient's logs were when they were last indexed.
type change struct {
	stored   int // bytes; the stored log only grows
	derived  log
	replaced bool // derived is no longer how the patient's derived log begins
}

// A digest has the last time that each of a patient's indicators was read.
type digest struct{ sparse[moment] }

// A keptDigest spares reading a long log again each time that it grows.
type keptDigest struct {
	indicators []uint32
	times      []moment
}

func (d *digest) add(a *access) {
	if a.isRead() {
		for _, j := range a.indicators {
			last := d.at(j)
			*last = max(*last, a.time)
		}
	}
}

func (d *digest) absorb(c *cursor) {
	for c.next() {
		d.add(&c.access)
	}
}

// last returns zero for an indicator that was not read.
func (d *digest) last(j uint32) moment {
	if last := d.find(j); last != nil {
		return *last
	}
	return 0
}

// indexed returns the index, up to date.
func (h *History) indexed() *index {
	if h.index == nil {
		h.index = newIndex(h)
	}
	h.index.catchUp()
	return h.index
}

func newIndex(h *History) *index {
	x := &index{
		h:          h,
		backlog:    make(map[uint32]change),
		kept:       make(map[uint32]keptDigest),
		longCharts: make(map[uint32]*longChart),
		open:       matrix{until: endOfTime},
		posted:     uint32(len(h.commands.auditors)),
	}
	for k := range uint32(len(h.charts)) {
		x.update(k, change{replaced: true})
	}
	return x
}

// willChange must be called before patient k gains accesses, with the earliest
// of their times.
func (x *index) willChange(k uint32, earliest moment) {
	if x.closed != nil && earliest <= x.closed.until {
		x.closed = nil
	}
	if c := &x.h.charts[k]; !c.stale {
		c.stale = true
		stored, derived := x.h.logs(k)
		x.backlog[k] = change{stored: len(stored), derived: derived}
	}
}

// willReplace is willChange for derived accesses, which can also be lost.
func (x *index) willReplace(k uint32) {
	x.willChange(k, 0)
	c := x.backlog[k]
	c.replaced = true
	x.backlog[k] = c
	delete(x.longCharts, k)
}

// willRewrite is willReplace for a change inside the stored log. The log as it
// was indexed is then gone, so its digest is kept.
func (x *index) willRewrite(k uint32) {
	x.willReplace(k)
	if _, kept := x.kept[k]; !kept {
		c := x.backlog[k]
		x.recall(k, x.h.charts[k].log[:c.stored], c.derived)
		x.kept[k] = keptDigest{slices.Clone(x.before.keys), slices.Clone(x.before.values)}
	}
}

func (x *index) catchUp() {
	if len(x.backlog) > 0 {
		for k, c := range x.backlog {
			x.update(k, c)
			x.h.charts[k].stale = false
		}
		x.backlog = make(map[uint32]change) // a cleared map stays as slow to walk as it ever was
	}
	for auditors := x.h.commands.auditors; int(x.posted) < len(auditors); x.posted++ {
		for _, j := range x.digest(auditors[x.posted].patient).keys {
			push(&x.postings, j, x.posted)
		}
	}
}

// digest returns the digest of a patient who is not in the backlog. It is good
// until the index is next used.
func (x *index) digest(k uint32) *digest {
	stored, derived := x.h.logs(k)
	x.recall(k, stored, derived)
	return &x.before
}

// recall makes x.before the digest of the logs that patient k was last indexed with.
func (x *index) recall(k uint32, stored, derived log) {
	if kept, ok := x.kept[k]; ok {
		x.before.set(kept.indicators, kept.times)
		return
	}
	x.before.reset()
	x.before.absorb(x.h.read(stored, derived))
}

func (x *index) update(k uint32, c change) {
	stored, derived := x.h.logs(k)
	x.recall(k, stored[:c.stored], c.derived)
	if c.replaced {
		x.after.reset()
		x.after.absorb(x.h.read(stored, derived))
	} else {
		x.after.set(x.before.keys, x.before.values)
		x.after.absorb(x.h.read(stored[c.stored:], derived[len(c.derived):]))
	}
	if len(stored)+len(derived) > x.h.longLog {
		x.kept[k] = keptDigest{slices.Clone(x.after.keys), slices.Clone(x.after.values)}
	} else {
		delete(x.kept, k)
	}
	x.apply(k)
}

// apply moves patient k from the digest x.before to x.after.
func (x *index) apply(k uint32) {
	auditor := x.h.charts[k].auditor
	if auditor != 0 {
		x.open.forget(auditor - 1)
	}
	sameIndicators := true
	for i, j := range x.after.keys {
		was, is := x.before.last(j), x.after.values[i]
		if x.closed != nil && was <= x.closed.until && x.closed.until < is {
			x.closed.overtake(j, was)
		}
		switch {
		case was == 0:
			sameIndicators = false
			grow(&x.open.lastReads, j).add(is)
			push(&x.holders, j, k)
			x.outgrowSketches(j)
			if auditor != 0 && auditor <= x.posted {
				push(&x.postings, j, auditor-1)
			}
		case was != is:
			x.open.lastReads[j].add(is)
			x.open.lastReads[j].remove(was)
		}
	}
	for i, j := range x.before.keys {
		if !x.after.has(j) {
			sameIndicators = false
			x.open.lastReads[j].remove(x.before.values[i])
			x.holders[j] = without(x.holders[j], k)
		}
	}
	if !sameIndicators {
		x.countHolder(k, &x.before, -1)
		x.countHolder(k, &x.after, +1)
	}
}

func push(lists *[][]uint32, i, n uint32) {
	list := grow(lists, i)
	*list = append(*list, n)
}
