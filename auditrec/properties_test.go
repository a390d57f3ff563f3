package auditrec_test

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/audittest"
	"github.com/credence-health/credence/internal/rapidseed"
	"github.com/credence-health/credence/schemas"
)

func TestMain(m *testing.M) { rapidseed.Main(m) }

// The world of the properties is tiny, so that repeats, ties and similar
// patients are the rule.
var (
	patients   = []string{"p0", "p1", "p2", "p3", "p4", "p5"}
	anyPatient = rapid.SampledFrom(patients)
	anyNames   = rapid.SliceOfN(rapid.SampledFrom([]string{"cd4", "CD4", "load", "Load", "mass", "pulse", "sugar"}), 0, 3)
	anyTime    = rapid.Custom(func(t *rapid.T) time.Time { return day(15 * rapid.IntRange(0, 9).Draw(t, "day")) })
	anyEnd     = rapid.OneOf(rapid.Just(time.Time{}), anyTime)

	anyAccess = rapid.Custom(func(t *rapid.T) schemas.Access {
		return schemas.Access{
			Time:       anyTime.Draw(t, "time").Add(rapid.SampledFrom([]time.Duration{0, 600 * time.Microsecond, 1200 * time.Microsecond, -time.Hour, time.Hour}).Draw(t, "late")),
			Doctor:     rapid.SampledFrom([]string{"d0", "d1", "d2", schemas.DoctorSelf, schemas.DoctorUnknown}).Draw(t, "doctor"),
			DoctorName: rapid.SampledFrom([]string{"", "Dr Ng", "Ng, A."}).Draw(t, "name"),
			Patient:    anyPatient.Draw(t, "patient"),
			Indicators: anyNames.Draw(t, "indicators"),
			Action:     rapid.SampledFrom([]schemas.Action{"", "", "", schemas.ActionRead, schemas.ActionSearch, schemas.ActionWrite}).Draw(t, "action"),
			Denied:     rapid.IntRange(0, 9).Draw(t, "denied") == 9,
		}
	})
	anyCommand = rapid.Custom(func(t *rapid.T) schemas.AuditCommand {
		return schemas.AuditCommand{
			Time: anyTime.Draw(t, "time"), Patient: anyPatient.Draw(t, "patient"), Indicators: anyNames.Draw(t, "indicators"),
			From: anyEnd.Draw(t, "from"), To: anyEnd.Draw(t, "to"),
		}
	})
	anyRequest = rapid.Custom(func(t *rapid.T) *schemas.RecommendationRequest {
		return &schemas.RecommendationRequest{
			Patient: anyPatient.Draw(t, "patient"), From: anyEnd.Draw(t, "from"), To: anyEnd.Draw(t, "to"),
			Limit: rapid.SampledFrom([]int{0, 100, 2}).Draw(t, "limit"),
		}
	})
	anyParams = rapid.Custom(func(t *rapid.T) auditrec.Params {
		p := auditrec.DefaultParams()
		p.Similarity = rapid.SampledFrom([]float64{0.8, 0.5, 0}).Draw(t, "similarity")
		p.Weights = rapid.SampledFrom([]auditrec.Weights{auditrec.Inverse, auditrec.None}).Draw(t, "weights")
		p.MinPatients = rapid.IntRange(1, 3).Draw(t, "min")
		p.KeepUnrelated = rapid.Bool().Draw(t, "unrelated")
		p.SimilarOnly = rapid.IntRange(0, 5).Draw(t, "only") == 5
		return p
	})
)

// A world applies each change to a history and to the oracle.
type world struct {
	history *auditrec.History
	audittest.Oracle
}

func newWorld(t *rapid.T) *world {
	w := &world{auditrec.NewHistory(), audittest.Oracle{Derived: map[string][]schemas.Access{}}}
	for range rapid.IntRange(0, 30).Draw(t, "size") {
		w.add(t)
		w.addCommand(t)
	}
	return w
}

func (w *world) add(t *rapid.T) {
	a := anyAccess.Draw(t, "access")
	w.Stored = append(w.Stored, a)
	w.history.Add(&a)
}

// withdraw takes back a stored access, or with a new one comes ahead of it.
func (w *world) withdraw(t *rapid.T) {
	a := rapid.SampledFrom(append(slices.Clone(w.Stored), anyAccess.Draw(t, "new"))).Draw(t, "access")
	a.Withdrawn = true
	w.Stored = append(w.Stored, a)
	w.history.Add(&a)
}

func (w *world) setDerived(t *rapid.T) {
	patient, accesses := anyPatient.Draw(t, "patient"), rapid.SliceOfN(anyAccess, 0, 4).Draw(t, "derived")
	if len(w.Stored) > 0 && rapid.Bool().Draw(t, "repeat") {
		a := rapid.SampledFrom(w.Stored).Draw(t, "stored")
		patient, accesses = a.Patient, append(accesses, a, a)
	}
	for i := range accesses {
		accesses[i].Patient, accesses[i].Withdrawn = patient, false
	}
	if rapid.Bool().Draw(t, "add") {
		w.Derived[patient] = append(w.Derived[patient], accesses...)
		w.history.AddDerived(patient, asDerived(accesses))
		return
	}
	w.Derived[patient] = accesses
	w.history.SetDerived(patient, asDerived(accesses))
}

func asDerived(accesses []schemas.Access) (derived []auditrec.Derived) {
	for _, a := range accesses {
		derived = append(derived, auditrec.Derived{Access: a})
	}
	return derived
}

func (w *world) storeDerived(t *rapid.T) {
	for _, a := range w.Derived[anyPatient.Draw(t, "patient")] {
		w.Stored = append(w.Stored, a)
		w.history.Add(&a)
	}
}

