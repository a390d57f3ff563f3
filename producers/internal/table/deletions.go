package table

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// findDeletion honours or refuses a column such as is_deleted, voided_at or op
// that says that its row is gone. Ignored, it would make the deletion count as
// the thing itself.
func (s *sheet) findDeletion(r row, c *cells) error {
	for _, i := range s.layout.deletions {
		header, cell := s.layout.header[i], cellAt(r.cells, i)
		if !schemas.AsksForDeletion(header, cell) {
			continue
		}
		name, onlyForDeletions := s.layout.columnName(i), schemas.DeletionKey(header)
		deleted, err := s.marksDeletion(cell)
		switch {
		case err == nil && !deleted:
			continue
		case !slices.Contains(s.layout.optional, keyWithdrawn):
			return schemas.Refusal(schemas.CauseInvalid, "the column %q says that this row was deleted, and a %s cannot be taken back: leave the row out", name, s.layout.eventType)
		case err == nil:
		case !onlyForDeletions && s.layout.eventType == schemas.TypeAccess:
			return errDeletionOfAccess(name)
		// In a status, D is as often "discharged" or "draft".
		case onlyForDeletions, strings.EqualFold(cell, "d") && !slices.Contains([]string{"op", "optype", "operation", "changetype"}, s.layout.folded[i]):
			return schemas.Refusal(schemas.CauseAmbiguous, "the column %q may say that this row was deleted: "+
				"give its word a meaning with --words WORD=withdrawn or WORD=false, or have it ignored with --map withdrawn=", name)
		}
		s.notice(r.line, "rows that the column %q marks as deleted are read as withdrawals: --map withdrawn= has it ignored", name)
		c[keyWithdrawn] = "true"
		return nil
	}
	return nil
}

func errDeletionOfAccess(column string) error {
	return schemas.Refusal(schemas.CauseAmbiguous, "the column %q speaks of a deletion: if the user deleted data, set --map action=%[1]q and --words WORD=delete; "+
		"if the row was deleted from the log, set --map withdrawn=%[1]q and --words WORD=withdrawn", column)
}

func (b *builder) isWithdrawn() bool {
	withdrawn, err := b.marksDeletion(b.cells[keyWithdrawn])
	if err != nil {
		b.unknownWord(keyWithdrawn, err)
	}
	return withdrawn
}

// marksDeletion reads a flag, or the date of a deletion. A date that lies ahead
// is a plan, and one up to 1970 or in 9999 is a database's way to write "never".
func (s *sheet) marksDeletion(cell string) (bool, error) {
	deleted, err := s.Words.flag(keyWithdrawn, cell)
	if err == nil || isNoDate(cell) {
		return deleted, nil
	}
	for _, order := range [...]DateOrder{s.DateOrder, monthFirst, dayFirst} {
		dates := s.dates
		if order != "" {
			dates.order = order
		}
		if t, _, notDate := dates.parse(keyWithdrawn, cell, s.Location, schemas.StartOfDay); notDate == nil {
			return t.Year() > 1970 && t.Before(s.Now.Add(schemas.MaxAhead)), nil
		}
	}
	return false, err
}
