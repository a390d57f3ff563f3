package schemas

import "testing"

func TestResultKeys(t *testing.T) {
	for want, r := range map[string]Result{
		"alice/Observation/1":   &Reliability{Patient: "alice", ID: "Observation/1"},
		"alice%2FObservation/1": &Reliability{Patient: "alice/Observation", ID: "1"},
		"100%252F/50%":          &Reliability{Patient: "100%2F", ID: "50%"},
		"provider/http://x|7":   &Reputation{Agent: Agent{Provider, "http://x|7"}},
		"a/b":                   &AuditResult{ID: "q", Patient: "a/b"},
		"c%d":                   &Recommendation{ID: "q", Patient: "c%d"},
	} {
		if got := r.Key(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if _, _, ok := SplitKey("alice"); ok {
		t.Error("split a key with no slash")
	}
}

func FuzzKey(f *testing.F) {
	for _, first := range []string{"", "a", "/", "%", "%2F", "%25", "%252F", "%/%2f/"} {
		f.Add(first, "x/%2F")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if a, b, ok := SplitKey(JoinKey(first, second)); !ok || a != first || b != second {
			t.Fatalf("%q and %q came back as %q and %q", first, second, a, b)
		}
	})
}
