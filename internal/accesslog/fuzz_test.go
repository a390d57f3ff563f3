package accesslog

import (
	"reflect"
	"testing"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

const someUUID = "0f8fad5b-d9cb-469f-a165-70867728950e"

// varied has written every kind of fact.
func varied(f *testing.F) *site {
	s := newSite(f)
	a := read(day(0), "Practitioner/"+someUUID, "ann", "Sugar", "pulse", "mass")
	a.DoctorName, a.Recorded = "Dr Ng", day(2)
	s.add(a, withdrawal(a), read(day(1).Add(1e6), "wu", "ann"), read(day(1), "wu", someUUID))
	s.derive("ann", true, auditrec.Derived{Access: *a, Terms: []auditrec.Term{{Name: "sugar", Display: "Glucose", Synonyms: []string{"sct|1"}}}})
	s.addCommand(&schemas.AuditCommand{Patient: "ann", Indicators: []string{"Sugar", "pulse"}})
	return s
}

// repack holds that what can be read is written so that it reads the same.
func repack[T any](t *testing.T, c codec[T], page string) []T {
	items, err := c.Unpack(nil, page)
	if err != nil {
		return nil
	}
	var again []T
	for len(again) < len(items) {
		page, _ := c.Pack(items[len(again):])
		again = must(c.Unpack(again, page))(t)
	}
	if len(items) > 0 && !reflect.DeepEqual(again, items) {
		t.Fatalf("got  %v\nwant %v", again, items)
	}
	return items
}

func FuzzRows(f *testing.F) {
	s := varied(f)
	s.file()
	s.rows("", func(_ store.Scan, row store.Row) { f.Add(row.Value) })
	f.Add(s.directory(logs, "ann").newest)
	f.Add(s.directory(timelines, "wu").newest)
	f.Add(packNotes(true, true, auditrec.Reads{"sugar": {First: 2, Last: 9}, "sodium": {First: 7, Last: 7}}))
	f.Fuzz(func(t *testing.T, row string) {
		_, _ = logs.unpackDirectory("ann", row)
		_, _ = readNotes(row, auditrec.Reads{})
		repack(t, new(timelineCodec), row)
		entries := repack(t, new(logCodec), row)
		log := func(yield func(*auditrec.Entry) bool) {
			for i := 0; i < len(entries) && yield(&entries[i].Entry); {
				i++
			}
		}
		auditrec.Audit(&schemas.AuditCommand{Indicators: []string{"glucose"}}, log, auditrec.Period{}, nil)
		new(auditrec.Index).Recommend(auditrec.NewQuery(defaults, &schemas.RecommendationRequest{}, log, nil))
		loadRoster(t, auditrec.Roster(row))
	})
}

// loadRoster holds that a roster which can be loaded can also be merged and searched.
func loadRoster(t *testing.T, roster auditrec.Roster) {
	var index auditrec.Index
	if index.Load(roster) != nil {
		return
	}
	if err := index.Load(must(auditrec.MergeRosters([]auditrec.Roster{roster, roster}))(t)); err != nil {
		t.Fatal(err)
	}
	log := func(yield func(*auditrec.Entry) bool) {
		yield(&auditrec.Entry{Time: 1, Indicators: []*auditrec.Indicator{auditrec.NewIndicator("sugar")}})
	}
	index.Recommend(auditrec.NewQuery(auditrec.PaperParams(auditrec.Inverse), &schemas.RecommendationRequest{}, log, nil))
}

// Facts that are taken at all are taken twice with the same outcome, unless they derive accesses.
func FuzzFacts(f *testing.F) {
	for _, inbox := range varied(f).take(shard.All) {
		f.Add(uint8(inbox.Shard), inbox.Facts[0])
	}
	f.Fuzz(func(t *testing.T, n uint8, facts string) {
		s, inboxes := newSite(t), []Inbox{{store.Shard(n), []string{facts}}}
		if _, err := Fold(t.Context(), s.tx, inboxes, s.commandsOf, nil, nil); err != nil {
			return
		}
		once := s.tx.Head(store.Shard(n))
		if again := s.fold(inboxes); again.Revised == nil && s.tx.Head(store.Shard(n)).Patients != once.Patients {
			t.Fatalf("the second time gives %v", again)
		}
	})
}
