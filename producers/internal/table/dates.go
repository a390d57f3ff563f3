package table

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// DateOrder says how to read a date such as 03/04/2026. The zero value leaves it to the file.
type DateOrder string

const (
	dayFirst   DateOrder = "dmy"
	monthFirst DateOrder = "mdy"
	yearFirst  DateOrder = "ymd"
)

// ParseDateOrder checks a --date-order setting.
func ParseDateOrder(setting string) (DateOrder, error) {
	switch order := DateOrder(fold(setting)); order {
	case "", dayFirst, monthFirst, yearFirst:
		return order, nil
	}
	return "", fmt.Errorf("--date-order must be dmy, mdy or ymd, not %q", setting)
}

// A form is how much a cell said about its instant.
type form int

const (
	zoned form = iota
	zoneless
	dateAlone
)

// A calendar reads the dates of one table. It respells each as RFC 3339 and
// leaves zones, ranges and the ends of days to [schemas.ParseTime].
type calendar struct {
	order                      DateOrder
	sawDayFirst, sawMonthFirst bool
	from1904                   bool // the workbook counts its days as early Macs did
}

var (
	numericDate   = regexp.MustCompile(`^(?:[A-Za-z]+,? +)?(\d{1,2})([-/.]) ?(\d{1,2})[-/.] ?(\d{4}|\d{2})\b`)
	serialDate    = regexp.MustCompile(`^([1-6]\d{4})(?:[.,](\d+))?(?: (.+))?$`) // 1927 to 2091
	compactDate   = regexp.MustCompile(`^((?:19|20)\d\d)(\d\d)(\d\d)(?:[T ]?(\d\d)(\d\d)(\d\d(?:\.\d+)?)?(Z|[-+]\d{4})?)?$`)
	unixTime      = regexp.MustCompile(`^(1\d{9})(\d{3}|\.\d{1,9})?$`) // 2001 to 2033, in seconds or milliseconds
	clockSuffix   = regexp.MustCompile(`(?i)(?:^|[T ,]+|,? at )(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))? *(?:([ap])\.?m\.?)? *(Z|UTC|GMT)? *([-+]\d\d(?::?\d\d)?)?(?: UTC)?$`)
	startsAsClock = regexp.MustCompile(`^T?\d{1,2}:\d\d`)
	dayFraction   = regexp.MustCompile(`^0(?:[.,](\d+))?$`)
	datePart      = regexp.MustCompile(`\pL+|\d+(?:st|nd|rd|th)?|[^-/., ]`)
)

func isISO(text string) bool { return len(text) >= 10 && text[4] == '-' && text[7] == '-' }

// isClock reports whether a cell is a time of day alone, as text or as a spreadsheet keeps it.
func isClock(text string) bool {
	return startsAsClock.MatchString(text) || dayFraction.MatchString(text)
}

// observe notes what some cells show of the order of day and month, and reports
// whether any of them depends on it.
func (c *calendar) observe(texts ...string) (depends bool) {
	for _, text := range texts {
		if text == "" || isISO(text) {
			continue
		}
		if m := numericDate.FindStringSubmatch(text); m != nil && !mayStartWithYear(m) {
			a, b := number(m[1]), number(m[3])
			c.sawDayFirst = c.sawDayFirst || 12 < a && a <= 31 && b <= 12
			c.sawMonthFirst = c.sawMonthFirst || 12 < b && b <= 31 && a <= 12
			depends = depends || a != b && a <= 12 && b <= 12
		}
	}
	return depends
}

// mayStartWithYear reports whether a numeric date is like 26-03-04.
func mayStartWithYear(m []string) bool {
	return m[2] == "-" && len(m[1]) == 2 && len(m[4]) == 2 && number(m[3]) <= 12
}

// maxDateBytes is more than any spelling takes.
const maxDateBytes = 100

