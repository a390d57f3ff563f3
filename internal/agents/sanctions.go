package agents

import (
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A decree is what one version of a sanction says.
type decree struct {
	status      schemas.SanctionStatus // empty in a withdrawal
	from, until int64                  // as a [versions.Made] counts them
}

// decrees has the versions of the sanctions on one agent's id, by their own ids.
type decrees map[string]versions.History[decree]

// WriteSanction appends a sanction for [Registry.PutSanctions].
func WriteSanction(w *pack.Writer, e *schemas.Sanction, stamp schemas.Stamp) {
	v := versions.Version[decree]{Content: decree{from: versions.At(e.Time).Micros}, First: stamp}
	if !e.Withdrawn {
		v.Content.status, v.Content.until = e.Status, versions.At(e.Until).Micros
	}
	// A start that lies ahead does not say when the version was made. If it did, nothing could correct it before then.
	if !e.Recorded.IsZero() || e.Time.Before(time.UnixMilli(stamp.Millis).Add(schemas.MaxAhead)) || e.Withdrawn {
		v.Made = versions.MadeOrDated(versions.At(e.Recorded), e.Time, e.Withdrawn)
	}
	for _, who := range [...]schemas.Agent{{Kind: schemas.Provider, ID: e.Provider}, {Kind: schemas.Practitioner, ID: e.Practitioner}} {
		if who.ID = schemas.CleanID(who.ID); who.ID != "" {
			writeDecree(w, who, schemas.CleanID(e.ID), v)
		}
	}
}

func writeDecree(w *pack.Writer, who schemas.Agent, id string, v versions.Version[decree]) {
	w.Byte(Tag(who.Kind))
	w.Text(who.ID)
	w.Text(id)
	w.Text(string(v.Content.status))
	w.Int(v.Content.from)
	w.Int(v.Content.until)
	v.Write(w)
}

// PutSanctions takes all of r as versions of sanctions.
func (a *Registry) PutSanctions(r *pack.Reader) {
	for r.More() {
		a.putDecree(r)
	}
}

func (a *Registry) putDecree(r *pack.Reader) {
	kind, subject, id := KindOf(r.Byte()), r.Text(), r.Keep()
	v := versions.Read(decree{schemas.SanctionStatus(r.Keep()), r.Int(), r.Int()}, r)
	if r.Err() != nil || a.undone.Covers(v.First) {
		return
	}
	n := a.Number(kind, subject)
	if a.decrees[n] == nil {
		a.decrees[n] = decrees{}
	}
	h, superseded := a.decrees[n][id].Add(v)
	a.superseded.Note(superseded, v.First)
	a.setDecrees(n, id, h)
}

func (a *Registry) setDecrees(n uint32, id string, h versions.History[decree]) {
	_, existed := a.decrees[n][id]
	if a.decrees[n][id] = h; len(h) == 0 {
		delete(a.decrees[n], id)
	}
	a.countItem(n, existed, len(h) > 0)
	a.touch(a.all[n].person)
}

func (a *Registry) undoSanctions() {
	for n, all := range a.decrees {
		for id, h := range all {
			winner := h[0]
			if h = h.Without(a.undone); len(h) > 0 && h[0].Same(winner) {
				all[id] = h
			} else {
				a.setDecrees(n, id, h)
			}
		}
	}
}

func (a *Registry) saveSanctions(row func() *pack.Writer) {
	for n, all := range a.decrees {
		for id, h := range all {
			for _, v := range h {
				writeDecree(row(), a.Name(n), id, v)
			}
		}
	}
}

// A subjectVersion is the winning version of a sanction, with the agent's id that it came under.
type subjectVersion struct {
	versions.Version[decree]
	subject uint32
}

// winningDecrees returns the version of each of a person's sanctions that wins among all its ids.
func (a *Registry) winningDecrees(p *person) (winners map[string]subjectVersion) {
	for _, n := range p.members {
		for id, h := range a.decrees[n] {
			if winners == nil {
				winners = map[string]subjectVersion{}
			}
			if rival, ok := winners[id]; !ok || (versions.History[decree]{rival.Version, h[0]}).Settle()[0].Same(h[0]) {
				winners[id] = subjectVersion{h[0], n}
			}
		}
	}
	return winners
}

func (d decree) sanction(id string) schemas.Sanction {
	return schemas.Sanction{
		Evidence: schemas.Evidence{ID: id, Time: versions.Made{Micros: d.from}.Time(), Withdrawn: d.status == ""},
		Status:   d.status, Until: versions.Made{Micros: d.until}.Time(),
	}
}

func (a *Registry) periodsOf(p *person) []schemas.SanctionPeriod {
	var live []schemas.Sanction
	for id, v := range a.winningDecrees(p) {
		if v.Content.status != "" {
			live = append(live, v.Content.sanction(id))
		}
	}
	if live == nil {
		return nil
	}
	return assessment.Periods(live)
}

// A validity is the stretch of time in which the assessments that were made hold.
type validity struct{ from, until time.Time }

// narrow shortens it so that it has no start or end of a sanction inside.
func (v *validity) narrow(periods []schemas.SanctionPeriod, now time.Time) {
	for _, p := range periods {
		for _, edge := range [...]time.Time{p.Time, p.Until} {
			if edge.After(now) && edge.Before(v.until) {
				v.until = edge
			} else if !edge.After(now) && edge.After(v.from) {
				v.from = edge
			}
		}
	}
}

// SetTime sets the time as of which agents are assessed. They are assessed
// afresh in a new month, and when a sanction has begun or ended.
func (a *Registry) SetTime(now time.Time) {
	if a.now = now; now.Before(a.valid.from) || !now.Before(a.valid.until) {
		a.month = assessment.MonthOf(now)
		a.valid = validity{a.month.Start(), (a.month + 1).Start()}
		a.invalidate()
	}
}
