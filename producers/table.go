package producers

import (
	"iter"

	"github.com/credence-health/credence/producers/internal/lookahead"
	"github.com/credence-health/credence/producers/internal/table"
	"github.com/credence-health/credence/schemas"
)

func (f *file) tableSettings() table.Settings {
	settings := f.tables
	settings.Durable, settings.Now = f.Durable, f.now
	return settings
}

func (f *file) hasHeader(text *lookahead.Buffer) bool {
	_, found := table.FindHeader(text, f.tables)
	return found
}

func (f *file) takeTable(findings iter.Seq[table.Finding]) {
	path := f.path
	f.isTable = true
	for found := range findings {
		if f.path = path; found.Sheet != "" {
			f.path += "[" + shorten(found.Sheet) + "]"
		}
		if found.Unmapped != "" {
			count(f.summary.UnmappedWords, found.Unmapped, 1)
		}
		switch {
		case found.Extra:
			if f.active() && schemas.CheckDate(found.Event, f.now) == nil {
				f.send(found.Line, found.Event)
			}
		case found.Event != nil:
			f.emit(found.Line, found.Event)
		case found.Err != nil:
			f.refuse(found.Line, found.Err)
		case found.Skipped != "":
			count(f.summary.Skipped, found.Skipped, 1)
		case found.UnknownColumn != "":
			f.unknownKey(found.UnknownColumn)
		case found.AssumedUTC:
			f.assumeUTC()
		default:
			f.notice(found.Notice)
		}
		if f.checkContext(); !f.active() {
			return
		}
	}
}
