package consumers

import (
	"context"
	"errors"
	"slices"

	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// simRedis is one server or a cluster. The first node has the journal.
type simRedis struct {
	nodes       []simNode
	journal     simJournal
	tokens      uint64
	generations int
}

type simNode struct {
	tables map[int]*store.Memory // by generation
	undo   []func()              // its writes, for a rollback
}

type simJournal struct {
	generation int           // 0 until it is claimed
	entries    []store.Entry // from the first, trimmed or not
	floor      uint64
	checkpoint store.Position
	parts      []string
}

func (r *simRedis) nodeOf(s store.Shard) *simNode { return &r.nodes[int(s)%len(r.nodes)] }

func (n *simNode) tablesOf(generation int) *store.Memory {
	if n.tables == nil {
		n.tables = map[int]*store.Memory{}
	}
	if n.tables[generation] == nil {
		n.tables[generation] = new(store.Memory)
	}
	return n.tables[generation]
}

// change returns the journal for a write that can be rolled back.
func (r *simRedis) change() *simJournal {
	before := r.journal
	r.nodes[0].undo = append(r.nodes[0].undo, func() { r.journal = before })
	return &r.journal
}

// rollBack has one node lose its last writes.
func (r *simRedis) rollBack(node, writes int) {
	n := &r.nodes[node]
	kept := max(0, len(n.undo)-writes)
	for _, undo := range slices.Backward(n.undo[kept:]) {
		undo()
	}
	n.undo = n.undo[:kept]
}

func (r *simRedis) flush(node int) {
	if r.nodes[node] = (simNode{}); node == 0 {
		r.journal = simJournal{}
	}
}

// simStore is a [sharedStore].
type simStore struct {
	*process
	generation int
}

func (s *simStore) check(at store.Position) error {
	j := &s.redis.journal
	if j.generation != s.generation || at.Seq < j.floor || at.Seq > uint64(len(j.entries)) || at.Seq > 0 && j.entries[at.Seq-1].Position != at {
		return store.ErrDiverged
	}
	return nil
}

func (s *simStore) Clustered() bool { return len(s.redis.nodes) > 1 }

func (s *simStore) Claim(ctx context.Context) error {
	return s.call(ctx, "claim", func() error {
		if s.redis.journal.generation == 0 {
			s.redis.generations++
			s.redis.change().generation = s.redis.generations
		}
		s.generation = s.redis.journal.generation
		return nil
	})
}

func (s *simStore) Reset(ctx context.Context, at store.Position) error {
	return s.call(ctx, "reset", func() error {
		if s.check(at) == nil {
			s.faults["reset"]++
			*s.redis.change() = simJournal{}
		}
		return nil
	})
}

func (s *simStore) Append(ctx context.Context, after store.Position, data []byte) (at store.Position, err error) {
	err = s.call(ctx, "append", func() error {
		if err := s.check(after); err != nil {
			return err
		}
		j := s.redis.change()
		s.redis.tokens++
		at = store.Position{Seq: uint64(len(j.entries)) + 1, Token: s.redis.tokens}
		j.entries = append(slices.Clip(j.entries), store.Entry{Position: at, Data: string(data)})
		return nil
	})
	return at, err
}

func (s *simStore) Read(ctx context.Context, after store.Position) (entries []store.Entry, more bool, err error) {
	err = s.call(ctx, "read", func() error {
		if err := s.check(after); err != nil {
			return err
		}
		entries = s.redis.journal.entries[after.Seq:]
		entries, more = entries[:min(len(entries), 50)], len(entries) > 50
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	return entries, more, nil
}

// Save takes no time, because its caller holds a mutex and the virtual clock
// would stand still. Size and Trim, on either side of it, have the faults.
func (s *simStore) Save(_ context.Context, at store.Position, write func(func([]byte) error) error) error {
	var parts []string
	err := write(func(part []byte) error { parts = append(parts, string(part)); return nil })
	s.locked(func() {
		if err = errors.Join(err, s.check(at)); err == nil && !s.dead && at.Seq > s.redis.journal.checkpoint.Seq {
			s.faults["checkpoint"]++
			j := s.redis.change()
			j.checkpoint, j.parts = at, parts
		}
	})
	return err
}

func (s *simStore) Load(ctx context.Context, read func(string) error) (store.Position, error) {
	var found simJournal
	err := s.call(ctx, "load", func() error { found = s.redis.journal; return nil })
	for _, part := range found.parts {
		err = errors.Join(err, read(part))
	}
	return found.checkpoint, err
}

func (s *simStore) Trim(ctx context.Context) error {
	return s.call(ctx, "trim", func() error { s.redis.change().floor = s.redis.journal.checkpoint.Seq; return nil })
}

// Size exaggerates now and then, to bring on a checkpoint.
func (s *simStore) Size(ctx context.Context) (size store.Size, err error) {
	err = s.call(ctx, "size", func() error {
		if s.faulty && s.roll("size", 4) == 0 {
			size.Journal = 1 << 30
		}
		return nil
	})
	return size, err
}

// shard returns the tables that hold a shard, after showing its head to a check, if there is one.
func (s *simStore) shard(ctx context.Context, n store.Shard, check store.HeadCheck) (tables *store.Memory, head string, err error) {
	tables = s.redis.nodeOf(n).tablesOf(s.generation)
	heads, err := tables.Heads(ctx, []store.Shard{n})
	if err == nil && check != nil {
		err = check(n, heads[0])
	}
	return tables, heads[0], err
}

func (s *simStore) Heads(ctx context.Context, shards []store.Shard) (heads []string, err error) {
	err = s.call(ctx, "heads", func() error {
		for _, n := range shards {
			_, head, _ := s.shard(ctx, n, nil)
			heads = append(heads, head)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return heads, nil
}

// readEach reads items one by one, each from its own node.
func readEach[In, Out any](ctx context.Context, s *simStore, items []In, check store.HeadCheck, shardOf func(In) store.Shard,
	read func(*store.Memory, context.Context, []In, store.HeadCheck) ([]Out, error),
) (all []Out, err error) {
	err = s.call(ctx, "get", func() error {
		for i, item := range items {
			tables, _, err := s.shard(ctx, shardOf(item), check)
			if err != nil {
				return err
			}
			one, _ := read(tables, ctx, items[i:i+1], nil)
			all = append(all, one...)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func (s *simStore) Get(ctx context.Context, cells []store.Cell, check store.HeadCheck) ([]string, error) {
	return readEach(ctx, s, cells, check, func(c store.Cell) store.Shard { return c.Shard }, (*store.Memory).Get)
}

func (s *simStore) Scan(ctx context.Context, scans []store.Scan, check store.HeadCheck) ([]store.Page, error) {
	return readEach(ctx, s, scans, check, func(c store.Scan) store.Shard { return c.Shard }, (*store.Memory).Scan)
}

// Commit sends its shards in two requests, so that a fault can part them.
func (s *simStore) Commit(ctx context.Context, commits []store.Commit) (refused []store.Shard, err error) {
	for half := range slices.Chunk(commits, (len(commits)+1)/2) {
		err := s.call(ctx, "commit", func() error {
			for _, c := range half {
				if !s.commit(ctx, c) {
					s.faults["conflict"]++
					refused = append(refused, c.Shard)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return refused, nil
}

func (s *simStore) commit(ctx context.Context, c store.Commit) (made bool) {
	tables, head, _ := s.shard(ctx, c.Shard, nil)
	if head != c.OldHead {
		return head == c.NewHead
	}
	undo := store.Commit{Shard: c.Shard, OldHead: c.NewHead, NewHead: c.OldHead, Writes: slices.Clone(c.Writes)}
	for i, w := range c.Writes {
		old, _ := tables.Get(ctx, []store.Cell{{Shard: c.Shard, Key: w.Key, Field: w.Field}}, nil)
		undo.Writes[i].Value = old[0]
	}
	node := s.redis.nodeOf(c.Shard)
	node.undo = append(node.undo, func() { _, _ = tables.Commit(ctx, []store.Commit{undo}) })
	_, _ = tables.Commit(ctx, []store.Commit{c})
	return true
}

func (s *simStore) Keys(ctx context.Context, prefix string, visit func([]store.Scan) error) error {
	var all []store.Scan
	err := s.call(ctx, "get", func() error {
		for i := range s.redis.nodes {
			tables, _, err := s.shard(ctx, store.Shard(i), nil)
			if err != nil {
				return err
			}
			_ = tables.Keys(ctx, prefix, func(keys []store.Scan) error { all = append(all, keys...); return nil })
		}
		return nil
	})
	if err != nil || all == nil {
		return err
	}
	return visit(all)
}

func (*simStore) Sweep(context.Context) error                   { return nil }
func (*simStore) Watch(context.Context, func(uint64))           {}
func (*simStore) SetNote(context.Context, string, []byte) error { return nil }
func (*simStore) Close() error                                  { return nil }

func (*simStore) ShowAgents(context.Context, map[schemas.Agent]schemas.Vectors) error  { return nil }
func (*simStore) ShowCommunity(context.Context, schemas.Kind, [2]int64, float64) error { return nil }
