package consumers

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

var (
	firstSeed = flag.Uint64("simulation.seed", 1, "the first seed of TestSimulation")
	seeds     = flag.Uint64("simulation.seeds", 25, "how many seeds TestSimulation tries")
)

// TestSimulation runs three real workers on a Kafka and a Redis that fail in
// every way the guarantees allow for, and compares the end with one clean pass.
//
// A seed fixes the input and the faults. Go's scheduler still orders goroutines
// that wake at the same instant, so a failure may need -count to show again.
func TestSimulation(t *testing.T) {
	if testing.Short() {
		*seeds = min(*seeds, 4)
	}
	faults := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		passed := t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sim := &simulation{
					t:       t,
					world:   &world{seed: seed, faulty: true, faults: faults, logs: map[state.Partition][]*kgo.Record{}},
					undone:  map[int]bool{},
					ledgers: ledger.Memory(),
					dice:    rand.New(rand.NewPCG(seed, 0)),
				}
				sim.redis.nodes = make([]simNode, 1+2*(seed%2)) // one server, or a cluster
				sim.run()
			})
		})
		if !passed {
			t.Fatalf("to repeat: go test ./consumers -run TestSimulation -simulation.seed=%d -simulation.seeds=1", seed)
		}
	}
	t.Log(faults)
	for _, fault := range []string{openCases, reviewedCases, "crash", "zombie", "lost message", "rollback", "flush", "checkpoint", "conflict", "reset"} {
		if *seeds >= 10 && faults[fault] == 0 {
			t.Errorf("no %s happened", fault)
		}
	}
	// Workers that answer only once the faults are over would pass with no safeguard at all.
	if *seeds >= 10 && faults[amidResults] < int(*seeds)*3/4 {
		t.Errorf("only %d of %d runs gave results before their faults ended", faults[amidResults], *seeds)
	}
}

const amidResults = "runs with faults amid results"

type simulation struct {
	t *testing.T
	*world
	dice    *rand.Rand
	ledgers ledger.Store

	events  []schemas.Event // in the order of publication
	loads   []int           // of each event: the number of its load, or 0
	load    int             // the one that is being published, or 0
	undone  map[int]bool
	erased  bool // the leaver
	refused int
	probes  int
	reviews []schemas.Order
}

func (sim *simulation) check(err error) {
	sim.t.Helper()
	if err != nil {
		sim.t.Fatal(err)
	}
}

func (sim *simulation) run() {
	ctx, stop := context.WithCancel(sim.t.Context())
	var workers sync.WaitGroup
	for i := range 3 {
		workers.Go(func() {
			for life := 0; ctx.Err() == nil; life++ {
				sim.live(ctx, fmt.Sprint(i, "/", life))
			}
		})
	}
	eraseAt := 100 + sim.dice.IntN(320) // in half of the runs
	for step := range 260 {
		sim.load = 1 + step/20
		pause := time.Duration(1+sim.dice.IntN(100)) * time.Millisecond
		if sim.locked(func() { sim.lull = step%65 < 40 }); sim.lull {
			pause *= 2
		}
		time.Sleep(pause)
		if sim.locked(sim.happen); step == eraseAt {
			sim.locked(sim.erase)
		}
	}
	sim.locked(func() {
		if sim.faulty = false; sim.verdictsGiven() > 0 {
			sim.faults[amidResults]++
		}
	})
	time.Sleep(15 * time.Second)
	stop()
	workers.Wait()

	clean, err := Open(sim.t.Context(), "", Settings{})
	sim.check(err)
	var kept []schemas.Event
	for i, event := range sim.events {
		if !sim.undone[sim.loads[i]] && (!sim.erased || !isLeavers(event)) {
			kept = append(kept, event)
		}
	}
	sim.check(clean.Ingest(sim.t.Context(), slices.Values(kept)))
	for _, review := range sim.reviews {
		sim.check(clean.order(sim.t.Context(), review))
	}
	sim.checkState(clean)
	sim.checkResults(clean)
	sim.checkErasure()
	sim.checkCases(clean)
}

