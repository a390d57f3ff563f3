package assessment

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A world holds the live evidence of a test, and assesses it.
type world struct {
	now       Month
	community *Community
	tallies   map[schemas.Agent]*Tally
}

func newWorld(now Month) *world {
	return &world{now, NewCommunity(DefaultParams()), map[schemas.Agent]*Tally{}}
}

func (w *world) tally(a schemas.Agent) *Tally {
	if w.tallies[a] == nil {
		w.tallies[a] = new(Tally)
	}
	return w.tallies[a]
}

// A ballot is a vote on an agent.
type ballot struct {
	agent schemas.Agent
	month Month
	vote  Vote
}

func (w *world) add(ballots ...ballot)    { w.change((*Tally).Add, ballots) }
func (w *world) remove(ballots ...ballot) { w.change((*Tally).Remove, ballots) }

func (w *world) change(apply func(*Tally, Month, Vote), ballots []ballot) {
	for _, b := range ballots {
		t := w.tally(b.agent)
		w.community.Remove(b.agent.Kind, t.Vectors())
		apply(t, b.month, b.vote)
		w.community.Add(b.agent.Kind, t.Vectors())
	}
}

func (w *world) assess(a schemas.Agent) Assessment {
	return w.community.Assess(a.Kind, w.tally(a), w.now)
}

func (w *world) source(kind schemas.Kind, id string) *Source {
	if id == "" {
		return nil
	}
	return NewSource(w.assess(schemas.Agent{Kind: kind, ID: id}))
}

func (w *world) field(provider, practitioner string) schemas.FieldReliability {
	return Field(w.source(schemas.Provider, provider), w.source(schemas.Practitioner, practitioner))
}

func readCase(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../testdata/cases/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode[T any](t *testing.T, data []byte) *T {
	t.Helper()
	v := new(T)
	if err := json.Unmarshal(data, v); err != nil {
		t.Fatal(err)
	}
	return v
}

// loadCase takes in the latest version of each piece of a case's evidence, and
// returns its records.
func loadCase(t *testing.T, name string, now time.Time) (*world, map[string]*schemas.Record) {
	t.Helper()
	type piece struct {
		agent   schemas.Agent
		typ, id string
	}
	type version struct {
		time time.Time
		vote Vote
	}
	live, records := map[piece]version{}, map[string]*schemas.Record{}
	for line := range bytes.Lines(readCase(t, name+".jsonl")) {
		head := decode[struct {
			Type, Rater string
			schemas.Evidence
		}](t, line)
		v := version{time: head.Time}
		switch head.Type {
		case "experience":
			v.vote = VoteOf(decode[schemas.Experience](t, line))
		case "rating":
			v.vote = VoteOf(decode[schemas.Rating](t, line))
		case "report":
			v.vote = VoteOf(decode[schemas.Report](t, line))
		default:
			records[head.ID] = decode[schemas.Record](t, line)
			continue
		}
		if head.Rater != "" {
			head.ID = "by " + head.Rater
		}
		for kind, id := range map[schemas.Kind]string{schemas.Provider: head.Provider, schemas.Practitioner: head.Practitioner} {
			if p := (piece{schemas.Agent{Kind: kind, ID: id}, head.Type, head.ID}); id != "" && v.time.After(live[p].time) {
				live[p] = v
			}
		}
	}
	w := newWorld(MonthOf(now))
	for p, v := range live {
		w.add(ballot{p.agent, MonthOf(v.time), v.vote})
	}
	return w, records
}

func TestReferenceCases(t *testing.T) {
	type expected struct {
		Now     time.Time
		Records map[string]schemas.FieldReliability
		Agents  map[string]struct {
			Score    float64
			Verdict  schemas.Verdict
			BaseRate float64 `json:"base_rate"`
			Route    schemas.Route
			Opinions map[string][4]float64
		}
	}
	for _, name := range []string{"paper", "safety"} {
		t.Run(name, func(t *testing.T) {
			near := func(what string, got, want *float64) {
				t.Helper()
				if got == nil || want == nil {
					if got != want {
						t.Errorf("%s: got %v, want %v", what, got, want)
					}
				} else if !(math.Abs(*got-*want) <= 1e-6) {
					t.Errorf("%s = %.7f, want %.6f", what, *got, *want)
				}
			}
			cases := decode[expected](t, readCase(t, name+".expected.json"))
			if len(cases.Records) == 0 || len(cases.Agents) == 0 {
				t.Fatal("nothing is expected")
			}
			w, records := loadCase(t, name, cases.Now)

			for id, want := range cases.Records {
				f := w.field(records[id].Provider, records[id].Practitioner)
				score, verdict := Record([]schemas.FieldReliability{f})
				near(id+" score", score, want.Score)
				near(id+" fused_score", f.FusedScore, want.FusedScore)
				if verdict != want.Verdict {
					t.Errorf("%s is %s, want %s", id, verdict, want.Verdict)
				}
			}
			for key, want := range cases.Agents {
				kind, id, _ := strings.Cut(key, "/")
				got := w.source(schemas.Kind(kind), id).Reputation(id)
				near(key+" score", &got.Score, &want.Score)
				near(key+" base_rate", &got.BaseRate, &want.BaseRate)
				if got.Verdict != want.Verdict || got.Route != want.Route {
					t.Errorf("%s is %s and %s, want %s and %s", key, got.Verdict, got.Route, want.Verdict, want.Route)
				}
				data, err := json.Marshal(got.Opinions)
				if err != nil {
					t.Fatal(err)
				}
				opinions := *decode[map[string]schemas.Opinion](t, data)
				for step, masses := range want.Opinions {
					o := opinions[step]
					for i, x := range [...]float64{o.Belief, o.Disbelief, o.Uncertainty, o.BaseRate} {
						near(key+" "+step, &x, &masses[i])
					}
				}
			}
		})
	}
}
