package shard

import (
	"errors"
	"fmt"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// Progress says how far into the journal a shard is. It stands in the shard's
// head, and the owner repeats it in the journal after each commit.
type Progress struct {
	Version int64          // grows with each commit
	Filed   store.Position // the last entry whose sections the shard has, as a [Backlog] numbers them
	Folded  uint64         // the number of the last entry whose accesses have left the inbox
}

// Reached reports whether p is in no way behind q.
func (p Progress) Reached(q Progress) bool {
	return p.Version >= q.Version && p.Filed.Seq >= q.Filed.Seq && p.Folded >= q.Folded
}

// Write appends the progress.
func (p Progress) Write(w *pack.Writer) {
	w.Int(p.Version)
	w.Uint(p.Filed.Seq)
	w.Hash(p.Filed.Token)
	w.Uint(p.Folded)
}

// ReadProgress takes what [Progress.Write] appended.
func ReadProgress(r *pack.Reader) Progress {
	return Progress{r.Int(), store.Position{Seq: r.Uint(), Token: r.Hash()}, r.Uint()}
}

// Totals count what a shard holds.
type Totals struct {
	Records    int64
	Verdicts   [4]int64 // of the records' newest results, by rank
	Superseded int64    // events that lost to another version as they arrived

	Patients int64 // with accesses
	Accesses int64

	ReadsWithoutPatient, RecordsWithoutPatient int64
	KeptOut                                    int64 // facts that came although they were erased, or too old to keep
	// The first and last access in Unix milliseconds, or 0 if there is none.
	LogFrom, LogTo int64
}

// Add counts in another shard.
func (t *Totals) Add(u Totals) {
	theirs := u.counts()
	for i, count := range t.counts() {
		*count += *theirs[i]
	}
	if t.LogFrom == 0 || u.LogFrom != 0 && u.LogFrom < t.LogFrom {
		t.LogFrom = u.LogFrom
	}
	t.LogTo = max(t.LogTo, u.LogTo)
}

func (t *Totals) counts() []*int64 {
	return []*int64{
		&t.Records, &t.Verdicts[0], &t.Verdicts[1], &t.Verdicts[2], &t.Verdicts[3], &t.Superseded,
		&t.Patients, &t.Accesses, &t.ReadsWithoutPatient, &t.RecordsWithoutPatient, &t.KeptOut,
	}
}

// A Head is the part of a shard that every commit replaces.
type Head struct {
	Progress
	Totals

	InboxRows, InboxBytes int64 // of the accesses that wait to be folded
	// The lists of unfinished tasks have numbers from the first up to the second.
	FirstTaskList, NextTaskList int64
	// Reported is the number of the entry up to which the journal had the owner's reports
	// before this commit. What filing later ones has made may have been lost with the owner.
	Reported        int64
	ReminderBatches int64 // that package links has kept, ever
	SoughtCodes     int64 // in the patients' vocabularies
	Swept           int64 // the edition of the rules of erasure by which the shard was last swept

	token   uint64 // random, so that two owners never write the same head
	tallies [tallies]tallyHead
}

// numbers lists what a head stores after its progress and tokens. New ones go at the end.
func (h *Head) numbers() []*int64 {
	numbers := append(h.counts(), &h.LogFrom, &h.LogTo, &h.InboxRows, &h.InboxBytes, &h.FirstTaskList, &h.NextTaskList, &h.Reported, &h.ReminderBatches, &h.SoughtCodes, &h.Swept)
	for i := range h.tallies {
		t := &h.tallies[i]
		numbers = append(numbers, &t.sum, &t.last.number, &t.last.token, &t.oldest, &t.sumBytes, &t.changeBytes)
	}
	return numbers
}

func (h *Head) pack() string {
	w := make(pack.Writer, 0, 96)
	h.Write(&w)
	w.Hash(h.token)
	for _, n := range h.numbers() {
		w.Int(*n)
	}
	return string(w)
}

func unpackHead(packed string) (h Head, err error) {
	if packed == "" {
		return h, nil
	}
	r := pack.NewReader(packed)
	h.Progress, h.token = ReadProgress(r), r.Hash()
	for _, n := range h.numbers() {
		*n = r.Int()
	}
	if err := r.Err(); err != nil {
		return h, fmt.Errorf("read the head of a shard: %w", err)
	}
	return h, nil
}

var (
	// ErrBehind means that a shard lacks commits that the journal tells of: its server
	// has rolled back. The owner will mend it, so the read is worth another try.
	ErrBehind = errors.New("a shard is behind the journal")

	// ErrConflict means that a shard is not as its owner left it, because of another
	// owner or a rollback. The owner must drop all that it has not committed.
	ErrConflict = errors.New("a shard has changed under its owner")

	// ErrLost means that a shard lacks sections that the journal no longer has.
	ErrLost = errors.New("the store has lost more of a shard than the journal can replace")
)