func (w *world) addCommand(t *rapid.T) {
	c := anyCommand.Draw(t, "command")
	w.Commands = append(w.Commands, c)
	w.history.AddCommand(&c)
}

func (w *world) removeCommand(t *rapid.T) {
	if len(w.Commands) == 0 {
		t.Skip()
	}
	i := rapid.IntRange(0, len(w.Commands)-1).Draw(t, "command")
	w.history.RemoveCommand(&w.Commands[i])
	w.Commands = slices.Delete(w.Commands, i, i+1)
}

func (w *world) addCommandsAndDerived(t *rapid.T, h *auditrec.History) {
	for _, c := range rapid.Permutation(w.Commands).Draw(t, "commands") {
		h.AddCommand(&c)
	}
	for _, patient := range rapid.Permutation(patients).Draw(t, "patients") {
		h.SetDerived(patient, asDerived(rapid.Permutation(w.Derived[patient]).Draw(t, "derived")))
	}
}

// run makes random changes, with the check between any two.
func (w *world) run(t *rapid.T, check func(*rapid.T)) {
	t.Repeat(map[string]func(*rapid.T){
		"add": w.add, "withdraw": w.withdraw, "derive": w.setDerived, "store derived": w.storeDerived,
		"command": w.addCommand, "remove": w.removeCommand,
		"check": check, "check again": check, "check once more": check,
	})
	check(t)
}

// checkWorlds holds a property through the life of many random histories.
func checkWorlds(t *testing.T, property func(*rapid.T, *world)) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.run(t, func(t *rapid.T) { property(t, w) })
	})
}

func TestRecommendationsEqualBruteForce(t *testing.T) {
	tiers := map[schemas.Basis]int{}
	checkWorlds(t, func(t *rapid.T, w *world) {
		p, r := anyParams.Draw(t, "params"), anyRequest.Draw(t, "request")
		got, want := w.history.Recommend(p, r), w.Recommend(p, r)
		if from := w.From(p, r); (got.From == nil) != from.IsZero() || got.From != nil && !got.From.Equal(from) {
			t.Fatalf("from = %v, want %v", got.From, from)
		}
		if !slices.EqualFunc(got.Recommendations, want, sameSuggestion) {
			t.Fatalf("got  %v\nwant %v", got.Recommendations, want)
		}
		for _, s := range want {
			tiers[s.Basis]++
		}
	})
	if len(tiers) != 3 {
		t.Errorf("the generators reached only these tiers: %v", tiers)
	}
}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9 }

func sameSuggestion(got, want schemas.Suggestion) bool {
	return got.Basis == want.Basis && near(got.Priority, want.Priority) && sameNames(got.Indicators, want.Indicators)
}

func sameNames(got, want []string) bool { return slices.EqualFunc(got, want, strings.EqualFold) }

func TestSimilaritiesEqualBruteForce(t *testing.T) {
	checkWorlds(t, func(t *rapid.T, w *world) {
		p, r := anyParams.Draw(t, "params"), anyRequest.Draw(t, "request")
		got, want := w.history.Similarities(p, r), w.Similarities(r.Patient, p.Weights, w.From(p, r), r.To)
		if !maps.EqualFunc(got, want, near) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestAuditsEqualBruteForce(t *testing.T) {
	checkWorlds(t, func(t *rapid.T, w *world) {
		c := anyCommand.Draw(t, "audit")
		got := w.history.Audit(&c)
		var want [3][]schemas.Access
		for _, a := range w.Audit(&c) {
			list := slices.Index([]bool{a.Withdrawn, !audittest.Revealed(a), true}, true)
			want[list] = append(want[list], a)
		}
		for list, got := range [][]schemas.AuditedAccess{got.WithdrawnAccesses, got.OtherAccesses, got.Accesses} {
			if !slices.EqualFunc(got, want[list], func(a schemas.AuditedAccess, b schemas.Access) bool {
				return a.Time.Equal(b.Time) && a.Doctor == b.Doctor && a.Action == b.Action && a.Denied == b.Denied && sameNames(a.Indicators, b.Indicators)
			}) {
				t.Fatalf("list %d is\n%v\nwant\n%v", list, got, want[list])
			}
		}
		var first, last time.Time
		if all := w.Accesses(); len(all) > 0 {
			first, last = all[0].Time, all[len(all)-1].Time
		}
		if !got.LogFrom.Equal(first) || !got.LogTo.Equal(last) {
			t.Fatalf("the log covers %v to %v, want %v to %v", got.LogFrom, got.LogTo, first, last)
		}
		gotPatients, gotAccesses := w.history.Size()
		if patients, accesses := w.Size(); gotPatients != patients || gotAccesses != accesses {
			t.Fatalf("size = %d, %d, want %d, %d", gotPatients, gotAccesses, patients, accesses)
		}
	})
}

// A history that has lived through anything answers exactly like a fresh one
// that got what is left, with each access published twice and all arriving shuffled.
func TestResultsDependOnTheSetOfInputAlone(t *testing.T) {
	checkWorlds(t, func(t *rapid.T, w *world) {
		fresh := auditrec.NewHistory()
		w.addCommandsAndDerived(t, fresh)
		twice := slices.Concat(w.Stored, w.Stored)
		places := make([]int, len(twice))
		for i := range places {
			places[i] = i
		}
		for _, i := range rapid.Permutation(places).Draw(t, "accesses") {
			fresh.Add(&twice[i])
		}
		p, r, c := anyParams.Draw(t, "params"), anyRequest.Draw(t, "request"), anyCommand.Draw(t, "audit")
		if got, want := w.history.Recommend(p, r), fresh.Recommend(p, r); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %v\nwant %v", got, want)
		}
		if got, want := w.history.Audit(&c), fresh.Audit(&c); !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %v\nwant %v", got, want)
		}
	})
}
