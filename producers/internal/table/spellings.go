package table

import (
	"regexp"
	"strings"
	"time"
)

// A rewrite turns one program's spelling of a time into a more usual one.
type rewrite struct {
	from *regexp.Regexp
	to   string
}

func rewriting(from, to string) rewrite { return rewrite{regexp.MustCompile(from), to} }

var unusualSpellings = []rewrite{
	rewriting(`^\[(.*)\]$`, "$1"),                                                                     // [03/Nov/2026:10:00:00 -0500], Apache
	rewriting(`^\\?/Date\((\d{13})(?:[-+]\d{4})?\)\\?/$`, "$1"),                                       // /Date(1793718000000)/, .NET
	rewriting(`^(1\d{9})(\d{6}|\d{9})$`, "$1.$2"),                                                     // Unix microseconds and nanoseconds
	rewriting(`(:\d\d(?:\.\d+)? ?(?:GMT)?(?:Z|[-+]\d\d:?\d\d))(?: \(.*\)|\[.*\]| [A-Z]{3,5})$`, "$1"), // an offset, then its name
	rewriting(`^(.*\d) (\d\d?:\d\d\S*(?: \S+){0,2}) (\d{4})$`, "$1 $3 $2"),                            // Tue Nov 03 10:00:00 EST 2026, date(1) and Java
	rewriting(`^(\d\d?[-/]?[A-Za-z]{3}[-/]?\d{2,4}):`, "$1 "),                                         // 03NOV2026:10:00:00, SAS
	rewriting(`(\d)(?: @ | - |_)(\d\d?:\d\d)`, "$1 $2"),                                               // Nov 3, 2026 @ 10:00:00.000, Kibana
	rewriting(`^([^:]*\d)[ T-](\d\d|[1-9])\.(\d\d)\.(\d\d)\b`, "$1 $2:$3:$4"),                         // 03-NOV-26 10.00.00.000000 AM, Oracle and Db2
	rewriting(`^([^:]*\d) (\d\d|[1-9])\.(\d\d)( ?[AaPp][Mm])?$`, "$1 $2:$3$4"),                        // 3.11.2026 10.00
	rewriting(`(:\d\d:\d\d):(\d{3})`, "$1.$2"),                                                        // Nov 3 2026 10:00:00:000AM, SQL Server
}

func usualSpelling(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	for _, r := range unusualSpellings {
		text = r.from.ReplaceAllString(text, r.to)
	}
	return text
}

var periods = []rewrite{
	rewriting(`^((?:19|20)\d\d)(?:\.0)?$`, "$1-01-01"),
	rewriting(`^((?:19|20)\d\d)[-/](\d\d?)$`, "$1/$2/1"),
	rewriting(`^(\d\d?)[-/]((?:19|20)\d\d)$`, "$2/$1/1"),
	rewriting(`^([A-Za-z]+)[-., ]+((?:19|20)\d\d)$`, "1 $1 $2"),
}

// firstDay respells a year or a month as its first day. That is exact enough
// for evidence, which ages by the month, but not for an access.
func firstDay(text string) string {
	if isISO(text) || len(text) > len("September, 2026") {
		return text
	}
	for _, r := range periods {
		if r.from.MatchString(text) {
			return r.from.ReplaceAllString(text, r.to)
		}
	}
	return text
}

var zoneName = regexp.MustCompile(`^(.*:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?) \(?([A-Za-z]{2,5}|[A-Za-z]+/[A-Za-z_/]+)\)?$`)

// cutZoneName splits off the name that follows a clock, such as EST.
func cutZoneName(text string) (rest, zone string) {
	m := zoneName.FindStringSubmatch(text)
	if m == nil || strings.EqualFold(m[2], "AM") || strings.EqualFold(m[2], "PM") {
		return text, ""
	}
	return m[1], strings.ToUpper(m[2])
}

// hoursEast has the abbreviations with one meaning in practice. CST, IST, BST
// and AST each name several zones, and are read only as --timezone uses them.
var hoursEast = map[string]int{
	"UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
	"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}

// zoneOffset returns how far ahead of UTC a named zone is, around the time that
// a clock shows. A place that uses the name in that season or the other decides.
func zoneOffset(zone string, clock time.Time, place *time.Location) (offset time.Duration, known bool) {
	if place != nil {
		for _, months := range [...]int{0, -4, 4, 8} {
			if name, seconds := clock.AddDate(0, months, 0).In(place).Zone(); strings.EqualFold(name, zone) {
				return time.Duration(seconds) * time.Second, true
			}
		}
		if strings.EqualFold(place.String(), zone) {
			year, month, day := clock.Date()
			_, seconds := time.Date(year, month, day, clock.Hour(), clock.Minute(), 0, 0, place).Zone()
			return time.Duration(seconds) * time.Second, true
		}
	}
	hours, known := hoursEast[zone]
	return time.Duration(hours) * time.Hour, known
}
