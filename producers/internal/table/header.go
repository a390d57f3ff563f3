package table

import (
	"slices"
	"strings"

	"github.com/credence-health/credence/schemas"
)

// The header is among this many rows that are not empty.
const maxTitleRows = 30

// A headerSearch looks for the first row that names the columns of some event.
type headerSearch struct {
	Settings
	tried   int
	closest nearMiss // of the rows so far
	final   bool     // that row was the header, but cannot be used
}

func (h *headerSearch) exhausted() bool { return h.final || h.tried >= maxTitleRows }

// try returns the layout of r if it is the header.
func (h *headerSearch) try(r row) *layout {
	if r.err == nil && isEmpty(r.cells) {
		return nil
	}
	h.tried++
	header := slices.Clone(r.cells)
	folded := make([]string, len(header))
	for i, name := range header {
		folded[i] = fold(name)
	}
	var complete []*layout
	miss := nearMiss{line: r.line, header: header, err: r.err}
	for _, l := range h.layouts(header, folded) {
		if len(l.missing) > 0 {
			miss.consider(l)
		} else {
			complete = append(complete, l)
		}
	}
	if len(complete) == 0 {
		if h.tried == 1 || miss.closerThan(h.closest) {
			h.closest = miss
		}
		return nil
	}
	l, err := h.choose(complete)
	if err != nil {
		h.closest, h.final = nearMiss{line: r.line, err: err}, true
		return nil
	}
	return l
}

// layouts binds a row to each shape that the settings allow.
func (h *headerSearch) layouts(header, folded []string) (layouts []*layout) {
	for _, s := range shapes {
		if h.Type != "" && h.Type != s.eventType {
			continue
		}
		if _, hasNames := contextNames[s.eventType]; h.Type == "" && (hasNames || s.eventType == schemas.TypeWatch) {
			if l := h.bind(header, folded, s, nil); l.showsContext() {
				layouts = append(layouts, l)
			}
			continue
		}
		for _, p := range presets {
			// Whoever names a column for the severity wants reports of a list of sanctions.
			if _, graded := h.Columns[keySeverity.String()]; p.eventType != s.eventType || graded && s.eventType == schemas.TypeSanction {
				continue
			}
			l := h.bind(header, folded, s, p)
			if len(l.missing) == 0 && (p == h.Preset || h.Preset == nil && p.recognises(folded)) {
				return []*layout{l}
			} else if p == h.Preset {
				layouts = append(layouts, l)
			}
		}
		layouts = append(layouts, h.bind(header, folded, s, nil))
	}
	return layouts
}

// choose picks among the layouts that have all their columns.
func (h *headerSearch) choose(complete []*layout) (*layout, error) {
	// Sanctions, audit commands and requests need so little that most other tables have it.
	plain := slices.DeleteFunc(slices.Clone(complete), func(l *layout) bool { return l.signs != nil })
	if len(plain) > 0 {
		complete = plain
	}
	var best []*layout
	var names []string
	for _, l := range complete {
		if !slices.ContainsFunc(complete, func(other *layout) bool { return other.covers(l) }) {
			best, names = append(best, l), append(names, string(l.eventType))
		}
	}
	switch l := best[0]; {
	case len(best) == 2 && h.shareAction(best[0], best[1]):
		l = best[1]
		l.mayBeReports = l.guessed[keyAction] && !l.has(keyDenied)
		return l, l.clash
	case len(best) > 1:
		return nil, schemas.Refusal(schemas.CauseAmbiguous, "the columns fit the types %s: choose one with --type", strings.Join(names, " and "))
	case h.Type == "" && l.signs != nil && len(l.unknown)+len(l.deletions) > 0 && !slices.ContainsFunc(l.signs, l.has):
		return nil, schemas.Refusal(schemas.CauseAmbiguous, "the columns do not tell the type of event: set --type, and name columns with --map KEY=COLUMN")
	default:
		if err := l.settleProvider(h.Columns); err != nil {
			return nil, err
		}
		return l, l.clash
	}
}

// shareAction reports whether one column, named like "action", is a report's
// severity or else an access's action. Its words then tell.
func (h *headerSearch) shareAction(report, access *layout) bool {
	_, mapped := h.Columns[keySeverity.String()]
	return !mapped && report.has(keySeverity) && access.has(keyAction) && report.columns[keySeverity] == access.columns[keyAction]
}
