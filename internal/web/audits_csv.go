package web

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

// rows has the page's accesses by time. The first page also has a row for each time of
// which the log says nothing, so that a saved report does not pass for complete.
func (p auditPage) rows() ([][]string, string) {
	header := []string{"time", "until", "doctor", "doctor_name", "role", "department", "action", "denied", "purpose", "indicators", "withdrawn", "unusual", "remark"}
	type row struct {
		time  time.Time
		cells []string
	}
	var rows []row
	for i, a := range slices.Concat(p.Accesses, p.OtherAccesses, p.WithdrawnAccesses) {
		rows = append(rows, row{a.Time, []string{
			sheet.Time(a.Time), "", a.Doctor, a.DoctorName, a.Role, a.Department, string(a.Action), strconv.FormatBool(a.Denied), a.Purpose,
			indicatorsCell(&a), strconv.FormatBool(i >= len(p.Accesses)+len(p.OtherAccesses)), unusualCell(&a), sheet.Sentences(a.Reasons),
		}})
	}
	for _, gap := range p.unlogged() {
		cells := make([]string, len(header))
		cells[0], cells[1], cells[len(cells)-1] = sheet.Time(gap.From), sheet.Time(gap.To), "The log has no access to any chart in this time, so reads may be missing."
		rows = append(rows, row{gap.From, cells})
	}
	slices.SortStableFunc(rows, func(a, b row) int { return a.time.Compare(b.time) })
	table := [][]string{header}
	for _, r := range rows {
		table = append(table, r.cells)
	}
	return table, p.Next
}

// unlogged returns the gaps in the log, and the parts of the period that lie before or after it. An open end is zero.
func (p auditPage) unlogged() []consumers.Gap {
	switch {
	case !p.isFirst:
		return nil
	case p.LogFrom.IsZero():
		return []consumers.Gap{{From: p.from, To: p.to}}
	}
	gaps := slices.Clone(p.LogGaps)
	if p.from.Before(p.LogFrom) {
		gaps = append(gaps, consumers.Gap{From: p.from, To: p.LogFrom.Add(-time.Millisecond)})
	}
	if p.to.IsZero() || p.to.After(p.LogTo) {
		gaps = append(gaps, consumers.Gap{From: p.LogTo.Add(time.Millisecond), To: p.to})
	}
	return gaps
}

// indicatorsCell is empty where the whole chart was opened.
func indicatorsCell(a *schemas.AuditedAccess) string {
	names := make([]string, len(a.Indicators))
	for i, name := range a.Indicators {
		names[i] = cmp.Or(a.Displays[name], name)
	}
	return strings.Join(names, "; ")
}

// unusualCell is empty where the read was not judged, or the caller may not know.
func unusualCell(a *schemas.AuditedAccess) string {
	if a.Unusual == nil || a.Judged != nil {
		return ""
	}
	return strconv.FormatBool(*a.Unusual)
}
