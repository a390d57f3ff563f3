package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A Load is a [schemas.Load] with the counts of what Credence has taken of it.
type Load struct {
	schemas.Load
	Time    time.Time              `json:"time"`  // when its first event was published
	Taken   map[schemas.Type]int64 `json:"taken"` // events, repeats included
	Refused int64                  `json:"refused,omitzero"`
	Undone  *Undoing               `json:"undone,omitzero"`

	shards shard.Set // that may have some of it
}

// Events counts all that were taken.
func (l *Load) Events() (sum int64) {
	for _, n := range l.Taken {
		sum += n
	}
	return sum
}

// An Undoing says who took a load back, and when.
type Undoing struct {
	By   string    `json:"by"`
	Time time.Time `json:"time"`
}

// maxLoads bounds the loads that can be undone, since every worker has them in memory.
const maxLoads = 100_000

// loads are those that can still be undone, and all that were.
type loads struct {
	open     map[schemas.LoadKey]*Load
	undoings map[schemas.LoadKey]Undoing
	undone   versions.Undone // replaced and never changed, since owners read it outside the lock

	// The loads that the entry being applied has events of, and those that it undoes.
	inEntry       []*Load
	undoneInEntry []schemas.LoadKey
}

// Load returns the tally of a load's events in the batch. Add counts in it those that have its key in their stamp.
func (b *Batch) Load(load schemas.Load, published time.Time) *Load {
	key := load.Key()
	if b.loads[key] == nil {
		if b.loads == nil {
			b.loads = map[schemas.LoadKey]*Load{}
		}
		b.loads[key] = &Load{Load: load, Time: published, Taken: map[schemas.Type]int64{}}
	}
	b.loads[key].describe(load, published)
	return b.loads[key]
}

// describe takes what one more of the load's messages says of it.
func (l *Load) describe(load schemas.Load, published time.Time) {
	l.Name, l.Sender = cmp.Or(l.Name, load.Name), cmp.Or(l.Sender, load.Sender)
	if published.Before(l.Time) {
		l.Time = published
	}
}

func (l *Load) write(w *pack.Writer) {
	w.Text(l.ID)
	w.Text(l.Name)
	w.Text(l.Sender)
	w.Time(l.Time)
	w.Int(l.Refused)
	l.shards.Write(w)
	for t, n := range l.Taken {
		w.Text(string(t))
		w.Int(n)
	}
}

// Undo takes back a load, and keeps out whatever of it is still to come.
func (b *Batch) Undo(order schemas.Order, given time.Time) {
	b.undo(schemas.Load{ID: order.Load}.Key(), Undoing{order.By, given})
}

func (b *Batch) undo(load schemas.LoadKey, u Undoing) {
	b.begin().Hash(uint64(load))
	b.body.Text(u.By)
	b.body.Time(u.Time)
	b.end(factUndo)
}

// ExpireLoads adds to a batch the end of the loads that are too old to undo, or too many.
func (s *State) ExpireLoads(b *Batch, now time.Time) {
	var expired []*Load
	for _, l := range s.loads.open {
		if versions.Expired(l.Time.UnixMilli(), now.UnixMilli()) {
			expired = append(expired, l)
		}
	}
	if surplus := len(s.loads.open) - maxLoads; surplus > len(expired) {
		// The smallest go first, so that a producer who posts each event alone cannot push out a file.
		expired = s.loads.sorted()
		slices.SortStableFunc(expired, func(a, b *Load) int { return cmp.Compare(a.Events(), b.Events()) })
		expired = expired[:surplus+maxLoads/100] // with some room, so that they are not sorted for each new one
	}
	for _, l := range expired {
		b.begin().Hash(uint64(l.Key()))
		b.end(factExpiry)
	}
}

func (s *State) undoLoad(r *pack.Reader) error {
	key, u := schemas.LoadKey(r.Hash()), Undoing{r.Keep(), r.Time()}
	if _, repeat := s.loads.undoings[key]; repeat {
		return nil
	}
	s.loads.undoings[key], s.loads.undone = u, maps.Clone(s.loads.undone)
	s.loads.undone[key] = u.Time.UnixMilli()
	s.loads.undoneInEntry = append(s.loads.undoneInEntry, key)
	s.agents.Undo(key, s.loads.undone)
	return s.directory.Undo(s.loads.undone)
}

