package identity

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/erasure"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// Facts are those that are to be filed together. The zero value is empty.
type Facts struct {
	statements []statementFact
	hints      []hintFact
}

// A statementFact has a version of a statement, or none if its row is only to be looked over.
type statementFact struct {
	cell    store.Cell
	version *versions.Version[packedStatement]
}

type hintFact struct {
	cell store.Cell
	time time.Time // of its statement
}

// Read adds the facts of a section.
func (f *Facts) Read(section string) error {
	r := pack.NewReader(section)
	for r.More() {
		if cell := cellOf(r.Text(), r.Text()); strings.HasPrefix(cell.Field, hintPrefix) {
			f.hints = append(f.hints, hintFact{cell, r.Time()})
		} else {
			f.statements = append(f.statements, statementFact{cell, new(versions.Read(packedStatement(r.Text()), r))})
		}
	}
	return r.Err()
}

// Undo has a statement drop the versions that only undone loads gave.
func (f *Facts) Undo(id string, from Source) {
	f.statements = append(f.statements, statementFact{cell: cellOf(id, string(from))})
}

// A Filer files facts in an owner's shards.
type Filer struct {
	Tx     *shard.Tx
	Undone versions.Undone
	Policy *erasure.Policy

	// Loaded is told of each statement that a load gives, so that an undo can find it.
	Loaded func(store.Cell, schemas.LoadKey)
	// Superseded is told of each alias that lost to another version as it arrived.
	Superseded func(store.Shard, schemas.Stamp)
	// Changing, unless nil, is called before and after statements change which ids they join. It gets those ids, and a shard of the owner's.
	Changing func(ctx context.Context, in store.Shard, ids []string) error
}

// File applies facts. Filing them again, or in another order, changes no outcome.
func (fr Filer) File(ctx context.Context, facts *Facts) error {
	for _, h := range facts.hints {
		switch id, other := idOf(h.cell), h.cell.Field[len(hintPrefix):]; {
		case fr.erased(other, h.time):
			fr.markErasedClaim(id, other)
		case !fr.erased(id, h.time):
			fr.Tx.Set(h.cell, "1")
		}
	}
	if len(facts.statements) == 0 {
		return nil
	}
	cells := make([]store.Cell, len(facts.statements))
	for i, s := range facts.statements {
		cells[i] = s.cell
	}
	rows, err := fr.Tx.Get(ctx, cells)
	if err != nil {
		return err
	}
	histories := make(map[store.Cell]history, len(cells))
	var changed []string
	for i, s := range facts.statements {
		h, read := histories[s.cell]
		if !read {
			if h, err = unpackHistory(rows[i]); err != nil {
				return fmt.Errorf("read a patient's other ids in shard %d: %w", s.cell.Shard, err)
			}
		}
		before := joinedBy(h)
		histories[s.cell] = fr.apply(h, s)
		if after := joinedBy(histories[s.cell]); before.pack() != after.pack() {
			changed = append(append(append(changed, idOf(s.cell)), before.named()...), after.named()...)
		}
	}
	if err := fr.tell(ctx, cells[0].Shard, changed); err != nil {
		return err
	}
	for cell, h := range histories {
		fr.Tx.Set(cell, packHistory(h))
	}
	return fr.tell(ctx, cells[0].Shard, changed)
}

// joinedBy returns the winning statement without its time.
func joinedBy(h history) Statement {
	if len(h) == 0 {
		return Statement{}
	}
	s := h[0].Content.unpack()
	return Statement{Claims: s.Claims, Survivors: s.Survivors, Identifiers: s.Identifiers}
}

func (fr Filer) tell(ctx context.Context, in store.Shard, ids []string) error {
	if fr.Changing == nil || ids == nil {
		return nil
	}
	return fr.Changing(ctx, in, ids)
}

func (fr Filer) apply(h history, s statementFact) history {
	if s.version == nil || fr.Undone.Covers(s.version.First) {
		return h.Without(fr.Undone)
	}
	for _, v := range fr.withoutErased(idOf(s.cell), history{*s.version}) {
		var superseded bool
		// A Patient that loses is counted with the other FHIR resources.
		if h, superseded = h.Add(v); superseded && s.cell.Field != string(FromFHIR) {
			fr.Superseded(s.cell.Shard, v.First)
		}
		fr.Loaded(s.cell, v.First.Load)
	}
	return h
}

func idOf(c store.Cell) string { return c.Key[len(Prefix):] }
