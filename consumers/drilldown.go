package consumers

import (
	"context"

	"github.com/credence-health/credence/internal/agents"
	"github.com/credence-health/credence/internal/patients"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

type (
	// An AgentOrder is a way to sort agents.
	AgentOrder = agents.Order
	// A Piece is the version that counts of one experience, rating, report or sanction.
	Piece = agents.Piece
	// An EvidenceFilter picks pieces. Its zero value matches all.
	EvidenceFilter = agents.EvidenceFilter
	// An EvidencePage is some of the pieces on an agent, the newest first.
	EvidencePage = agents.EvidencePage
	// A RecordFilter picks among the records that name an agent. Its zero value matches all.
	RecordFilter = patients.RecordFilter
	// A RecordPage is some of those.
	RecordPage = patients.RecordPage
)

// The orders of an [AgentFilter], besides the zero one, which is by kind and id.
const (
	ByName  = agents.ByName
	ByScore = agents.ByScore
)

// Evidence lists up to limit pieces of evidence on an agent. For more, pass the page's Next as the filter's After.
func (v *View) Evidence(who schemas.Agent, filter EvidenceFilter, limit int) (page EvidencePage) {
	r := v.reads.replica
	r.lend(func(side *patients.Assessor) { page = side.Agents.Evidence(who, filter, limit) })
	r.with(func(s *state.State) {
		for i := range page.Pieces {
			load := s.LoadOf(page.Pieces[i].LoadKey)
			page.Pieces[i].Load, page.Pieces[i].LoadName = load.ID, load.Name
		}
	})
	return page
}

// AgentRecords lists up to limit of the records that name an agent, in the same way.
func (v *View) AgentRecords(ctx context.Context, who schemas.Agent, filter RecordFilter, limit int) (page RecordPage, err error) {
	err = v.after(ctx, shard.All, false, func(ctx context.Context) error {
		return v.reads.read(ctx, func(r *patients.Reader) (err error) {
			page, err = r.Authored(ctx, who, filter, limit)
			return err
		})
	})
	return page, err
}

// ErrNoSuchField is one of the reasons why a confirmation would not count.
var ErrNoSuchField = patients.ErrNoSuchField

// Confirmable returns for each of some confirmations of one patient why it would not count, or nil.
// It puts into each the patient's id that its record is kept under.
func (v *View) Confirmable(ctx context.Context, confirmations ...*schemas.Confirmation) (refusals []error, err error) {
	if len(confirmations) == 0 {
		return nil, nil
	}
	ids, err := v.PatientIDs(ctx, confirmations[0].Patient)
	if err != nil {
		return nil, err
	}
	ctx, cancel := until(ctx, v.lifetime)
	defer cancel()
	err = v.reads.read(ctx, func(r *patients.Reader) (err error) {
		refusals, err = r.Confirmable(ctx, ids, confirmations)
		return err
	})
	return refusals, err
}

// AgentIDs returns all ids of an agent.
func (v *View) AgentIDs(who schemas.Agent) (ids []string) {
	v.reads.replica.lend(func(side *patients.Assessor) { ids = side.Agents.AllIDs(who) })
	return ids
}
