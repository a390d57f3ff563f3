package ehr

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func small(t *testing.T, change func(*Config)) *Log {
	t.Helper()
	c := DefaultConfig()
	c.Wards, c.Beds, c.Clinics, c.Days, c.WarmUpDays, c.Snooping = 4, 8, 1, 28, 14, 0.03
	change(&c)
	l, err := Generate(c)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestSeedDecidesTheLog(t *testing.T) {
	seeded := func(seed uint64) *Log { return small(t, func(c *Config) { c.Seed = seed }) }
	if first := seeded(1); !reflect.DeepEqual(first, seeded(1)) || reflect.DeepEqual(first.Openings, seeded(2).Openings) {
		t.Error("want the same log from one seed, and another from another")
	}
}

func TestTruthMatchesTheLog(t *testing.T) {
	l := small(t, func(*Config) {})
	pairs, rows := map[Pair]bool{}, 0
	for _, o := range l.Openings {
		if o.Time.Before(l.Start) || !o.Time.Before(l.End) {
			t.Fatalf("%+v is outside the log", o)
		}
		if _, snooping := l.Snooping[o.Pair]; snooping && o.Time.Before(l.WarmedUp) {
			t.Errorf("%+v is snooping in the warm-up", o)
		}
		if !o.Time.Before(l.WarmedUp) && !l.Services[o.Reader] {
			pairs[o.Pair] = true
		}
		for a := range o.Accesses() {
			if rows++; rows < 1000 && a.Validate() != nil {
				t.Fatal(a.Validate())
			}
		}
	}
	if perOpening := float64(rows) / float64(len(l.Openings)); math.Abs(perOpening-12) > 0.5 {
		t.Errorf("%.1f rows to an opening, want a dozen", perOpening)
	}
	if share := float64(len(l.Snooping)) / float64(len(pairs)); math.Abs(share-0.03) > 0.006 {
		t.Errorf("%.3f of the pairs are snooping, want 0.03", share)
	}
	seen := map[Snooping]bool{}
	for pair, s := range l.Snooping {
		if seen[s] = true; !pairs[pair] {
			t.Errorf("%v snooped and opened nothing", pair)
		}
	}
	for _, kind := range Kinds() {
		hides := kind == Crowd || kind == OwnOrKin || kind == AfterLeaving
		if !seen[Snooping{kind, true}] || seen[Snooping{kind, false}] != hides {
			t.Errorf("%s: want some that the log shows, and others that it hides: %v", kind, hides)
		}
	}
	for _, n := range l.Notes {
		if _, snooping := l.Snooping[n.Pair]; snooping {
			t.Errorf("%+v is by a snooper", n)
		}
	}
}

func TestAddedReadersChangeNothingElse(t *testing.T) {
	bare := small(t, func(c *Config) { c.ServiceAccounts = 0 })
	more := small(t, func(c *Config) { c.ServiceAccounts, c.Rovers = 6, 4 })
	known := map[string]bool{}
	for _, o := range bare.Openings {
		known[o.Reader] = true
	}
	all := len(more.Openings)
	rest := slices.DeleteFunc(more.Openings, func(o Opening) bool { return !known[o.Reader] })
	if len(rest) == all || !reflect.DeepEqual(rest, bare.Openings) || !reflect.DeepEqual(more.Snooping, bare.Snooping) {
		t.Errorf("%d openings of %d are by the same readers; want just the %d that were there, and the same snooping", len(rest), all, len(bare.Openings))
	}
}

func TestFeedsHaveHoles(t *testing.T) {
	whole := small(t, func(c *Config) { c.EncounterHoles = 0 })
	holed := small(t, func(c *Config) { c.EncounterHoles, c.DoctorsWrite, c.OthersWrite = 0.3, 0, 0 })
	if kept := float64(len(holed.Encounters)) / float64(len(whole.Encounters)); math.Abs(kept-0.7) > 0.05 {
		t.Errorf("%.2f of the encounters are kept, want 0.7", kept)
	}
	if len(whole.Notes) == 0 || len(holed.Notes) > 0 {
		t.Errorf("%d and %d notes, want some and none", len(whole.Notes), len(holed.Notes))
	}
}

func TestGenerateNamesBadSettings(t *testing.T) {
	_, err := Generate(Config{Floats: math.NaN()})
	for _, name := range []string{"Days", "Wards", "Floats"} {
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want it to name %s", err, name)
		}
	}
}
