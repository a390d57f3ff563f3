package consumers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/schemas"
)

// aliasOf reads "a>b,c" as an alias of a. With nothing after the ">" it is a withdrawal.
func aliasOf(text string) *schemas.Alias {
	id, others, _ := strings.Cut(text, ">")
	return &schemas.Alias{ID: id, Time: today, Kind: schemas.Practitioner, SameAs: strings.FieldsFunc(others, func(r rune) bool { return r == ',' }), Withdrawn: others == ""}
}

// persons lists the groups of several ids, and the ids in conflict.
func (b *bench) persons() (groups, conflicts string) {
	var found, disputed []string
	for _, c := range b.mismatches().Conflicts {
		disputed = append(disputed, c.ID)
	}
	for _, id := range strings.Fields("a a2 b b2 c d x y licence 1999000011 1999000022") {
		standing, err := b.view().Standing(b.t.Context(), schemas.Agent{Kind: schemas.Practitioner, ID: id})
		check(b.t, err)
		if others := standing.Reputation.SameAs; len(others) > 0 && id < others[0] {
			found = append(found, strings.Join(append([]string{id}, others...), "="))
		}
	}
	slices.Sort(found)
	return strings.Join(found, " "), strings.Join(disputed, " ")
}

func TestAliasesJoinNoStrangers(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a few seconds")
	}
	npis := strings.NewReplacer("N1", "1999000011", "N2", "1999000022")
	for _, c := range []struct{ aliases, persons, conflicts string }{
		{"a>b b>c d>c", "a=b=c=d", ""},
		{"N1>licence N2>licence", "", "licence"},
		{"N1>licence,a N2>licence,b c>b", "N1=a N2=b=c", "licence"},
		{"N1>licence N2>licence N2>", "N1=licence", ""},
		{"N1>a N2>b a>b", "N1=a N2=b", "b"},
		{"N1>N2,a", "N1=N2=a", ""},
		{"a>x b>x c>x", "a=b=c=x", ""},
		{"a>x,a2 b>x c>x d>x x>y", "a=a2 x=y", "x"},
		{"a>x b>x c>x d>x d>", "a=b=c=x", ""},
		{"a>x b>x c>x d>x x>a,b", "a=b=x", "x"},
		{"a>N1 b>N1 c>N1 d>N1", "N1=a=b=c=d", ""},
		{"a>0000000000 b>0000000000,b2", "b=b2", ""},
	} {
		t.Run(c.aliases, rapid.MakeCheck(func(t *rapid.T) {
			b := newBench(t)
			for _, text := range rapid.Permutation(strings.Fields(npis.Replace(c.aliases))).Draw(t, "order") {
				if b.take(stamped{Event: aliasOf(text)}); rapid.Bool().Draw(t, "look") {
					b.persons()
				}
			}
			if persons, conflicts := b.persons(); persons != npis.Replace(c.persons) || conflicts != c.conflicts {
				t.Fatalf("got the persons %q and conflicts over %q", persons, conflicts)
			}
		}))
	}
}

func TestIDsThatNearlyMatchAreNamed(t *testing.T) {
	b := newBench(t)
	for _, id := range []string{"A 1", "A1", "a2", "A2", "Ａ３", "A3", "A4.", "A4", "05", "5", "A6", "a6", "A7", "A70", "Jos\u00e9", "Jose\u0301"} {
		b.take(stamped{Event: &schemas.Report{Evidence: schemas.Evidence{ID: "c", Time: today, Practitioner: id}, Severity: schemas.Low}})
	}
	b.take(stamped{Event: aliasOf("A6>a6")})
	var got []string
	for _, group := range b.mismatches().Similar {
		got = append(got, fmt.Sprint(group[0].ID, "~", group[1].ID))
	}
	if want := []string{"05~5", "A 1~A1", "A2~a2", "A3~Ａ３", "A4~A4."}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if agents := totalsOf(t, b.Embedded).Agents; agents != 14 {
		t.Errorf("got %d agents, want the two forms of José to be one, and A6 and its alias too", agents)
	}
}
