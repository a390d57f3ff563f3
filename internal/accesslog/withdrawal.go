package accesslog

import (
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A version's content says whether it is a withdrawal. Nothing else can differ
// between the versions of an access.
type version = versions.Version[bool]

// A contest has the versions of an access that has more than an entry's own fields hold.
type contest struct {
	versions versions.History[bool]
	// latest has each partition's last stamp, from the first withdrawal on. It tells a
	// fact that is filed again, which must not count as superseded again, from a retry.
	latest []schemas.Stamp
}

func microsOf(m auditrec.Moment) int64 { return versions.At(m.Time()).Micros }

func (a *arrival) version() version {
	v := version{Content: a.Withdrawn, Made: versions.Made{Micros: a.recorded}, First: a.stamp}
	v.First.Load = 0 // the form has it
	return v
}

// versions returns those of one published form.
func (e *entry) versions() versions.History[bool] {
	if e.contest != nil {
		return e.contest.versions
	}
	return versions.History[bool]{{Made: versions.Made{Micros: e.recorded}, First: schemas.Stamp{Millis: e.published}}}
}

// isWithdrawn settles the versions of all published forms of an access.
func isWithdrawn(forms []entry) bool {
	if !slices.ContainsFunc(forms, func(e entry) bool { return e.contest != nil }) {
		return false
	}
	var all versions.History[bool]
	for i := range forms {
		for _, v := range forms[i].versions() {
			v.Dropped = nil
			all, _ = all.Add(v)
		}
	}
	return all[0].Content
}

// repeats reports whether a form adds nothing to one that is there for good.
func (e *entry) repeats(kept entry) bool {
	return kept.load == 0 && kept.contest == nil && e.contest == nil &&
		kept.published <= e.published && kept.recorded == e.recorded && kept.CompareWords(&e.Entry) == 0
}

// firstEntry returns the entry of an access that was not published before.
func (a *arrival) firstEntry() entry {
	e := a.entry
	if a.Withdrawn {
		e.contest = &contest{versions.History[bool]{a.version()}, []schemas.Stamp{a.stamp}}
	}
	return e
}

// republish takes another publication in the form's load. It reports whether that is new and
// meets a withdrawal, so that one of them loses.
func (e *entry) republish(a *arrival) (contested bool) {
	e.Absorb(&a.Entry)
	v := a.version()
	if e.contest == nil {
		if !a.Withdrawn && a.recorded == e.recorded { // a plain repeat
			e.published = min(e.published, a.published)
			return false
		}
		e.contest = &contest{versions: e.versions()}
	}
	c := e.contest

	// Had this come first, its entry would have kept only the millisecond. It could
	// have, unless it follows a withdrawal in the same partition.
	follows := func(w version) bool { return w.Content && samePartition(w.First, a.stamp) }
	if !a.Withdrawn && !slices.ContainsFunc(c.versions, follows) {
		v.First = schemas.Stamp{Millis: a.published}
	}
	c.versions, _ = c.versions.Add(v)
	winner := c.versions[0]

	if a.Withdrawn || len(c.latest) > 0 {
		return e.isNew(a)
	}
	if len(c.versions) == 1 {
		e.published, e.recorded, e.contest = winner.First.Millis, winner.Made.Micros, nil
	}
	return false
}

// isNew notes a publication's stamp, and reports whether it has not been filed before.
func (e *entry) isNew(a *arrival) bool {
	c := e.contest
	i := slices.IndexFunc(c.latest, func(s schemas.Stamp) bool { return samePartition(s, a.stamp) })
	switch {
	case i < 0:
		c.latest = append(c.latest, a.stamp)
		return a.Withdrawn || a.published != e.published || a.recorded != e.recorded
	case a.stamp.Offset <= c.latest[i].Offset && a.stamp.Millis <= c.latest[i].Millis:
		return false
	}
	c.latest[i] = a.stamp
	return true
}

func samePartition(a, b schemas.Stamp) bool { return a.Topic == b.Topic && a.Partition == b.Partition }

func (c *contest) write(w *pack.Writer) {
	w.Len(len(c.versions))
	for _, v := range c.versions {
		w.Bool(v.Content)
		v.Write(w)
	}
	w.Len(len(c.latest))
	for _, s := range c.latest {
		versions.WriteStamp(w, s)
	}
}

func readContest(r *pack.Reader) *contest {
	c := new(contest)
	for range r.Len() {
		c.versions = append(c.versions, versions.Read(r.Bool(), r))
	}
	for range r.Len() {
		c.latest = append(c.latest, versions.ReadStamp(r))
	}
	return c
}
