// Package cases finds the reads that nothing explains as accesses arrive, and keeps
// them as cases for a privacy officer. The rules are those of package readrules.
//
// Cases are a function of the stored facts, worked out a day at a time:
//
//  1. An owner that files a fact leaves a mark on the fact's day, in the tally [shard.Marks].
//  2. The owner of the [Shard] follows that tally. [Clerk.Spread] turns the marks into
//     the days whose judgement they can change.
//  3. [Clerk.JudgeNext] has a [Judge] go through some of those days, from what all owners
//     have committed. It stores the unusual findings, and groups each changed reader's into cases.
//
// Each step takes off the marks that it has dealt with, in the commit that holds its outcome.
// So a crash, a rollback or a second owner leaves work due, and never undone. An audit asks
// a Judge directly, which is why its marks agree with the cases and need not wait for them.
//
// Each shard has the context of its patients and readers, in hashes:
//
//	x PATIENT    by kind and id: the versions of each encounter, relationship, watch and review
//	s BUCKET     by reader: the versions of their staff event
//	y MONTH      by reader: a mark that they opened a chart then
//
// Cases are few, so one shard has them all:
//
//	cf DAY       by reader: the findings of that day that have a case
//	cr BUCKET    by reader: their docket, which lists those days and their cases
//	cc BUCKET    by id: the case
//	cw BAND      by id: when the last read was, for the cases of one state, risk and period
//	cw           by state: how many cases each such band has
//	cs           by id: a revision that has yet to be sent
//	ct           until when the revisions that were sent have been held against the store
package cases

import (
	"context"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// Shard holds the cases.
const Shard store.Shard = 0

// A Source is the rest of the store. Each method that takes a list answers for its items in turn.
type Source interface {
	shard.Source

	// Policy says what was erased or has expired.
	Policy() *erasure.Policy
	// PatientIDs returns all ids of each patient, the one that results use first.
	PatientIDs(ctx context.Context, patients []string) ([][]string, error)
	// Logs passes on the accesses that came under each id. Those outside the period may be left out.
	Logs(ctx context.Context, ids []string, period auditrec.Period, use func(i int, log auditrec.Log)) error
	// Notes returns the authors and times of the records of each patient, who is given by all their ids.
	Notes(ctx context.Context, patients [][]string) ([][]readrules.Note, error)

	// Timelines returns each reader's stops in a period, in order.
	Timelines(ctx context.Context, readers []string, period auditrec.Period) ([][]auditrec.Stop, error)
	// ReaderIDs returns all ids of a reader, under any of which they may have written.
	ReaderIDs(reader string) []string
}

type (
	day  = readrules.Day
	span = readrules.Span
)

// periodOf returns the moments of some days.
func periodOf(s span) auditrec.Period {
	return auditrec.Period{First: auditrec.MomentOf(s.From.Start()), Last: auditrec.MomentOf((s.To + 1).Start()) - 1}
}

// dayOf returns the day on which a read is judged. Timelines know only its tick, so that decides.
func dayOf(read auditrec.Moment) day { return read.Tick().Start().Day() }

// A month is 32 days, counted like them. No more than one is judged at a time.
type month int32

const monthDays = 32

func monthOf(d day) month { return month(d / monthDays) }

func (m month) days() span { return span{From: day(m) * monthDays, To: day(m+1)*monthDays - 1} }
