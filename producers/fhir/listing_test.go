package fhir

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

func TestADigestFollowsWhatItsNameFinds(t *testing.T) {
	m := read(t, resource("Observation/1", ofSara))
	record, provenances := Name{Value: "1", Type: observation}, Name{"1", observation, true}
	for _, step := range []struct {
		name, document      string
		record, provenances bool
	}{
		{"a repeat", resource("Observation/1", ofSara), false, false},
		{"another type with its id", resource("Encounter/1"), false, false},
		{"a Provenance", resource("Provenance/p", `"target":[`+to("Observation/1")+`]`), false, true},
		{"a correction", resource("Observation/1", ofSara, glucose), true, false},
		{"a deletion", entriesOf("history", deleting("Observation/1", `"etag":"2"`)), true, false},
	} {
		listing := m.listing("1")
		before := [2]uint64{listing.Digest(record), listing.Digest(provenances)}
		m.add(t, step.document)
		changed := [2]bool{listing.Digest(record) != before[0], listing.Digest(provenances) != before[1]}
		equal(t, "changed by "+step.name, changed, [2]bool{step.record, step.provenances})
	}
}

func TestTooManyMentionsAreCutAlikeInAnyOrder(t *testing.T) {
	name, other := Name{"1", observation, true}, Mention{Name{Value: "1", Type: encounter}, Address{encounter, "e"}}
	var listings [2]Listing
	for i := range listings {
		listings[i].Mention(other)
		for _, n := range rand.New(rand.NewPCG(1, uint64(i))).Perm(maxMentions + 50) {
			listings[i].Mention(Mention{name, Address{provenance, fmt.Sprintf("%04d", n)}})
		}
	}
	kept := listings[0].mentions
	equal(t, "mentions", kept, listings[1].mentions)
	equal(t, "their number, the first and the last", []any{len(kept), kept[0], kept[len(kept)-1].By.ID}, []any{maxMentions + 1, other, "0999"})
}

func TestCorruptInputIsNoticed(t *testing.T) {
	p, _ := decode(t, resource("Observation/r", ofSara, glucose))[0].Publish(schemas.Stamp{})
	var w pack.Writer
	p.Write(&w)
	for end := range w {
		in := pack.NewReader(string(w[:end]))
		ReadPublication(in)
		equal(t, "error", in.Err(), pack.ErrCorrupt)
	}
	var listing Listing
	p.versions[0].content = p.versions[0].content[:20]
	listing.Add(&p)
	if _, err := new(Linker).Link(listing.Resource(observation), nil); err == nil {
		t.Error("a resource that was cut short is linked")
	}
}

// What is read without an error can be linked without a panic.
func FuzzListing(f *testing.F) {
	for _, listing := range read(f, examples(f)...).listings {
		var w pack.Writer
		listing.Write(&w)
		f.Add(string(w))
	}
	f.Fuzz(func(_ *testing.T, data string) {
		in := pack.NewReader(data)
		listing := ReadListing("1", in)
		linker := Linker{Find: func(Name) *Listing { return &listing }, IsBare: DefaultOptions().IsBare}
		for v := range listing.Resources() {
			if in.Err() == nil {
				_, _ = linker.Link(v, nil)
			}
		}
	})
}

func FuzzFormat1(f *testing.F) {
	journal, checkpoint := format1Files(f)
	f.Add(journal)
	f.Add(checkpoint)
	f.Fuzz(func(t *testing.T, data string) {
		m := newMirror()
		take := Format1(func(p Publication, mentions []Mention) { m.take(t, p, mentions) })
		for in := pack.NewReader(data); in.More(); {
			take.ReadResource(in, schemas.Stamp{})
		}
		take.ReadPart(pack.NewReader(data))
		m.link(t)
	})
}
