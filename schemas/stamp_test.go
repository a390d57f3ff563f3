package schemas

import (
	"cmp"
	"slices"
	"testing"
)

func TestStampOrder(t *testing.T) {
	ascending := []Stamp{
		{Millis: 1, Topic: 1, Partition: 1, Offset: 8},
		{Millis: 1, Topic: 1, Partition: 1, Offset: 9},
		{Millis: 1, Topic: 1, Partition: 2},
		{Millis: 1, Topic: 2},
		{Millis: 2},
	}
	for i, a := range ascending {
		for j, b := range ascending {
			if got, want := a.Compare(b), cmp.Compare(i, j); got != want {
				t.Errorf("%+v against %+v: got %d, want %d", a, b, got, want)
			}
		}
	}
}

// The first release numbered its topics in the order of their names, and stores hold digests of those numbers.
func TestTopicsKeepTheirNumbers(t *testing.T) {
	released := []string{"accesses", "aliases", "audit-commands", "experiences", "fhir", "malpractice-reports", "ratings", "recommendation-requests", "records"}
	taken := map[uint8]bool{0: true}
	for _, topic := range SourceTopics() {
		if place := slices.Index(released, topic.Name); taken[topic.Number] || place >= 0 && int(topic.Number) != place+1 {
			t.Errorf("%s has the number %d", topic.Name, topic.Number)
		}
		taken[topic.Number] = true
	}
}