func (sim *simulation) verdictsGiven() (n int) {
	for p, log := range sim.logs {
		if p.Topic == "reliability" {
			n += len(log)
		}
	}
	return n
}

// live runs a worker until it is killed, and lets a supervisor's moment pass.
func (sim *simulation) live(ctx context.Context, name string) {
	worker, err := NewWorker(Kafka{Brokers: []string{"127.0.0.1:1"}, Namespace: "sim"}, Redis{}, WorkerOptions{DrainTimeout: time.Millisecond}, Settings{})
	if err != nil {
		panic(err)
	}
	p := &process{world: sim.world, name: name, dice: map[string]*rand.Rand{}}
	ctx, p.kill = context.WithCancel(ctx)
	defer p.kill()
	worker.openLedgers = func() (ledger.Store, error) { return sim.ledgers, nil }
	worker.openStore = func() (sharedStore, error) { return &simStore{process: p}, nil }
	if sim.seed%4 == 3 { // so little that a cluster's rollbacks need rebuilds too
		worker.keepBytes = func(sharedStore) int { return 16 << 10 }
	}
	worker.dialBroker = func(context.Context, int) (brokerClient, error) { return &simBroker{process: p}, nil }
	if err := worker.Run(ctx); err != nil {
		sim.t.Errorf("worker %s gave up: %v", name, err)
	}
	time.Sleep(100 * time.Millisecond)
}

func (sim *simulation) pick(prefix string, n int) string { return fmt.Sprint(prefix, sim.dice.IntN(n)) }

// happen makes one thing happen outside the workers.
func (sim *simulation) happen() {
	now := time.Now().UTC().Truncate(time.Millisecond)
	doctor, patient := sim.pick("doctor", 3), sim.pick("patient", 6)
	if sim.erased && patient == leaver { // of whom only retries come now
		patient = "patient0"
	}
	evidence := schemas.Evidence{ID: sim.pick("e", 4), Time: now, Practitioner: doctor, Withdrawn: sim.dice.IntN(3) == 0}
	switch n := sim.dice.IntN(145) - 45; {
	case n < -33:
		sim.publishContext(now, doctor, patient)
	case n < -30:
		sim.undo()
	case n < 0:
		sim.publishFHIR(now, doctor, patient)
	case n < 20:
		sim.publish(&schemas.Experience{Evidence: evidence, Outcome: []schemas.Outcome{schemas.Good, schemas.Good, schemas.Bad}[n%3]})
	case n < 40: // one case a doctor, opened and dismissed again and again
		evidence.ID, evidence.Withdrawn = "case", n%2 == 0
		sim.publish(&schemas.Report{Evidence: evidence, Severity: schemas.Extreme})
	case n < 43:
		sim.publish(&schemas.Alias{ID: "alias", Time: now, Kind: schemas.Practitioner, SameAs: []string{"doctor0", "doctor1"}, Withdrawn: evidence.Withdrawn})
	case n < 65:
		fields := []schemas.Field{{Name: sim.pick("L|", 3), Display: noteOn(patient)}}
		sim.publish(&schemas.Record{ID: sim.pick("r", 3), Patient: patient, Practitioner: doctor, Fields: fields, Withdrawn: n%5 == 0})
	case n < 73:
		sim.publish(&schemas.Access{
			Time: now.Truncate(time.Minute), Doctor: doctor, DoctorName: noteOn(patient), Patient: patient,
			Indicators: []string{sim.pick("L|", 2)}, Withdrawn: n%4 == 0,
		})
	case n < 76:
		sim.publish(&schemas.AuditCommand{ID: "own", Time: now, Patient: patient})
	case n < 85:
		sim.probe(now)
	case n < 90 && len(sim.events) > 0: // a producer's retry
		sim.publish(sim.events[sim.dice.IntN(len(sim.events))])
	case n < 93:
		sim.refused++
		sim.append("ratings", sim.dice.Int32N(simPartitions), kgo.Record{Value: fmt.Append(nil, "broken ", sim.refused)})
	case n < 96:
		sim.append("records", sim.dice.Int32N(simPartitions), kgo.Record{Attrs: kgo.NewRecordAttrs(kgo.RecordAttrsOpts{Control: true})})
	case sim.lull:
	case n < 99:
		sim.faults["rollback"]++
		sim.redis.rollBack(sim.dice.IntN(len(sim.redis.nodes)), 1+sim.dice.IntN(30<<sim.dice.IntN(6)))
	default:
		sim.faults["flush"]++
		sim.redis.flush(sim.dice.IntN(len(sim.redis.nodes)))
	}
}