func (c *calendar) parse(k key, text string, place *time.Location, edge schemas.DayEdge) (time.Time, form, error) {
	t, f, err := c.parseUsual(k, text, place, edge)
	if err == nil || len(text) > maxDateBytes {
		return t, f, err
	}
	text, zone := cutZoneName(usualSpelling(text))
	if zone == "" {
		return c.parseUsual(k, text, place, edge)
	}
	clock, f, err := c.parseUsual(k, text, nil, edge)
	if err != nil {
		return time.Time{}, 0, err
	}
	offset, known := zoneOffset(zone, clock, place)
	if !known || f != zoneless {
		return time.Time{}, 0, schemas.Refusal(schemas.CauseAmbiguous,
			"%q ends in a name that is no zone, or that several zones have: set --timezone to a zone that uses it, or write an offset", k)
	}
	return clock.Add(-offset), zoned, nil
}

func (c *calendar) parseUsual(k key, text string, place *time.Location, edge schemas.DayEdge) (time.Time, form, error) {
	if isISO(text) {
		if t, f, err := parseISO(k, text, place, edge); err == nil {
			return t, f, nil
		}
	}
	iso, err := c.respell(k, text)
	if err != nil {
		return time.Time{}, 0, err
	}
	t, f, err := parseISO(k, iso, place, edge)
	if err != nil {
		err = schemas.Refusal(schemas.CauseInvalid, "%q is not a date that exists, in a spelling such as 2026-03-01 09:30, 1 Mar 2026 or 01/03/2026", k)
	}
	return t, f, err
}

func parseISO(k key, text string, place *time.Location, edge schemas.DayEdge) (time.Time, form, error) {
	t, noZone, err := schemas.ParseTime(k.String(), text, place, edge)
	switch {
	case len(text) == len(time.DateOnly):
		return t, dateAlone, err
	case noZone:
		return t, zoneless, err
	}
	return t, zoned, err
}

// respell returns the empty string for what is no date.
func (c *calendar) respell(k key, text string) (string, error) {
	if len(text) > maxDateBytes {
		return "", nil
	}
	text = strings.Join(strings.Fields(text), " ") // also the narrow space before AM
	if m := serialDate.FindStringSubmatch(text); m != nil {
		return c.fromSerial(number(m[1]), m[2], m[3]), nil
	}
	if m := compactDate.FindStringSubmatch(text); m != nil {
		if m[4] == "" {
			return m[1] + "-" + m[2] + "-" + m[3], nil
		}
		return fmt.Sprintf("%s-%s-%sT%s:%s:%s%s", m[1], m[2], m[3], m[4], m[5], cmp.Or(m[6], "00"), m[7]), nil
	}
	if m := unixTime.FindStringSubmatch(text); m != nil {
		seconds := time.Unix(int64(number(m[1])), 0).UTC().Format(localTime)
		return seconds + "." + cmp.Or(strings.TrimPrefix(m[2], "."), "0") + "Z", nil
	}
	text, clock := cutClock(text)
	year, month, day, err := c.split(k, text)
	return fmt.Sprintf("%04d-%02d-%02d%s", year, month, day, clock), err
}

// fromSerial reads a spreadsheet's count of days, whose time of day is its
// fraction or came from a column of its own.
func (c *calendar) fromSerial(days int, fraction, clock string) string {
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if c.from1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	}
	day := epoch.AddDate(0, 0, days)
	if m := dayFraction.FindStringSubmatch(clock); m != nil {
		return day.Add(timeOfDay(m[1])).Format(localTime)
	}
	switch rest, clock := cutClock(clock); {
	case rest != "":
		return ""
	case clock != "" || strings.Trim(fraction, "0") == "":
		return day.Format(time.DateOnly) + clock
	}
	return day.Add(timeOfDay(fraction)).Format(localTime)
}

const localTime = "2006-01-02T15:04:05.999"

// timeOfDay returns the roundest time that the decimals of a day can stand for:
// .3958 is 09:30, not 09:29:57.12.
func timeOfDay(decimals string) time.Duration {
	const day = float64(24 * time.Hour)
	fraction, _ := strconv.ParseFloat("0."+decimals, 64)
	exact := time.Duration(fraction * day)
	slack := time.Duration(day * math.Pow10(-len(decimals)) / 2)
	for _, unit := range [...]time.Duration{time.Minute, time.Second} {
		if rounded := exact.Round(unit); (rounded - exact).Abs() <= slack {
			return rounded
		}
	}
	return exact.Round(time.Millisecond)
}

