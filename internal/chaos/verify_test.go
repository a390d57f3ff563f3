//go:build chaos

package chaos

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/deadletter"
	"github.com/credence-health/credence/schemas"
)

// A cleanRun is what one embedded pass over some input gives, with no fault.
type cleanRun struct {
	results  map[string]string
	totals   consumers.Totals
	patients map[string]bool
	state    map[string]string
	vectors  map[string]string
	refused  map[string]int // how often each value was sent
}

func runClean(t *testing.T, input []message) *cleanRun {
	clean := &cleanRun{patients: map[string]bool{}, vectors: map[string]string{}, refused: map[string]int{}}
	pipeline, err := consumers.Open(t.Context(), "", consumers.Settings{Now: today})
	check(t, err)
	defer pipeline.Close()
	var refused int64
	check(t, pipeline.Ingest(t.Context(), func(yield func(schemas.Event) bool) {
		for _, m := range input {
			if m.content() == nil {
				refused++
				clean.refused[string(m.bytes)]++
			}
			switch e := m.event.(type) {
			case *schemas.Record:
				clean.patients[e.Patient] = true
			case *schemas.Access:
				clean.patients[e.Patient] = true
			}
			for _, patient := range m.patients() {
				clean.patients[patient] = true
			}
			for _, event := range m.content() {
				if !yield(event) {
					return
				}
			}
		}
	}))

	results, community, counted := newResults(), map[schemas.Kind][2]int64{}, map[schemas.Agent]bool{}
	check(t, pipeline.Answer(t.Context(), func(result schemas.Result) error {
		if r, ok := result.(*schemas.Reputation); ok {
			v := r.Evidence
			clean.vectors[string(r.Kind)+":"+r.ID] = fmt.Sprint(v.Experiences, v.Ratings, v.Reports)
			if first := (schemas.Agent{Kind: r.Kind, ID: slices.Min(append(r.SameAs, r.ID))}); !counted[first] {
				counted[first] = true // once, under whichever of its ids
				community[r.Kind] = [2]int64{community[r.Kind][0] + v.Experiences[0], community[r.Kind][1] + v.Experiences[1]}
			}
		}
		results.add(t, result, 1)
		return nil
	}, nil))
	for kind, totals := range community {
		clean.vectors["community:"+string(kind)] = fmt.Sprint(totals)
	}
	status, err := pipeline.Status(t.Context())
	check(t, err)
	view, err := pipeline.View(t.Context())
	check(t, err)
	clean.results, clean.totals, clean.state = results.gists(), status.Totals, clean.describe(t, view)
	clean.totals.Refused = refused
	return clean
}

// describe sums up a state through fresh assessments of every agent and record,
// scores included, and an audit of every patient.
func (c *cleanRun) describe(t *testing.T, view *consumers.View) map[string]string {
	state := map[string]string{}
	agents, _ := view.Agents(consumers.AgentFilter{}, math.MaxInt)
	for _, agent := range agents {
		key, text := gist(t, agent)
		state[key] = text
	}
	for patient := range c.patients {
		audit, err := view.Audit(t.Context(), &schemas.AuditCommand{ID: "all", Time: today, Patient: patient})
		check(t, err)
		text := encode(t, audit)
		wantOwnTexts(t, audit, text)
		records, _, err := view.Records(t.Context(), patient, "", math.MaxInt)
		check(t, err)
		for _, r := range records {
			r.Revision = 0
			text += encode(t, r)
		}
		state[patient] = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	}
	return state
}

// verify requires the site to end where a clean run of all it was sent ends.
//
// The results must be right as soon as the status command says that they are
// out. The store may still be filling, if it has just lost its writes.
func (s *site) verify() {
	t := s.t
	t.Helper()
	clean := runClean(t, s.sent)
	s.wait()
	check(t, differ("results", s.read().gists(), clean.results))
	check(t, differ("dead letters", s.deadLetters(), clean.refused))
	eventually(t, "the totals", func() error {
		totals := s.wait().Totals
		totals.Superseded = clean.totals.Superseded // which depends on the order of arrival
		return unless(reflect.DeepEqual(totals, clean.totals), "\n got %+v\nwant %+v", totals, clean.totals)
	})
	eventually(t, "the store", func() error {
		view, err := consumers.Inspect(t.Context(), s.redis, s.kafka.Namespace, consumers.Settings{Now: today})
		if err != nil {
			return err
		}
		defer view.Close()
		return differ("agents and patients", clean.describe(t, view), clean.state)
	})
	eventually(t, "the vectors", func() error {
		vectors, err := s.vectors(clean.vectors)
		return errors.Join(err, differ("vectors", vectors, clean.vectors))
	})
	reloads := 0
	for _, w := range s.workers {
		if w.running() {
			reloads += w.metric("reloads_total")
		}
	}
	t.Logf("as clean: %d messages, %d refused; %d results, %d of them audits, for %d keys; %d workers started, and the live ones reloaded %d times",
		len(s.sent), clean.totals.Refused, s.results.count, s.results.audits, len(clean.results), len(s.workers), reloads)
}

// deadLetters counts the refused messages by their value.
func (s *site) deadLetters() map[string]int {
	letters := map[string]int{}
	for letter, err := range deadletter.All(s.t.Context(), s.kafka) {
		check(s.t, err)
		wantPrivate(s.t, "the cause of a dead letter", letter.Detail)
		letters[string(letter.Value)]++
	}
	return letters
}

// vectors reads from Redis the hashes that want names.
func (s *site) vectors(want map[string]string) (map[string]string, error) {
	client, err := s.redis.Client()
	check(s.t, err)
	defer client.Close()
	got := map[string]string{}
	for key := range want {
		hash, err := client.HGetAll(s.t.Context(), s.kafka.Namespace+":"+key).Result()
		if err != nil {
			return got, err
		}
		got[key] = fmt.Sprintf("[%s] [%s] [%s]", hash["experiences"], hash["ratings"], hash["reports"])
		if strings.HasPrefix(key, "community:") {
			got[key] = fmt.Sprintf("[%s %s]", hash["good"], hash["bad"])
		}
	}
	return got, nil
}