// undo takes back a load that has ended.
func (sim *simulation) undo() {
	if load := sim.dice.IntN(sim.load); load > 0 {
		sim.undone[load] = true
		sim.append("orders", sim.dice.Int32N(simPartitions), kgo.Record{Value: fmt.Appendf(nil, `{"order":"undo","load":"%d","by":"olive"}`, load)})
	}
}

// noteOn returns a free text that no other patient's result may have.
func noteOn(patient string) string { return "note on " + patient }

// publishFHIR publishes a resource that others may refer to, before or after it.
func (sim *simulation) publishFHIR(now time.Time, doctor, patient string) {
	templates := []string{
		`{"resourceType":"Observation","id":"$obs","status":"$status","code":{"coding":[{"system":"L","code":"$n"}],"text":"$note"},
			"subject":{"reference":"Patient/$patient"},"encounter":{"reference":"Encounter/$patient"}}`,
		`{"resourceType":"Observation","id":"$obs","meta":{"lastUpdated":"$time"},"code":{"coding":[{"system":"L","code":"$n","display":"$note"}]},
			"subject":{"reference":"Patient/$patient"},"performer":[{"reference":"Practitioner/$doctor"}]}`,
		`{"resourceType":"Encounter","id":"$patient","subject":{"reference":"Patient/$patient"},"participant":[{"individual":{"reference":"Practitioner/$doctor"}}]}`,
		`{"resourceType":"AuditEvent","subtype":[{"code":"read"}],"recorded":"$time",
			"agent":[{"requestor":true,"who":{"reference":"Practitioner/$doctor","display":"$note"}}],"entity":[{"what":{"reference":"Observation/$obs"}}]}`,
		`{"resourceType":"AuditEvent","subtype":[{"code":"search-type"}],"recorded":"$time",
			"agent":[{"requestor":true,"who":{"reference":"Practitioner/$doctor"}}],"entity":[{"query":"Observation?patient=$patient&code=L|$n"}]}`,
		`{"resourceType":"Bundle","type":"transaction","entry":[{"request":{"method":"DELETE","url":"Observation/$obs"}}]}`,
	}
	resources, _, err := fhir.Decode([]byte(strings.NewReplacer(
		"$obs", sim.pick(patient+"-", 2), "$status", []string{"final", "final", "entered-in-error"}[sim.dice.IntN(3)], "$note", noteOn(patient),
		"$n", sim.pick("", 3), "$patient", patient, "$doctor", doctor, "$time", now.Format(time.RFC3339Nano),
	).Replace(templates[sim.dice.IntN(len(templates))])))
	sim.check(err)
	for _, r := range resources {
		sim.publish(r)
	}
}

// probe publishes evidence about someone new, and right after it the questions
// whose every answer must show that evidence.
func (sim *simulation) probe(now time.Time) {
	sim.probes, sim.load = sim.probes+1, 0 // so that they are never undone
	name := fmt.Sprint("probe", sim.probes)
	sim.publish(&schemas.Report{Evidence: schemas.Evidence{ID: name, Time: now, Practitioner: name}, Severity: schemas.Extreme})
	sim.publish(&schemas.Access{Time: now, Doctor: name, Patient: name, Indicators: []string{name}})
	sim.publish(&schemas.Record{ID: "probe", Patient: name, Practitioner: name, Fields: []schemas.Field{{Name: "diagnosis"}}})
	sim.publish(&schemas.AuditCommand{ID: "audit", Time: now, Patient: name})
	sim.publish(&schemas.RecommendationRequest{ID: "request", Patient: name})
}

