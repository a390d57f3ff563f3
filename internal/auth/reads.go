package auth

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/schemas"
)

// What names a way of reading patient data.
type What string

// The ways of reading.
const (
	ReadRecords         What = "records"
	ReadAudit           What = "audit"
	ReadRecommendations What = "recommendations"
	ReadStream          What = "stream"
	ReadCases           What = "cases" // the worklist
	ReadCase            What = "case"
	ReadReader          What = "reader"        // all that one reader opened
	ReadAgentRecords    What = "agent_records" // the records that name an agent
	ReadHook            What = "hook"          // an EHR asked for a card
	ReadConfirmation    What = "confirmation"
	ReadReads           What = "reads" // this log itself
)

// Whats lists every way of reading.
func Whats() []What {
	return append(adminWhats(), ReadRecords, ReadAudit, ReadRecommendations, ReadStream, ReadCases, ReadCase, ReadReader,
		ReadAgentRecords, ReadHook, ReadConfirmation, ReadReads)
}

// A Read says that patient data was about to be given to a caller.
type Read struct {
	Time    time.Time `json:"time"`
	Reader  string    `json:"reader"` // the caller's id
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	What    What      `json:"what"`
	Patient string    `json:"patient,omitzero"` // empty where the whole log of reads was read
	// Erased stands in place of a patient who was erased later. If they were the reader, it does for that too.
	Erased bool `json:"erased,omitzero"`
}

// Reads is the log of who read patient data. None of it is kept in memory.
type Reads struct {
	log      ledger.Log[Read]
	erasures *erasures
}

// NewReads returns the log of reads in a store.
func NewReads(store ledger.Store) Reads {
	return Reads{ledger.NewLog[Read](store, readsLog), newErasures(store)}
}

// Record returns once a read of each patient is durable. The data must not be given out before.
func (rs Reads) Record(ctx context.Context, c Caller, as Role, what What, patients ...string) error {
	if len(patients) == 0 {
		return nil
	}
	reads := make([]Read, len(patients))
	for i, patient := range patients {
		reads[i] = Read{Time: time.Now().UTC(), Reader: c.ID, Name: c.Name, Role: as, What: what, Patient: patient}
	}
	return rs.log.Append(ctx, reads...)
}

// A ReadFilter picks reads. Empty values match all.
type ReadFilter struct {
	Patient  []string // all ids of one
	Reader   string   // the id or the name of a caller, in any letter case
	From, To time.Time
	What     []What
	Before   int64 // what [Reads.Page] returned for the page before
}

// matches cleans the id of a read, since an earlier release logged it as the caller spelled it.
func (f ReadFilter) matches(r Read) bool {
	return (f.Patient == nil || slices.Contains(f.Patient, schemas.CleanID(r.Patient))) &&
		(len(f.What) == 0 || slices.Contains(f.What, r.What)) &&
		(f.Reader == "" || f.Reader == r.Reader || strings.EqualFold(f.Reader, r.Name)) && !r.Time.Before(f.From) && (f.To.IsZero() || !r.Time.After(f.To))
}

// maxClockSkew is how far out of order the reads of several workers may be in the log.
const maxClockSkew = 24 * time.Hour

// Page returns up to limit reads, newest first, and where the next page starts:
// 0 after the last. It holds only the page and a few megabytes of the log in memory.
//
// The log has no index, so Page searches back until the page is full or the log
// begins. If that would outlast the deadline of ctx, it stops at half the time
// left, with a short or empty page and a next. So only a next of 0 means that
// there are no more reads, and a log of any length can be searched to its start.
func (rs Reads) Page(ctx context.Context, f ReadFilter, limit int) (page []Read, next int64, err error) {
	end, err := rs.log.End(ctx)
	if err != nil {
		return nil, 0, err
	}
	erased, err := rs.erasures.current(ctx)
	if err != nil {
		return nil, 0, err
	}
	if f.Before > 0 {
		end = min(end, f.Before)
	}
	search := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		search, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	for entry, err := range rs.log.Backward(ctx, 0, end) {
		if err != nil {
			return nil, 0, err
		}
		if entry.Value.Time.Add(maxClockSkew).Before(f.From) {
			break
		}
		if entry.Value.mask(erased); f.matches(entry.Value) {
			page = append(page, entry.Value)
		}
		if len(page) == limit || search.Err() != nil {
			return page, entry.Position, ctx.Err()
		}
	}
	return page, 0, nil
}
