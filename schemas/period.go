package schemas

import "time"

// ParsePeriod reads the ends of a period as an event's would be read, in UTC unless they have a zone. An empty one is open.
func ParsePeriod(fromText, toText string) (from, to time.Time, err error) {
	if fromText != "" {
		from, _, err = ParseTime("from", fromText, time.UTC, StartOfDay)
	}
	if toText != "" && err == nil {
		to, _, err = ParseTime("to", toText, time.UTC, EndOfDay)
	}
	if err == nil && !to.IsZero() && from.After(to) {
		err = refuse(CauseInvalid, `"from" is after "to"`)
	}
	return from, to, err
}
