package accesslog

import (
	"context"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
)

// maxPasses is how many days' counts a recommender keeps.
const maxPasses = 4

// A pass counts the reads up to the end of a day, by going through all logs. It is
// good until a read on that day or before it changes.
type pass struct {
	until  auditrec.Day
	done   chan struct{}
	counts auditrec.ReadCounts // nil if it failed
}

// lookBack gives a query whose window has an end what later reads hide from the index.
// Other askers wait for none of it, unless they need the same pass.
func (rc *Recommender) lookBack(ctx context.Context, r *shard.Reader, l *loader, q *auditrec.Query) (err error) {
	rc.mu.Lock()
	needsCounts := rc.index.NeedsCounts(q)
	rc.mu.Unlock()
	if needsCounts {
		if q.Counts, err = rc.countsUntil(ctx, r, l, q.Until().Day()); err != nil {
			return err
		}
	}

	rc.mu.Lock()
	auditors := rc.index.NeedsProfiles(q)
	rc.mu.Unlock()
	for patients := range slices.Chunk(auditors, auditorsAtOnce) {
		profiles, err := l.profiles(ctx, r, patients, q.Until())
		if err != nil {
			return err
		}
		rc.mu.Lock()
		rc.index.Compare(q, patients, profiles)
		rc.mu.Unlock()
	}
	return nil
}

func (rc *Recommender) countsUntil(ctx context.Context, r *shard.Reader, l *loader, until auditrec.Day) (_ auditrec.ReadCounts, err error) {
	for {
		p, isNew := rc.findPass(until)
		if isNew {
			defer close(p.done)
			if p.counts, err = rc.makePass(ctx, r, l, until); err != nil {
				rc.mu.Lock()
				defer rc.mu.Unlock()
				rc.passes = slices.DeleteFunc(rc.passes, func(other *pass) bool { return other == p })
			}
			return p.counts, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-p.done:
		}
		if p.counts != nil { // or else its asker went away, and this one takes over
			return p.counts, nil
		}
	}
}

func (rc *Recommender) makePass(ctx context.Context, r *shard.Reader, l *loader, until auditrec.Day) (auditrec.ReadCounts, error) {
	leave, err := rc.Heavy.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	return l.countReads(ctx, r, until)
}

// findPass returns the pass for a day. If it is new, the caller must make it.
func (rc *Recommender) findPass(until auditrec.Day) (p *pass, isNew bool) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	i := slices.IndexFunc(rc.passes, func(p *pass) bool { return p.until == until })
	if i >= 0 {
		p = rc.passes[i]
		rc.passes = slices.Delete(rc.passes, i, i+1)
	} else {
		p = &pass{until: until, done: make(chan struct{})}
		rc.passes = slices.Delete(rc.passes, 0, max(0, len(rc.passes)+1-maxPasses))
	}
	rc.passes = append(rc.passes, p)
	return p, i < 0
}

func (l *loader) countReads(ctx context.Context, r *shard.Reader, until auditrec.Day) (auditrec.ReadCounts, error) {
	heads, err := r.Heads(ctx)
	if err != nil {
		return nil, err
	}
	counts := auditrec.ReadCounts{}
	var last auditrec.LastReads
	for s := range shard.All.Each() {
		if heads[s].Accesses == 0 {
			continue
		}
		if err := eachLog(ctx, r, s, func(d *directory) error {
			last = emptied(last)
			err := l.lastReads(ctx, r, d, until, last)
			counts.Add(last)
			return err
		}); err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// lastReads adds those of one log up to a day.
func (l *loader) lastReads(ctx context.Context, r *shard.Reader, d *directory, until auditrec.Day, last auditrec.LastReads) error {
	if _, err := readNotes(d.notes, last); err != nil {
		return err
	}
	noted := len(d.older) > 0
	for _, day := range last {
		noted = noted && day <= until
	}
	if noted {
		return nil
	}
	clear(last)
	return l.walk(ctx, r, d, nil, func(e *auditrec.Entry) bool {
		if e.Time.Day() > until {
			return false
		}
		last.Add(e)
		return true
	})
}
