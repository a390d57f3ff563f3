package consumers

import (
	"strconv"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

func TestARetryLosesHoweverManyVersionsFollowedIt(t *testing.T) {
	const last = versions.MaxKept + 5
	version := func(n, place int) []stamped {
		rating := &schemas.Rating{Level: 1, Evidence: schemas.Evidence{
			ID: "r", Practitioner: "d", Time: today.Add(-time.Duration(n) * time.Minute), Recorded: today,
		}}
		if n == last {
			rating.Level = 5
		}
		record := &schemas.Record{ID: "r", Patient: "p", Fields: []schemas.Field{{Name: strconv.Itoa(n)}}}
		return []stamped{{rating, schemas.Stamp{Offset: int64(2 * place)}}, {record, schemas.Stamp{Offset: int64(2*place + 1)}}}
	}
	var all []stamped
	for n := range last + 1 {
		all = append(all, version(n, n)...)
	}
	b := newBench(t)
	b.take(all...)
	b.answer()
	check(t, b.store.Save(t.Context(), b.replica.at, b.replica.state.Save))
	check(t, b.store.Trim(t.Context()))
	b.start(*DefaultModel())

	b.take(version(0, last+1)...)
	if got := b.records("p")[0].Fields[0].Name; got != strconv.Itoa(last) {
		t.Errorf("version %s of the record counts, want %d", got, last)
	}
	standing, err := b.view().Standing(t.Context(), schemas.Agent{Kind: schemas.Practitioner, ID: "d"})
	check(t, err)
	if got := standing.Reputation.Evidence.Ratings; got[4] != 1 {
		t.Errorf("the ratings by level are %v, want the last version's 5", got)
	}
}
