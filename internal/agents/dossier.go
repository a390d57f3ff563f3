package agents

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/credence-health/credence/assessment"
	"github.com/credence-health/credence/schemas"
)

// A Piece is the version that counts of one experience, rating, report or sanction.
type Piece struct {
	Type    schemas.Type `json:"type"`
	ID      string       `json:"id"`                // a rater's, where that identifies a rating
	ByRater bool         `json:"by_rater,omitzero"` // so to withdraw it, send ID as the rater
	Subject string       `json:"subject"`           // which of the agent's ids it names
	Time    time.Time    `json:"time"`

	Outcome   schemas.Outcome        `json:"outcome,omitzero"`
	Level     float64                `json:"level,omitzero"`
	Severity  schemas.Severity       `json:"severity,omitzero"`
	Status    schemas.SanctionStatus `json:"status,omitzero"`
	Until     time.Time              `json:"until,omitzero"`
	Withdrawn bool                   `json:"withdrawn,omitzero"`

	// For and Against are what it adds to the score, in experiences, after age and trust. Weight is their sum.
	Weight  float64 `json:"weight"`
	For     float64 `json:"for"`
	Against float64 `json:"against"`
	InRun   bool    `json:"in_run,omitzero"` // it is one of a run of experiences that makes the agent unreliable

	Received time.Time       `json:"received,omitzero"` // when it was first published; zero if a store of format 1 had it
	Load     string          `json:"load,omitzero"`     // the id of its load, while that can be undone
	LoadName string          `json:"load_name,omitzero"`
	LoadKey  schemas.LoadKey `json:"-"`
}

// Value puts its outcome, level, severity or status in one word. It is empty for a withdrawal.
func (p *Piece) Value() string {
	if p.Level != 0 {
		return strconv.FormatFloat(p.Level, 'f', -1, 64)
	}
	return string(p.Outcome) + string(p.Severity) + string(p.Status)
}

// A Place is where a piece stands among an agent's, which go from the newest to the oldest.
// The zero value is ahead of them all.
type Place struct {
	Micros int64
	Kind   byte
	ID     string
}

func (p Place) compare(q Place) int {
	return cmp.Or(cmp.Compare(q.Micros, p.Micros), cmp.Compare(q.Kind, p.Kind), cmp.Compare(p.ID, q.ID))
}

// itemSanction stands beside the kinds of item, though sanctions are kept apart.
const itemSanction = itemReport + 1

var itemTypes = [...]schemas.Type{
	itemExperience: schemas.TypeExperience, itemRating: schemas.TypeRating, itemRater: schemas.TypeRating,
	itemReport: schemas.TypeReport, itemSanction: schemas.TypeSanction,
}

// An EvidenceFilter picks pieces. An empty type matches all.
type EvidenceFilter struct {
	Type  schemas.Type
	After Place
}

func (f EvidenceFilter) matches(p Place) bool {
	return (f.Type == "" || f.Type == itemTypes[p.Kind]) && (f.After == Place{} || f.After.compare(p) < 0)
}

// An EvidencePage is some of the pieces on an agent. Next is zero in the last.
type EvidencePage struct {
	Pieces []Piece
	Next   Place
}

// A listing is a piece before it is put in words.
type listing struct {
	Place
	subject uint32
	item    evidenceItem
}

// Evidence lists up to limit pieces on an agent, under any of its ids. It costs a pass over that agent's evidence.
func (a *Registry) Evidence(who schemas.Agent, f EvidenceFilter, limit int) (page EvidencePage) {
	n, known := a.find(who.Kind, schemas.CleanID(who.ID))
	if !known {
		return page
	}
	p := a.all[n].person
	var found []listing
	// Keeping only those that can still be on the page bounds the memory, and the sorting.
	var last *Place
	trim := func() {
		slices.SortFunc(found, func(x, y listing) int { return x.compare(y.Place) })
		if len(found) > limit {
			found, last = found[:limit+1], new(found[limit].Place)
		}
	}
	offer := func(l listing) {
		if f.matches(l.Place) && (last == nil || l.compare(*last) < 0) {
			if found = append(found, l); len(found)/4 > limit {
				trim()
			}
		}
	}
	a.eachWinner(p, offer)
	sanctions := a.winningDecrees(p)
	for id, v := range sanctions {
		offer(listing{Place{v.Content.sanction(id).Time.UnixMicro(), itemSanction, id}, v.subject, evidenceItem{first: v.First}})
	}
	if trim(); len(found) > limit {
		found, page.Next = found[:limit], found[limit-1].Place
	}

	assessed := a.assess(n)
	scale := assessed.Scale(&p.tally, a.month)
	for _, l := range found {
		piece := l.piece(a.Name(l.subject).ID)
		if l.Kind == itemSanction {
			s := sanctions[l.ID].Content.sanction(l.ID)
			piece.Status, piece.Until, piece.Withdrawn = s.Status, s.Until, s.Withdrawn
		}
		weight := scale.Weigh(assessment.MonthOf(piece.Time), l.item.vote)
		piece.Weight, piece.For, piece.Against = weight.Total(), weight.R, weight.S
		piece.InRun = piece.Outcome != "" && assessed.Run.Bad > 0 && !piece.Time.Before(assessed.Run.Since)
		page.Pieces = append(page.Pieces, piece)
	}
	return page
}

func (l listing) piece(subject string) Piece {
	vote := l.item.vote
	piece := Piece{
		Type: itemTypes[l.Kind], ID: l.ID, ByRater: l.Kind == itemRater, Subject: subject, Time: time.UnixMicro(l.Micros).UTC(),
		Outcome: vote.Outcome(), Level: vote.Level(), Severity: vote.Severity(), Withdrawn: vote == 0, LoadKey: l.item.first.Load,
	}
	if !l.item.inherited {
		piece.Received = time.UnixMilli(l.item.first.Millis).UTC()
	}
	return piece
}

// eachWinner visits each item of a person that wins against those with its id under the person's other ids.
func (a *Registry) eachWinner(p *person, visit func(listing)) {
	for _, n := range p.members {
		for next := a.all[n].newestItem; next != 0; next = a.items.At(next - 1).next {
			item := *a.items.At(next - 1)
			_, kind, id := splitItemKey(a.itemIDs.At(next - 1))
			if item.exists() && !a.beaten(p, n, kind, id, item) {
				visit(listing{Place{item.micros, kind, id}, n, item})
			}
		}
	}
}

func (a *Registry) beaten(p *person, n uint32, kind byte, id string, item evidenceItem) bool {
	for _, other := range p.members {
		if other == n {
			continue
		}
		a.key = appendItemKey(a.key[:0], other, kind, id)
		if j, ok := a.itemIDs.FindBytes(a.key); ok && a.items.At(j).exists() {
			rival := *a.items.At(j)
			// Of two that are equal in all, as format 1 can leave them, the one under the first id is listed.
			if item.rival(rival).version() != item.version() || rival.version() == item.version() && other < n {
				return true
			}
		}
	}
	return false
}
