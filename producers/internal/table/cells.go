package table

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/credence-health/credence/schemas"
)

// ErrNotUTF8 refuses text in an encoding that was not named.
var ErrNotUTF8 = schemas.Refusal(schemas.CauseMalformed,
	"not UTF-8 text: save the file as UTF-8, or set --encoding (Windows often writes windows-1252)")

// cells has the cleaned text of each key of one row. Other columns, which may
// hold anything about a patient, get no further than this.
type cells [keyCount]string

func isEmpty(row []string) bool {
	return !slices.ContainsFunc(row, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

var rowCount = regexp.MustCompile(`^\(\d+ rows?( affected)?\)$`)

// isFiller reports whether a row is empty, repeats the header, or is the rule
// or the count that a database client prints around its rows.
func (l *layout) isFiller(row []string) bool {
	if !slices.ContainsFunc(row, func(cell string) bool { return strings.Trim(cell, "-= \t\u00a0\x1a") != "" }) {
		return true
	}
	return slices.EqualFunc(row, l.header, func(a, b string) bool { return strings.EqualFold(trim(a), trim(b)) }) ||
		strings.HasPrefix(row[0], "(") && rowCount.MatchString(row[0]) && isEmpty(row[1:])
}

// checkWidth refuses a long row, whose cells have shifted. A short one has only
// left off its empty cells.
func (l *layout) checkWidth(row []string) error {
	if len(row) <= len(l.header) || isEmpty(row[len(l.header):]) {
		return nil
	}
	return schemas.Refusal(schemas.CauseMalformed,
		"%d cells under a header of %d: put quotes around a cell that holds the delimiter", len(row), len(l.header))
}

func (l *layout) pick(row []string, c *cells) error {
	*c = cells{}
	for k, i := range l.columns {
		c[k] = cellAt(row, i)
	}
	for k, cell := range c {
		switch {
		case cell == "":
		case l.guessed[k]:
			c[k] = strings.ToValidUTF8(cell[:min(len(cell), schemas.MaxNameBytes)], "")
		case !utf8.ValidString(cell):
			return ErrNotUTF8
		case cell[0] == '#' && formulaError.MatchString(cell):
			return schemas.Refusal(schemas.CauseInvalid, "%q holds a spreadsheet's error mark, such as #N/A or ####, in place of a value", key(k))
		}
	}
	return nil
}

func cellAt(row []string, column int) string {
	if column >= len(row) {
		return ""
	}
	return clean(row[column])
}

// onlyContinues reports whether all that a row says comes from cells merged with
// those above: it is then the lower part of a tall row, and no event of its own.
func (l *layout) onlyContinues(r row) bool {
	if len(r.merged) == 0 {
		return false
	}
	for _, i := range l.columns {
		if cellAt(r.cells, i) != "" && !slices.Contains(r.merged, i) {
			return false
		}
	}
	return true
}

var formulaError = regexp.MustCompile(`^#(#+|N/A|[A-Z/0]+[!?])$`)

// trim also removes the byte-order mark of a file that was appended to another,
// and the zero bytes that pad a field of fixed width.
func trim(cell string) string {
	return strings.TrimSpace(strings.TrimRight(strings.TrimPrefix(cell, "\uFEFF"), "\x00"))
}

// clean undoes the two ways of making a spreadsheet keep a cell as text, ="007"
// and '007, and empties a cell that only says that it is empty.
func clean(cell string) string {
	cell = trim(cell)
	switch cell {
	case "NULL", "null", `\N`, "N/A", "n/a", "NA", "NaN", "nan", "-":
		return ""
	}
	switch {
	case len(cell) >= 3 && strings.HasPrefix(cell, `="`) && strings.HasSuffix(cell, `"`):
		return strings.TrimSpace(cell[2 : len(cell)-1])
	case len(cell) >= 2 && cell[0] == '\'' && strings.IndexByte("0123456789=+-@", cell[1]) >= 0 && !strings.HasSuffix(cell, "'"):
		return cell[1:]
	}
	return cell
}

var (
	// 1.23E+09 has lost its digits. 12E45 could be an id.
	scientific = regexp.MustCompile(`^\d([.,]\d+[Ee]\+?|[Ee]\+)\d+$`)
	// 1,234,567 and 1234567.0 have kept them, but would match nothing as they stand.
	formatted = regexp.MustCompile(`^([1-9]\d{0,2}(,\d{3})+(\.0+)?|\d+[.,]00?)$`)
)

// checkID refuses an id that a spreadsheet took for a number and rewrote.
func checkID(k key, id string) error {
	if id == "" || !isDigit(id[0]) || !strings.ContainsAny(id, ".,+") || !scientific.MatchString(id) && !formatted.MatchString(id) {
		return nil
	}
	return schemas.Refusal(schemas.CauseInvalid,
		"%q was turned into a number such as 1.23E+09 or 1,234.0, and may have lost digits: export it as text, in CSV if it is over 15 digits", k)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func allDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// splitList splits at semicolons, bars and line breaks, except for the bar
// between a FHIR system and its code, as in http://loinc.org|8480-6.
func splitList(cell string) (list []string) {
	for part := range strings.FieldsFuncSeq(cell, func(r rune) bool { return r == ';' || r == '\n' }) {
		system := ""
		for name := range strings.SplitSeq(part, "|") {
			switch name = strings.TrimSpace(name); {
			case len(list) > schemas.MaxItems: // enough to be refused
				return list
			case system != "":
				list[len(list)-1], system = system+"|"+name, ""
			case name != "":
				list = append(list, name)
				if strings.Contains(name, "://") || strings.HasPrefix(name, "urn:") {
					system = name
				}
			}
		}
	}
	return list
}
