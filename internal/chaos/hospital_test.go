//go:build chaos

package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/credence-health/credence/schemas"
)

// today is the clock of every pipeline. All input is from the two years before.
var today = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// A message is one piece of input: an event, FHIR, or bytes that must be refused.
type message struct {
	event schemas.Event
	topic string // of the bytes
	bytes []byte

	resources []schemas.Event // what the bytes hold, if they are good FHIR
	key       string          // set where the order of versions rests on their partition
}

// content returns nothing for a message that must be refused.
func (m message) content() []schemas.Event {
	if m.event != nil {
		return []schemas.Event{m.event}
	}
	return m.resources
}

// A hospital is an endless seeded stream of input, so that a test can keep the
// workers busy for as long as a fault needs.
//
// An audit's answer depends on the accesses, records and commands before it. So
// that there is one right answer, the stream has two phases: first all of those,
// and after startAsking only questions, evidence about agents, and retries.
type hospital struct {
	dice     *rand.Rand
	patients int
	count    int
	asking   bool

	// allDated makes every version say when it was made, for tests in which the
	// versions of one thing do not share a partition.
	allDated bool

	recent    []message   // to retry
	things    []*thing    // to correct or withdraw
	commands  []*thing    // to ask
	resources []*resource // to read, correct or delete
	following []message   // clients' accounts of reads that the server has logged
}

func newHospital(seed uint64) *hospital {
	return &hospital{dice: rand.New(rand.NewPCG(seed, 0)), patients: size(500, 10_000)}
}

func (h *hospital) startAsking() { h.asking = true }

func (h *hospital) take(n int) []message {
	messages := make([]message, n)
	for i := range messages {
		messages[i] = h.next()
	}
	return messages
}

func (h *hospital) next() message {
	h.count++
	switch roll := h.dice.IntN(1000); {
	case roll < 2:
		return h.broken()
	case roll < 40 && len(h.recent) > 0: // a producer's retry, perhaps of a version since replaced
		return pick(h, h.recent)
	}
	m := h.fresh()
	h.recent = remember(h.recent, m)
	return m
}

func (h *hospital) fresh() message {
	switch roll := h.dice.IntN(1000); {
	case roll < 450 || h.asking && roll < 960:
		return h.judgement()
	case h.asking:
		return h.question()
	case roll < 560:
		return h.add(h.record())
	case roll < 760:
		return h.add(h.access())
	case roll < 775:
		return h.add(&schemas.AuditCommand{ID: h.id(), Time: h.time(), Patient: h.patient(), Indicators: h.audited(), History: true})
	case roll < 850 && len(h.things) > 0:
		return h.revise(pick(h, h.things))
	}
	return h.fhir()
}

func pick[T any](h *hospital, from []T) T { return from[h.dice.IntN(len(from))] }

// remember keeps the last thousand items.
func remember[T any](list []T, item T) []T { return append(list[max(0, len(list)-1000):], item) }

func (h *hospital) id() string       { return fmt.Sprint("e", h.count) }
func (h *hospital) patient() string  { return fmt.Sprint(mark, "-patient-", h.dice.IntN(h.patients)) }
func (h *hospital) doctor() string   { return fmt.Sprint("dr-", h.dice.IntN(300)) }
func (h *hospital) provider() string { return fmt.Sprint("ward-", h.dice.IntN(30)) }

func (h *hospital) time() time.Time {
	return today.Add(-time.Duration(1+h.dice.IntN(2*365*24*60)) * time.Minute)
}

func (h *hospital) indicators() (names []string) {
	first := h.dice.IntN(40)
	for i := range 1 + h.dice.IntN(3) {
		names = append(names, fmt.Sprint(mark, "-indicator-", first+i))
	}
	return names
}

// audited returns what a command asks about: everything, indicators, or a code of FHIR's.
func (h *hospital) audited() []string {
	return pick(h, [][]string{nil, h.indicators(), {codeSystem + "|" + h.code()}})
}

// text returns free text that names the patient whose data holds it.
func (h *hospital) text(patient string) string {
	return fmt.Sprintf("<%s> wording %d", patient, h.dice.IntN(3))
}

// judgement returns evidence. Many agents are near a threshold, and ids and
// raters recur, so that verdicts keep changing and versions replace each other.
func (h *hospital) judgement() message {
	doctor := h.dice.IntN(300)
	e := schemas.Evidence{
		ID: fmt.Sprint("e", h.dice.IntN(1+h.count/300)), Time: h.time(),
		Practitioner: fmt.Sprint("dr-", doctor), Withdrawn: h.dice.IntN(50) == 0,
	}
	good := h.dice.IntN(300) < 100+doctor
	if h.dice.IntN(4) == 0 {
		e.Provider = h.provider()
	}
	roll, rater := h.dice.IntN(10_000), ""
	if 50 <= roll && roll < 3000 {
		rater = fmt.Sprint(mark, "-rater-", h.dice.IntN(500))
	}
	var m message
	m.key, e.Recorded = h.order(cmp.Or(rater, e.ID))
	switch {
	case roll < 2:
		m.event = &schemas.Alias{ID: h.id(), Time: e.Time, Kind: schemas.Practitioner, SameAs: []string{e.Practitioner, fmt.Sprint("npi-", doctor)}}
	case roll < 50:
		m.event = &schemas.Report{Evidence: e, Severity: pick(h, []schemas.Severity{schemas.High, schemas.Low, schemas.None})}
	case rater != "":
		m.event = &schemas.Rating{Evidence: e, Level: float64(10+h.dice.IntN(41)) / 10, Rater: rater}
	case good:
		m.event = &schemas.Experience{Evidence: e, Outcome: schemas.Good}
	default:
		m.event = &schemas.Experience{Evidence: e, Outcome: schemas.Bad}
	}
	return m
}

