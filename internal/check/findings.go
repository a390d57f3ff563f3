// Package check has what a dry run finds, alike for the command and for the admin's page.
package check

import (
	"context"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/schemas"
)

// Holdings is what a pipeline holds once its input is in.
type Holdings struct {
	consumers.Status
	Mismatches consumers.Mismatches
}

// HoldingsOf waits for the pipeline to file all its input.
func HoldingsOf(ctx context.Context, pipeline *consumers.Embedded) (Holdings, error) {
	view, err := pipeline.View(ctx)
	if err != nil {
		return Holdings{}, err
	}
	status, err := pipeline.Status(ctx)
	if err != nil {
		return Holdings{}, err
	}
	mismatches, err := view.Mismatches(ctx)
	return Holdings{status, mismatches}, err
}

// Findings are the part of a report that says how well the input fits together.
type Findings struct {
	Records               int                                 `json:"records"`
	Accesses              int                                 `json:"accesses"`
	UnmatchedWithdrawals  int                                 `json:"unmatched_withdrawals"`
	ReadsWithoutPatient   int                                 `json:"reads_without_patient"`
	RecordsWithoutPatient int                                 `json:"records_without_patient"`
	Coverage              map[schemas.Kind]consumers.Coverage `json:"coverage"`
	NoEvidence            []schemas.Agent                     `json:"no_evidence"`
	NoRecords             []schemas.Agent                     `json:"no_records"`
	Conflicts             []consumers.Conflict                `json:"conflicts"`
	Similar               [][]schemas.Agent                   `json:"similar"`
}

// Findings returns those of the holdings.
func (h Holdings) Findings() Findings {
	totals, ids := h.Totals, h.Mismatches
	return Findings{
		Records: totals.Records, Accesses: totals.Accesses, UnmatchedWithdrawals: totals.UnmatchedWithdrawals,
		ReadsWithoutPatient: totals.ReadsWithoutPatient, RecordsWithoutPatient: totals.RecordsWithoutPatient,
		Coverage: h.Coverage, NoEvidence: ids.NoEvidence, NoRecords: ids.NoRecords, Conflicts: ids.Conflicts, Similar: ids.Similar,
	}
}

// Against takes out the ids that input, checked by itself, would find in a store.
func (f *Findings) Against(ctx context.Context, store *consumers.View) error {
	named, err := store.Standings(ctx, f.NoEvidence)
	if err != nil {
		return err
	}
	f.NoEvidence = nil
	for who, standing := range named {
		if standing.Assessment.Evidence == (schemas.Vectors{}) {
			f.NoEvidence = append(f.NoEvidence, who)
			continue
		}
		coverage := f.Coverage[who.Kind]
		coverage.WithEvidence++
		f.Coverage[who.Kind] = coverage
	}
	rated, err := store.Standings(ctx, f.NoRecords)
	if err != nil {
		return err
	}
	f.NoRecords = nil
	for who, standing := range rated {
		if standing.Records == 0 {
			f.NoRecords = append(f.NoRecords, who)
		}
	}
	return nil
}
