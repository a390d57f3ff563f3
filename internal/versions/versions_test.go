package versions_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/rapidseed"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

func TestMain(m *testing.M) { rapidseed.Main(m) }

type version = versions.Version[string]

func undated(content string) version { return version{Content: content} }

func dated(content string, day int) version {
	return version{Content: content, Made: versions.At(time.Date(2026, time.March, day, 0, 0, 0, 0, time.UTC))}
}

func ranked(v version, rank int64) version {
	v.Made.Rank = rank
	return v
}

func inherited(v version) version {
	v.Inherited = true
	return v
}

func TestWinner(t *testing.T) {
	a, b := undated("a"), undated("b")
	for name, c := range map[string]struct {
		published []version
		want      string
	}{
		"a correction counts":                        {[]version{a, b}, "b"},
		"a retry changes nothing":                    {[]version{a, b, a}, "b"},
		"a date goes back":                           {[]version{a, b, dated("a", 1)}, "a"},
		"the latest date wins":                       {[]version{dated("b", 2), dated("a", 1)}, "b"},
		"a tie goes to the later":                    {[]version{dated("a", 1), dated("b", 1), dated("a", 1)}, "b"},
		"an undated one follows the dated winner":    {[]version{dated("b", 2), a, dated("c", 1)}, "a"},
		"an undated one precedes the dated winner":   {[]version{dated("c", 1), a, dated("b", 2), a}, "b"},
		"a rank settles one moment":                  {[]version{ranked(dated("b", 1), 10), ranked(dated("a", 1), 9)}, "b"},
		"a moment goes before a rank":                {[]version{ranked(dated("b", 2), 1), ranked(dated("a", 1), 2)}, "b"},
		"ranks alone":                                {[]version{ranked(b, 2), ranked(a, 1)}, "b"},
		"a rank against a moment with a rank":        {[]version{ranked(b, 2), ranked(dated("a", 1), 1)}, "b"},
		"a reload keeps an inherited winner":         {[]version{inherited(b), a, b}, "b"},
		"and a retry after that changes nothing":     {[]version{inherited(b), a, b, a}, "b"},
		"an inherited version can be corrected":      {[]version{inherited(a), a, b, a}, "b"},
		"among inherited versions the last one wins": {[]version{inherited(a), inherited(b), inherited(a)}, "a"},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			stamped := make([]version, len(c.published))
			for i, v := range c.published {
				v.First.Offset = int64(i)
				stamped[i] = v
			}
			var h versions.History[string]
			for _, v := range rapid.Permutation(stamped).Draw(t, "arrival") {
				h, _ = h.Add(v)
			}
			if h[0].Content != c.want {
				t.Fatalf("%s won, want %s", h[0].Content, c.want)
			}
		}))
	}
}

// byTheRule is the package comment in its plainest form, for versions in the
// order of publication.
func byTheRule(published []version) (winner version) {
	var latest int64
	for _, v := range published {
		latest = max(latest, v.Made.Micros)
	}
	seen := map[version]bool{}
	for _, v := range published {
		if v.First = (schemas.Stamp{}); !seen[v] && (v.Made.Micros == 0 || v.Made.Micros == latest) {
			winner = v
		}
		seen[v] = true
	}
	return winner
}

func TestAnyOrderOfArrivalGivesTheWinnerOfTheRule(t *testing.T) {
	aVersion := rapid.SampledFrom([]version{undated("a"), undated("b"), undated("c"), dated("a", 1), dated("b", 1), dated("a", 2), dated("c", 2)})
	rapid.Check(t, func(t *rapid.T) {
		published := rapid.SliceOfN(aVersion, 1, 12).Draw(t, "published")
		for i := range published {
			published[i].First.Millis = int64(i)
		}
		var h versions.History[string]
		for _, v := range rapid.Permutation(published).Draw(t, "arrival") {
			var w pack.Writer
			v.Write(&w)
			var superseded bool
			if h, superseded = h.Add(versions.Read(v.Content, pack.NewReader(string(w)))); superseded == h[0].Same(v) {
				t.Fatalf("%v is superseded: %v, with the winner %v", v, superseded, h[0])
			}
		}
		if want := byTheRule(published); !h[0].Same(want) {
			t.Fatalf("%v won, want %v", h[0], want)
		}
	})
}

func TestTheRetryOfAnyOldVersionIsSuperseded(t *testing.T) {
	const count = versions.MaxKept + 50
	var h versions.History[int]
	for n := range count {
		h, _ = h.Add(versions.Version[int]{Content: n, First: schemas.Stamp{Offset: int64(n)}})
	}
	var loaded versions.History[int]
	for _, v := range h {
		var w pack.Writer
		v.Write(&w)
		loaded, _ = loaded.Add(versions.Read(v.Content, pack.NewReader(string(w))))
	}
	for name, h := range map[string]versions.History[int]{"in memory": h, "once loaded": loaded} {
		var superseded bool
		for n := range count - 1 {
			if h, superseded = h.Add(versions.Version[int]{Content: n, First: schemas.Stamp{Millis: 1, Offset: int64(n)}}); !superseded {
				t.Fatalf("%s, the retry of version %d counts", name, n)
			}
		}
		if h, superseded = h.Add(versions.Version[int]{Content: count, First: schemas.Stamp{Millis: 2}}); superseded || len(h) != versions.MaxKept {
			t.Errorf("%s, %d versions are kept, and a correction is superseded: %v", name, len(h), superseded)
		}
	}
}

func TestWhatTooManyLoadsGaveOrAnOldOneStays(t *testing.T) {
	for name, c := range map[string]struct {
		loads, daysApart int
		stays            bool
	}{
		"as many as are remembered": {versions.MaxLoads, 0, false},
		"one more":                  {versions.MaxLoads + 1, 0, true},
		"two within the window":     {2, 90, false},
		"two further apart":         {2, 91, true},
	} {
		var h versions.History[string]
		undone := versions.Undone{}
		for n := range c.loads {
			stamp := schemas.Stamp{Millis: int64(n*c.daysApart) * 24 * 3600 * 1000, Offset: int64(n), Load: schemas.LoadKey(n + 1)}
			h, _ = h.Add(versions.Version[string]{Content: "a", First: stamp})
			undone[stamp.Load] = stamp.Millis
		}
		if left := h.Without(undone); (len(left) > 0) != c.stays {
			t.Errorf("%s: %d versions are left", name, len(left))
		}
	}
}