// expireLoad drops a load and its lists. An undo walks those lists over many entries, and
// would stop halfway without them. So an undone load stays until no undo is under way.
func (s *State) expireLoad(key schemas.LoadKey) {
	l := s.loads.open[key]
	if _, undone := s.loads.undone[key]; l == nil || undone && s.Backlog.HasUnfiled(shard.Undoing) {
		return
	}
	s.sections = append(s.sections, patients.Expire(key, l.shards)...)
	s.agents.Forget(key)
	delete(s.loads.open, key)
}

func (s *State) countLoad(r *pack.Reader) {
	load, published := schemas.Load{ID: r.Keep(), Name: r.Keep(), Sender: r.Keep()}, r.Time()
	key := load.Key()
	l := s.loads.open[key]
	if l == nil {
		l = &Load{Load: load, Time: published, Taken: map[schemas.Type]int64{}}
		s.loads.open[key] = l
		s.agents.Track(key)
	}
	l.describe(load, published)
	l.Refused += r.Int()
	l.shards = l.shards.Union(shard.ReadSet(r))
	for r.More() {
		t := schemas.Type(r.Keep())
		l.Taken[t] += r.Int()
	}
	s.loads.inEntry = append(s.loads.inEntry, l)
}

// settleLoads ends an entry: it notes where its loads have facts, and has those shards undo what it has undone.
func (s *State) settleLoads() {
	if len(s.loads.inEntry) > 0 {
		var shards shard.Set
		for _, section := range s.sections {
			shards.Add(section.Shard)
		}
		for _, l := range s.loads.inEntry {
			l.shards = l.shards.Union(shards)
		}
	}
	for _, key := range s.loads.undoneInEntry {
		if l := s.loads.open[key]; l != nil {
			s.sections = append(s.sections, patients.Undo(key, l.shards)...)
		}
	}
	s.loads.inEntry, s.loads.undoneInEntry = s.loads.inEntry[:0], s.loads.undoneInEntry[:0]
}

func (ls *loads) sorted() []*Load {
	return slices.SortedFunc(maps.Values(ls.open), func(a, b *Load) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
}

// Loads lists those that can be undone or have been, the newest last.
func (s *State) Loads() []Load {
	var list []Load
	for _, l := range s.loads.sorted() {
		list = append(list, s.loads.copyOf(l))
	}
	return list
}

// FindLoad returns the one of [State.Loads] that has an id.
func (s *State) FindLoad(id string) (load Load, found bool) {
	l := s.loads.open[schemas.Load{ID: id}.Key()]
	if l == nil {
		return load, false
	}
	return s.loads.copyOf(l), true
}

// LoadOf returns the load that a stamp names, or the zero load if it is none of [State.Loads].
func (s *State) LoadOf(key schemas.LoadKey) schemas.Load {
	if l := s.loads.open[key]; l != nil {
		return l.Load
	}
	return schemas.Load{}
}

func (ls *loads) copyOf(l *Load) Load {
	shown := Load{Load: l.Load, Time: l.Time, Taken: maps.Clone(l.Taken), Refused: l.Refused}
	if u, undone := ls.undoings[l.Key()]; undone {
		shown.Undone = &u
	}
	return shown
}

// Undone returns the loads that were undone. The caller may keep the map, but not change it.
func (s *State) Undone() versions.Undone { return s.loads.undone }

// saveLoads emits the undoings first, so that loading them starts no work in the shards.
func (s *State) saveLoads(b *Batch, flush func() error) error {
	for key, u := range s.loads.undoings {
		b.undo(key, u)
	}
	err := flush()
	for some := range slices.Chunk(s.loads.sorted(), 4096) {
		for _, l := range some {
			l.write(b.begin())
			b.end(factLoad)
		}
		err = cmp.Or(err, flush())
	}
	return err
}