// publish sends an event with no key, to any partition.
func (sim *simulation) publish(event schemas.Event) {
	value, err := schemas.AppendEvent(nil, event)
	sim.check(err)
	topics := schemas.InputTopics()
	topic := topics[slices.IndexFunc(topics, func(t schemas.Topic) bool { return t.Type == event.Type() })]
	m := kgo.Record{Value: value}
	if sim.load > 0 {
		m.Headers = []kgo.RecordHeader{{Key: schemas.HeaderLoad, Value: fmt.Append(nil, sim.load)}}
	}
	sim.append(topic.Name, sim.dice.Int32N(simPartitions), m)
	sim.events, sim.loads = append(sim.events, event), append(sim.loads, sim.load)
}

// checkState holds what a new worker would load against the clean pass.
func (sim *simulation) checkState(clean *Embedded) {
	reader := &process{world: sim.world, instant: true}
	shared := &simStore{reader, sim.redis.journal.generation}
	stored, err := open(sim.t.Context(), completed(sim.t, Settings{}), shared, shared, sim.ledgers, true)
	sim.check(err)
	if left := stored.replica.state.Backlog.UnfiledBytes(); left > 0 {
		sim.t.Errorf("%d bytes were never filed", left)
	}
	got, want := totalsOf(sim.t, stored), totalsOf(sim.t, clean)
	if g, w := []int{got.Records, got.Patients, got.Accesses}, []int{want.Records, want.Patients, want.Accesses}; !slices.Equal(g, w) {
		sim.t.Errorf("not counted once: the records, patients and accesses are %v, want %v", g, w)
	}
	published := map[schemas.Type]int64{}
	for _, event := range sim.events {
		published[event.Type()]++
	}
	if !maps.Equal(got.Taken, published) || got.Refused != int64(sim.refused) {
		sim.t.Errorf("not counted once: took %v and refused %d, want %v and %d", got.Taken, got.Refused, published, sim.refused)
	}
	assessed := assessAll(sim.t, stored, sim.events)
	for key, want := range assessAll(sim.t, clean, sim.events) {
		if !reflect.DeepEqual(assessed[key], want) {
			sim.t.Errorf("%s differs from that of a clean pass:\n%+v\n%+v", key, assessed[key], want)
		}
	}
}

func totalsOf(t failer, e *Embedded) Totals {
	status, err := e.Status(t.Context())
	check(t, err)
	return status.Totals
}

// assessAll returns a fresh result for every agent, record and access history, by type and key.
func assessAll(t failer, e *Embedded, events []schemas.Event) map[string]schemas.Result {
	all := map[string]schemas.Result{}
	view, err := e.View(t.Context())
	check(t, err)
	agents, _ := view.Agents(AgentFilter{}, len(events))
	for _, r := range agents {
		r.Revision, all[keyOf(r)] = 0, r
		for _, id := range r.SameAs { // an agent is listed once, and has a result under each id with evidence
			if other := (schemas.Agent{Kind: r.Kind, ID: id}); hasEvidenceUnder(view, other) {
				standing, err := view.Standing(t.Context(), other)
				check(t, err)
				standing.Reputation.Revision, all[keyOf(standing.Reputation)] = 0, standing.Reputation
			}
		}
	}
	patients := map[string]bool{}
	for _, event := range events {
		switch e := event.(type) {
		case *schemas.Record:
			patients[e.Patient] = true
		case *schemas.Access:
			patients[e.Patient] = true
		case *fhir.Resource:
			patients[e.Patient()] = true
		}
	}
	for patient := range patients {
		records, _, err := view.Records(t.Context(), patient, "", len(events))
		check(t, err)
		for _, r := range records {
			r.Revision, all[keyOf(r)] = 0, r
		}
		audit, err := view.Audit(t.Context(), &schemas.AuditCommand{Patient: patient})
		check(t, err)
		all[keyOf(audit)] = audit
	}
	return all
}