// record returns a new record or, now and then, a new version of an old one.
func (h *hospital) record() *schemas.Record {
	r := &schemas.Record{ID: fmt.Sprint("r", h.dice.IntN(100)), Patient: h.patient(), Provider: h.provider(), Practitioner: h.doctor()}
	for _, name := range h.indicators() {
		r.Fields = append(r.Fields, schemas.Field{Name: name, Display: h.text(r.Patient)})
	}
	if len(r.Fields) > 1 {
		r.Fields[1].Practitioner = h.doctor()
	}
	return r
}

func (h *hospital) access() *schemas.Access {
	a := &schemas.Access{Time: h.time(), Doctor: h.doctor(), Patient: h.patient(), Indicators: h.indicators(), Denied: h.dice.IntN(30) == 0}
	if h.dice.IntN(5) == 0 {
		a.Action = pick(h, []schemas.Action{schemas.ActionSearch, schemas.ActionDisclose, schemas.ActionWrite, schemas.ActionDelete})
	}
	return a
}

// question asks a command that is in the history already, or for a recommendation.
func (h *hospital) question() message {
	for len(h.commands) > 0 && h.dice.IntN(2) == 0 {
		next := h.commands[0]
		h.commands = h.commands[1:]
		if command := *next.latest.(*schemas.AuditCommand); !command.Withdrawn {
			command.History = false
			return h.version(next, &command)
		}
	}
	return message{event: &schemas.RecommendationRequest{ID: h.id(), Patient: h.patient()}}
}

// broken puts private data wherever a parser might quote it.
func (h *hospital) broken() message {
	forms := []struct{ topic, text string }{
		{"records", `{"id":"r","patient":"%[1]s","fields":[{"name":"%[1]s"`},
		{"records", `%s is not JSON`},
		{"records", `{"%[1]s":1,"%[1]s":2}`},
		{"records", `{"type":"%s"}`},
		{"accesses", `{"time":"%[1]s","doctor":"d","patient":"%[1]s"}`},
		{"accesses", `{"time":"2024-01-01T00:00:00Z","doctor":"d","patient":"%s` + "\xff" + `"}`},
		{"ratings", `{"id":"r","time":"2024-01-01","provider":"p","level":"%[1]s","rater":"%[1]s"}`},
		{"fhir", `{"resourceType":"Bundle","type":"%[1]s","entry":"%[1]s"}`},
	}
	form := forms[h.dice.IntN(len(forms))]
	return message{topic: form.topic, bytes: fmt.Appendf(nil, form.text, mark)}
}

// encode returns the message's topic and value. Some values get an unknown key
// that is private, as when a producer writes {"hiv_status": true}.
func (m message) encode(n int) (topic string, value []byte, err error) {
	if m.event == nil {
		return m.topic, m.bytes, nil
	}
	value, err = schemas.AppendEvent(nil, m.event)
	if n%1000 == 0 && err == nil {
		value = fmt.Appendf(value[:len(value)-1], `,"%[1]s_status":"%[1]s"}`, mark)
	}
	topics := schemas.InputTopics()
	return topics[slices.IndexFunc(topics, func(t schemas.Topic) bool { return t.Type == m.event.Type() })].Name, value, err
}

func events(all ...schemas.Event) (messages []message) {
	for _, e := range all {
		messages = append(messages, message{event: e})
	}
	return messages
}

func recordBy(doctor, id string) *schemas.Record {
	return &schemas.Record{ID: id, Patient: mark + "-" + id, Practitioner: doctor, Fields: []schemas.Field{{Name: mark}}}
}

// praise returns enough good experiences to make an agent reliable.
func praise(who schemas.Evidence) []message { return experiences(who, 10, schemas.Good) }

func experiences(who schemas.Evidence, n int, outcome schemas.Outcome) (messages []message) {
	for i := range n {
		who.ID, who.Time = fmt.Sprint(outcome, i), today.Add(-time.Hour)
		messages = append(messages, message{event: &schemas.Experience{Evidence: who, Outcome: outcome}})
	}
	return messages
}

// complaint returns a report that makes a praised practitioner less than reliable.
func complaint(who schemas.Evidence) *schemas.Report {
	who.ID, who.Time = "complaint", today.Add(-time.Hour)
	return &schemas.Report{Evidence: who, Severity: schemas.Extreme}
}
