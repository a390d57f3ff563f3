package versions

import (
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A load can be undone, and things must then be as if it had never come. So a version
// keeps the first stamp of each load that gave it, and a version that has lost stays
// while the one that beat it can still go. A stamp with no load is there for good.

// MaxLoads bounds the loads that are remembered for one version. What more
// loads than that have given stays, even if they are all undone.
const MaxLoads = 100

// Undone has the time of the order, in Unix milliseconds, for each load that was undone.
type Undone map[schemas.LoadKey]int64

// Covers reports whether a publication was undone.
func (u Undone) Covers(s schemas.Stamp) bool {
	if s.Load == 0 {
		return false
	}
	ordered, undone := u[s.Load]
	return undone && !Expired(s.Millis, ordered)
}

// Expired reports whether what was published at one time can no longer be undone at another.
func Expired(published, now int64) bool { return now-published > schemas.UndoWindow.Milliseconds() }

// Stamps are packed, so that a version that has none takes no memory for them.
type Stamps string

// Stamps returns the version's first publication in each of its loads, in order.
func (v Version[T]) Stamps() []schemas.Stamp {
	stamps := []schemas.Stamp{v.First}
	for r := pack.NewReader(string(v.Again)); r.More(); {
		stamps = append(stamps, ReadStamp(r))
	}
	return stamps
}

// setStamps keeps those that can ever be the first: each load's, up to one with no load.
func (v *Version[T]) setStamps(stamps []schemas.Stamp) {
	slices.SortStableFunc(stamps, schemas.Stamp.Compare)
	var loads []schemas.LoadKey
	var again pack.Writer
	for i, s := range stamps {
		if slices.Contains(loads, s.Load) {
			continue
		}
		if len(loads) == MaxLoads {
			s.Load = 0
		}
		if loads = append(loads, s.Load); i == 0 {
			v.First = s
		} else {
			WriteStamp(&again, s)
		}
		if s.Load == 0 {
			break
		}
	}
	v.Again = Stamps(again)
}

// absorb takes another publication of the same version.
func (v *Version[T]) absorb(w Version[T]) {
	inherited := v.Inherited || w.Inherited
	if !inherited && (v.First.Load != w.First.Load || v.Again != "" || w.Again != "") {
		v.setStamps(append(v.Stamps(), w.Stamps()...))
		return
	}
	if w.displaces(*v) {
		v.First, v.Inherited = w.First, w.Inherited
	}
	if inherited { // what format 1 held stays, whatever becomes of a load that repeats it
		v.keepForGood()
	}
}

func (v *Version[T]) keepForGood() { v.First.Load, v.Again = 0, "" }

func (v Version[T]) isForGood() bool {
	if v.Again == "" {
		return v.First.Load == 0
	}
	return slices.ContainsFunc(v.Stamps(), func(s schemas.Stamp) bool { return s.Load == 0 })
}

// Without returns the history as it would be had the undone loads never come, which may be empty.
func (h History[T]) Without(undone Undone) History[T] {
	dropped, kept := h.takeDropped(), h[:0]
	for _, v := range h {
		if stamps := slices.DeleteFunc(v.Stamps(), undone.Covers); len(stamps) > 0 {
			v.setStamps(stamps)
			kept = append(kept, v)
		}
	}
	if kept = kept.Settle(); len(kept) > 0 {
		kept[len(kept)-1].Dropped = dropped
	}
	return kept
}
