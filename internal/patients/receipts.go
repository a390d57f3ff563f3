package patients

import (
	"context"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// ReceiptsAfter visits the receipts of the newest results of a kind that are above
// a revision. It costs a pass over the store.
func ReceiptsAfter(ctx context.Context, r *shard.Reader, kind publication.Kind, revision int64, visit func(publication.Receipt)) error {
	offer := func(s publication.Subject, p publication.Published) {
		if s.Kind == kind && p.Revision > revision {
			visit(publication.Receipt{Subject: s, Published: p})
		}
	}
	prefix := questionsPrefix
	if kind == publication.Record {
		prefix = recordsPrefix
	}
	return r.Keys(ctx, prefix, func(keys []store.Scan) error {
		rows, err := r.Rows(ctx, keys)
		for i := 0; i < len(rows) && err == nil; i++ {
			var records []record
			var questions []question
			if kind == publication.Record {
				records, err = recordsUnder(keys[i], rows[i])
			} else {
				questions, err = unpackQuestions(splitRows(keys[i], rows[i]))
			}
			for j := range records {
				offer(records[j].subject(), records[j].published)
			}
			for _, q := range questions {
				offer(q.subject(publication.Audit), q.audit)
				offer(q.subject(publication.Recommendation), q.recommendation)
			}
		}
		return err
	})
}

// ReceiptsIn visits the receipts in some entries, which their shards may not have yet.
func ReceiptsIn(entries []shard.Entry, visit func(publication.Receipt)) {
	for _, e := range entries {
		for _, section := range e.Sections {
			for r := pack.NewReader(section.Facts); section.Lane == shard.Receipts && r.More(); {
				visit(publication.ReadReceipt(r))
			}
		}
	}
}