func hasEvidenceUnder(view *View, who schemas.Agent) bool {
	return slices.ContainsFunc(view.Evidence(who, EvidenceFilter{}, 1<<20).Pieces, func(p Piece) bool { return p.Subject == who.ID })
}

func keyOf(r schemas.Result) string { return string(r.Type()) + " " + r.Key() }

// checkResults reads the topics as a user would.
func (sim *simulation) checkResults(clean *Embedded) {
	type newest struct {
		revision int64
		says     string
	}
	says := func(result schemas.Result) (newest, bool) {
		switch r := result.(type) {
		case *schemas.Reliability:
			if r.Withdrawn {
				return newest{revision: r.Revision}, true
			}
			return newest{r.Revision, fmt.Sprint(r.Fields[0].Practitioner, " ", r.Verdict)}, true
		case *schemas.Reputation:
			if r.Evidence == (schemas.Vectors{}) { // as after all of it was undone
				return newest{revision: r.Revision}, true
			}
			return newest{r.Revision, fmt.Sprint(r.Verdict, r.Evidence)}, true
		}
		return newest{}, false
	}
	said, answered := map[string]newest{}, map[string]bool{}
	for p, log := range sim.logs {
		for _, m := range log {
			if p.Topic == schemas.DeadLetterTopic().Name {
				answered[string(m.Value)] = true
			} else if !broker.IsInput(p.Topic) && p.Topic != schemas.CaseTopic().Name {
				result, err := schemas.DecodeResult(m.Value)
				sim.check(err)
				answered[sim.checkProbe(result)] = true
				own, _, _ := strings.Cut(result.Key(), "/")
				if text := string(m.Value); strings.Count(text, noteOn("")) != strings.Count(text, noteOn(own)) {
					sim.t.Errorf("another patient's text is in %s", text)
				}
				if now, standing := says(result); standing && now.revision > said[keyOf(result)].revision {
					said[keyOf(result)] = now
				}
			}
		}
	}
	current := assessAll(sim.t, clean, sim.events)
	underOtherIDs := map[string]string{} // a list has each person once
	for _, result := range current {
		if r, ok := result.(*schemas.Reputation); ok {
			for _, id := range r.SameAs {
				now, _ := says(r)
				underOtherIDs[keyOf(&schemas.Reputation{Agent: schemas.Agent{Kind: r.Kind, ID: id}})] = now.says
			}
		}
	}
	for key, newest := range said {
		if current[key] == nil && newest.says != underOtherIDs[key] && (!sim.erased || !strings.Contains(key, leaver)) {
			sim.t.Errorf("not kept current: the newest %s says %q, and it is withdrawn", key, newest.says)
		}
	}
	for key, result := range current {
		if want, standing := says(result); standing && said[key].says != want.says {
			sim.t.Errorf("not kept current: the newest %s says %q, want %q", key, said[key].says, want.says)
		}
	}
	for n := 1; n <= max(sim.probes, sim.refused); n++ {
		for format, count := range map[string]int{"broken %d": sim.refused, "probe%d audit result": sim.probes, "probe%d audit": sim.probes, "probe%d request": sim.probes} {
			if question := fmt.Sprintf(format, n); n <= count && !answered[question] {
				sim.t.Errorf("lost: nothing for %q", question)
			}
		}
	}
}

// checkProbe fails if a result does not show its probe's evidence, and returns
// the name of the question that it answers.
func (sim *simulation) checkProbe(result schemas.Result) (question string) {
	if !strings.HasPrefix(result.Key(), "probe") {
		return ""
	}
	early := false
	switch r := result.(type) {
	case *schemas.Reliability:
		early = r.ID == "probe" && !slices.ContainsFunc(r.Fields[0].Reasons, func(r schemas.Reason) bool { return r.Code == "serious_report" })
	case *schemas.AuditResult:
		question, early = r.Patient+" audit result", len(r.Accesses) != 1
	case *schemas.Recommendation:
		question, early = r.Patient+" "+r.ID, len(r.Recommendations) != 1
	}
	if early {
		sim.t.Errorf("answered early: %s", keyOf(result))
	}
	return question
}