// cutClock splits off a time of day, and respells it to follow a date.
func cutClock(text string) (date, clock string) {
	m := clockSuffix.FindStringSubmatch(text)
	if m == nil {
		return text, ""
	}
	hour, half, utc, offset := number(m[1]), strings.ToLower(m[4]), m[5], m[6]
	switch {
	case half != "" && hour > 12:
		return text, ""
	case half == "a":
		hour %= 12
	case half == "p":
		hour = hour%12 + 12
	}
	if offset == "" && utc != "" {
		offset = "Z"
	}
	return strings.TrimSuffix(text, m[0]), fmt.Sprintf("T%02d:%s:%s%s", hour, m[2], cmp.Or(m[3], "00"), offset)
}

// split returns zeros for what is no date.
func (c *calendar) split(k key, text string) (year, month, day int, err error) {
	var numbers []string
	monthAt := -1
	for _, part := range datePart.FindAllString(strings.ToLower(text), -1) {
		switch named := monthNamed(part); {
		case isDigit(part[0]):
			numbers = append(numbers, strings.TrimRight(part, "stndrh"))
		case named != 0 && month == 0:
			month, monthAt = named, len(numbers)
		case !isWeekday(part) && part != "of":
			return 0, 0, 0, nil
		}
	}
	switch {
	case month != 0 && len(numbers) == 2 && (len(numbers[0]) == 4 || c.order == yearFirst && monthAt == 1 && len(numbers[1]) == 2):
		return fullYear(numbers[0]), month, number(numbers[1]), nil
	case month != 0 && len(numbers) == 2:
		return fullYear(numbers[1]), month, number(numbers[0]), nil
	case month != 0 || len(numbers) != 3:
		return 0, 0, 0, nil
	case len(numbers[0]) == 4, c.order == yearFirst && len(numbers[2]) <= 2:
		return fullYear(numbers[0]), number(numbers[1]), number(numbers[2]), nil
	}
	m := numericDate.FindStringSubmatch(text)
	if m == nil {
		return 0, 0, 0, nil
	}
	month, day, err = c.monthAndDay(k, m)
	return fullYear(m[4]), month, day, err
}

func (c *calendar) monthAndDay(k key, m []string) (month, day int, err error) {
	a, b := number(m[1]), number(m[3])
	switch {
	case c.order == dayFirst && b > 12, c.order == monthFirst && a > 12:
		return 0, 0, schemas.Refusal(schemas.CauseInvalid, "%q has no such month when read with --date-order %s", k, c.order)
	case c.order == dayFirst:
		return b, a, nil
	case c.order == monthFirst:
		return a, b, nil
	case mayStartWithYear(m):
		return 0, 0, schemas.Refusal(schemas.CauseAmbiguous, "%q could start with the day, the month or the year: set --date-order to dmy, mdy or ymd", k)
	case a == b, b > 12, a <= 12 && c.sawMonthFirst && !c.sawDayFirst:
		return a, b, nil
	case a > 12, c.sawDayFirst && !c.sawMonthFirst:
		return b, a, nil
	case c.sawDayFirst:
		return 0, 0, schemas.Refusal(schemas.CauseAmbiguous, "%q could start with the day or the month, and the file has dates of both kinds: correct them, or set --date-order", k)
	}
	return 0, 0, schemas.Refusal(schemas.CauseAmbiguous, "%q could start with the day or the month, and no date in the file shows which: set --date-order to dmy or mdy", k)
}

// fullYear takes two digits to mean 1969 to 2068, as POSIX does.
func fullYear(digits string) int {
	switch year := number(digits); {
	case len(digits) == 4:
		return year
	case len(digits) != 2:
		return -1
	case year < 69:
		return 2000 + year
	default:
		return 1900 + year
	}
}

func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(word, day.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

// number reads digits that a pattern has matched. Too many give a number that no date has.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
