package accesslog

import (
	"reflect"
	"slices"
	"testing"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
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
	s.addCommand(&schemas.AuditCommand{Patient: "ann"})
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
	f.Add(packNotes(true, true, auditrec.LastReads{"sugar": 9, "sodium": 7}))
	f.Fuzz(func(t *testing.T, row string) {
		_, _ = logs.unpackDirectory("ann", row)
		_, _ = readNotes(row, auditrec.LastReads{})
		repack(t, new(timelineCodec), row)
		entries := repack(t, new(logCodec), row)
		log := func(yield func(*auditrec.Entry) bool) {
			for i := 0; i < len(entries) && yield(&entries[i].Entry); {
				i++
			}
		}
		auditrec.Audit(defaults, &schemas.AuditCommand{Indicators: []string{"glucose"}}, log, auditrec.Period{}, nil, nil)
		new(auditrec.Index).Recommend(auditrec.NewQuery(defaults, &schemas.RecommendationRequest{}, log, nil))
	})
}

// Facts that are taken at all are taken twice with the same outcome.
func FuzzFacts(f *testing.F) {
	for _, inbox := range varied(f).take(shard.All) {
		f.Add(uint8(inbox.Shard), inbox.Facts[0])
	}
	f.Fuzz(func(t *testing.T, n uint8, facts string) {
		s, inboxes := newSite(t), []Inbox{{store.Shard(n), []string{facts}}}
		if _, err := Fold(t.Context(), s.tx, inboxes); err != nil {
			return
		}
		once := s.tx.Head(store.Shard(n))
		if again := s.fold(inboxes); again.Revised != nil || s.tx.Head(store.Shard(n)).Patients != once.Patients {
			t.Fatalf("the second time gives %v", again)
		}
	})
}

func FuzzTexts(f *testing.F) {
	f.Add("Patient/"+someUUID, "Patient/"+someUUID[:35]+"E", someUUID)
	f.Add("", "a", "ab")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var list textList
		var w pack.Writer
		want := []string{a, b, c, c + a}
		for _, text := range want {
			list.add(text)
		}
		list.write(&w)
		r := pack.NewReader(string(w))
		if got := readTexts(nil, r, len(want)); !slices.Equal(got, want) || r.More() || r.Err() != nil {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
