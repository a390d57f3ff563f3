package producers

import (
	"cmp"
	"regexp"
	"strings"
)

// A log that has been rotated keeps its ending before a number or a date.
var rotated = regexp.MustCompile(`(?i)^(.*\.(?:jsonl?|ndjson|csv|tsv|hl7|log))[-._](\d[-_\d]*)(?:\.gz)?$`)

// cutRotation returns the name that a file had while it was written to, and its number or date, if any.
func cutRotation(name string) (live, mark string) {
	if parts := rotated.FindStringSubmatch(name); parts != nil {
		return parts[1], parts[2]
	}
	return name, ""
}

// byNameAndAge puts the files of one log in the order in which they were written,
// so that a correction comes after what it corrects: x.jsonl.10, x.jsonl.2, x.jsonl.
func byNameAndAge(a, b string) int {
	const shortestDate = len("202601")
	a, markA := cutRotation(a)
	b, markB := cutRotation(b)
	switch {
	case a != b:
		return strings.Compare(a, b)
	case len(markA) >= shortestDate && len(markB) >= shortestDate:
		return strings.Compare(markA, markB)
	}
	return cmp.Or(cmp.Compare(len(markB), len(markA)), strings.Compare(markB, markA)) // the highest number is the oldest
}
