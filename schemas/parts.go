package schemas

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// EncodeParts returns a result's JSON as one message if that is within
// maxBytes, and otherwise as numbered parts that each are. Every part repeats
// the result's other keys and has the next of its fields, accesses or
// suggestions. An entry too large for a part of its own is divided by its
// indicators into several, all but the first marked Continued.
//
// A reputation is never split, because its topic keeps one message a key. What is
// left out of SameAs is counted in SameAsOmitted, and each of those ids has a reputation
// of its own. If that is not enough, the earliest sanctions are left out.
// A case likewise counts its PatientsOmitted, and then leaves out its earliest reviews.
//
// It fails only if maxBytes is too small for one field or indicator, which
// 64 KiB never is for results of valid events.
func EncodeParts(r Result, maxBytes int) ([][]byte, error) {
	whole, err := AppendResult(nil, r)
	if err != nil {
		return nil, err
	}
	if len(whole) <= maxBytes {
		return [][]byte{whole}, nil
	}
	switch r := r.(type) {
	case *Reliability:
		part := *r
		return split(&part, &part.Split, keepField, maxBytes, &part.Fields)
	case *AuditResult:
		part := *r
		part.WithdrawnAccesses = nil // parts are for publishing
		return split(&part, &part.Split, halveAccess, maxBytes, &part.Accesses, &part.OtherAccesses)
	case *Recommendation:
		part := *r
		return split(&part, &part.Split, halveSuggestion, maxBytes, &part.Recommendations)
	case *Case:
		if shorter, ok := r.halved(); ok {
			return EncodeParts(shorter, maxBytes)
		}
	case *Reputation:
		if keep := len(r.SameAs) / 2; len(r.SameAs) > 0 {
			shorter := *r
			shorter.SameAs, shorter.SameAsOmitted = r.SameAs[:keep], r.SameAsOmitted+len(r.SameAs)-keep
			return EncodeParts(&shorter, maxBytes)
		}
		if len(r.Sanctions) > 0 {
			shorter := *r
			shorter.Sanctions = r.Sanctions[(len(r.Sanctions)+1)/2:]
			return EncodeParts(&shorter, maxBytes)
		}
	}
	return nil, errTooSmall(r, maxBytes)
}

// split encodes part once for each run of entries that fits, one list after the
// other. Numbers and lists point into part. Halve divides an entry in two, if it can.
func split[E any](part Result, numbers *Split, halve func(E) (E, E, bool), maxBytes int, lists ...*[]E) ([][]byte, error) {
	whole := make([][]E, len(lists))
	for i, list := range lists {
		whole[i], *list = *list, nil
	}
	*numbers = Split{Part: math.MaxInt32, Parts: math.MaxInt32}
	empty, err := AppendResult(nil, part)
	if err != nil {
		return nil, err
	}

	var runs [][]E
	var homes []*[]E // the list that each run belongs to
	for i, entries := range whole {
		more, fit, err := runsOf(entries, halve, maxBytes-len(empty))
		if err != nil || !fit {
			return nil, cmp.Or(err, errTooSmall(part, maxBytes))
		}
		runs, homes = append(runs, more...), append(homes, slices.Repeat(lists[i:i+1], len(more))...)
	}
	if len(runs) == 0 {
		return nil, errTooSmall(part, maxBytes)
	}

	messages := make([][]byte, len(runs))
	for i, run := range runs {
		*numbers, *homes[i] = Split{Part: i + 1, Parts: len(runs)}, run
		if messages[i], err = AppendResult(nil, part); err != nil {
			return nil, err
		}
		*homes[i] = nil
	}
	return messages, nil
}

// runsOf cuts entries into runs of at most room bytes of JSON, if all of them fit.
func runsOf[E any](entries []E, halve func(E) (E, E, bool), room int) (runs [][]E, fit bool, err error) {
	todo := slices.Clone(entries) // a stack, with the next entry on top
	slices.Reverse(todo)
	var scratch []byte
	for free := 0; len(todo) > 0; {
		entry := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if scratch, err = appendJSON(scratch[:0], &entry, resultOptions); err != nil {
			return nil, false, err
		}
		size := len(scratch) + len(",")
		if size > room {
			first, second, ok := halve(entry)
			if !ok {
				return nil, false, nil
			}
			todo = append(todo, second, first)
			continue
		}
		if size > free {
			runs, free = append(runs, nil), room
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], entry)
		free -= size
	}
	return runs, true, nil
}

func keepField(f FieldReliability) (first, second FieldReliability, ok bool) { return f, f, false }

func halveAccess(a AuditedAccess) (first, second AuditedAccess, ok bool) {
	first, second, half := a, a, len(a.Indicators)/2
	first.Indicators, first.Displays = withDisplays(a.Indicators[:half], a.Displays)
	second.Indicators, second.Displays = withDisplays(a.Indicators[half:], a.Displays)
	second.Continued = true
	return first, second, half > 0
}

func halveSuggestion(s Suggestion) (first, second Suggestion, ok bool) {
	first, second, half := s, s, len(s.Indicators)/2
	first.Indicators, first.Displays = withDisplays(s.Indicators[:half], s.Displays)
	second.Indicators, second.Displays = withDisplays(s.Indicators[half:], s.Displays)
	second.Continued = true
	return first, second, half > 0
}

// withDisplays returns indicators and their share of displays.
func withDisplays(indicators []string, displays map[string]string) ([]string, map[string]string) {
	share := map[string]string{}
	for _, name := range indicators {
		if display, ok := displays[name]; ok {
			share[name] = display
		}
	}
	return indicators, share
}

func errTooSmall(r Result, maxBytes int) error {
	return fmt.Errorf("encode %T: no part of it fits in a message of %d bytes", r, maxBytes)
}
