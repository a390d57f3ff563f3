package schemas

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// join puts parts together as the manual tells a reader to.
func join(t rapid.TB, messages [][]byte, maxBytes int) Result {
	t.Helper()
	var whole Result
	for i, message := range messages {
		part, err := DecodeResult(message)
		if err != nil || len(message) > maxBytes {
			t.Fatalf("part %d has %d bytes of %d: %v", i+1, len(message), maxBytes, err)
		}
		numbers := reflect.ValueOf(part).Elem().FieldByName("Split")
		if got := numbers.Interface(); len(messages) > 1 && got != (Split{i + 1, len(messages)}) {
			t.Fatalf("part %d of %d is numbered %v", i+1, len(messages), got)
		}
		numbers.SetZero()
		switch whole := whole.(type) {
		case *Reliability:
			whole.Fields = append(whole.Fields, part.(*Reliability).Fields...)
		case *AuditResult:
			whole.Accesses = append(whole.Accesses, part.(*AuditResult).Accesses...)
			whole.OtherAccesses = append(whole.OtherAccesses, part.(*AuditResult).OtherAccesses...)
		case *Recommendation:
			whole.Recommendations = append(whole.Recommendations, part.(*Recommendation).Recommendations...)
		}
		if i == 0 {
			whole = part
		}
	}
	switch r := whole.(type) {
	case *AuditResult:
		open := func(a *AuditedAccess) (bool, *[]string, map[string]string) {
			return a.Continued, &a.Indicators, a.Displays
		}
		r.Accesses, r.OtherAccesses = mend(r.Accesses, open), mend(r.OtherAccesses, open)
	case *Recommendation:
		r.Recommendations = mend(r.Recommendations, func(s *Suggestion) (bool, *[]string, map[string]string) {
			return s.Continued, &s.Indicators, s.Displays
		})
	}
	return whole
}

func mend[E any](entries []E, open func(*E) (continued bool, indicators *[]string, displays map[string]string)) (whole []E) {
	for _, entry := range entries {
		continued, more, moreDisplays := open(&entry)
		if !continued {
			whole = append(whole, entry)
			continue
		}
		_, indicators, displays := open(&whole[len(whole)-1])
		*indicators = append(*indicators, *more...)
		maps.Copy(displays, moreDisplays)
	}
	return whole
}

func indicators(n, length int) (names []string, displays map[string]string) {
	displays = map[string]string{}
	for i := range n {
		name := fmt.Sprintf("%0*d", length, i)
		names, displays[name] = append(names, name), "\n"+name[1:]
	}
	return names, displays
}

func TestPartsJoinToTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		record := &Reliability{ID: "r", Patient: "p", Revision: 7, Score: new(0.5)}
		audit := &AuditResult{ID: "q", Patient: "p", Revision: 7, LogFrom: dayStart}
		advice := &Recommendation{ID: "q", Patient: "p", To: &dayEnd}
		for i, n := range rapid.SliceOfN(rapid.IntRange(0, 30), 0, 12).Draw(t, "sizes") {
			names, displays := indicators(n, 20)
			record.Fields = append(record.Fields, FieldReliability{Name: fmt.Sprint(i), Display: strings.Repeat("é", n)})
			audit.Accesses = append(audit.Accesses, AuditedAccess{Time: morning, Doctor: fmt.Sprint(i), Indicators: names, Displays: displays})
			if n%3 == 0 {
				audit.OtherAccesses = append(audit.OtherAccesses, audit.Accesses[i])
			}
			advice.Recommendations = append(advice.Recommendations, Suggestion{Indicators: names, Displays: displays, Priority: float64(i)})
		}
		maxBytes := rapid.IntRange(460, 3000).Draw(t, "maxBytes")
		for _, r := range []Result{record, audit, advice} {
			want := encode(t, r)
			messages, err := EncodeParts(r, maxBytes)
			if err != nil {
				t.Fatal(err)
			}
			if len(want) <= maxBytes && string(messages[0]) != want {
				t.Fatalf("%T was split though it fits", r)
			}
			if got := encode(t, join(t, messages, maxBytes)); got != want || encode(t, r) != want {
				t.Fatalf("\n got %s\nwant %s", got, want)
			}
		}
	})
}

func TestTheLargestAccessFits(t *testing.T) {
	names, _ := indicators(MaxItems, MaxNameBytes)
	r := &AuditResult{ID: "q", Patient: "p", Accesses: []AuditedAccess{{Time: morning, Doctor: "bob", Indicators: names}}}
	messages, err := EncodeParts(r, 1_000_000)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(join(t, messages, 1_000_000), r) {
		t.Error("the parts do not join to the whole")
	}
}

func TestReputationIsNeverSplit(t *testing.T) {
	ids, _ := indicators(1000, 100)
	messages, err := EncodeParts(&Reputation{SameAs: ids}, 10_000)
	if err != nil || len(messages) != 1 || len(messages[0]) > 10_000 {
		t.Fatalf("got %d messages, %v", len(messages), err)
	}
	r, err := DecodeResult(messages[0])
	if err != nil {
		t.Fatal(err)
	}
	if got := r.(*Reputation); len(got.SameAs) == 0 || len(got.SameAs)+got.SameAsOmitted != 1000 {
		t.Errorf("%d ids are listed and %d omitted, of 1000", len(got.SameAs), got.SameAsOmitted)
	}
}

func TestPartsNeedRoom(t *testing.T) {
	for _, r := range sampleResults() {
		if messages, err := EncodeParts(r, 100); err == nil {
			t.Errorf("%T fitted in 100 bytes: %s", r, messages)
		}
	}
}
