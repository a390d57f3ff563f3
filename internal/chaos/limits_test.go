//go:build chaos

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// An excess is a message just past a limit of the contract.
type excess struct {
	topic, text string
	limit       string // as the refusal must name it
}

func excesses() []excess {
	const (
		record = `{"type":"record","id":"r","patient":"` + mark + `%s","fields":[%s{"name":"n"}],"note":%s}`
		access = `{"type":"access","time":"%s","doctor":"d","patient":"` + mark + `","indicators":[%s"i"]}`
	)
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	late := time.Now().Add(48 * time.Hour).UTC().Format(time.RFC3339)
	return []excess{
		{"records", fmt.Sprintf(record, "", "", `"`+strings.Repeat("x", 16<<20)+`"`), "16 MiB"},
		{"records", fmt.Sprintf(record, "", "", nested(100)), "100 levels"},
		{"records", fmt.Sprintf(record, "", "", nested(4<<20)), "100 levels"},
		{"fhir", `{"resourceType":"Observation","id":"o","note":` + nested(100) + `}`, "over the limit of 100"},
		{"records", fmt.Sprintf(record, strings.Repeat("x", 513-len(mark)), "", "0"), "512 bytes"},
		{"records", fmt.Sprintf(record, "", strings.Repeat(`{"name":"n"},`, 10_000), "0"), "10000 entries"},
		{"records", fmt.Sprintf(record, "", strings.Repeat(`{},`, 5<<20), "0"), "10000 entries"},
		{"accesses", fmt.Sprintf(access, "2024-01-01T00:00:00Z", strings.Repeat(`"i",`, 10_000)), "10000 entries"},
		{"accesses", fmt.Sprintf(access, late, ""), "24 hours"},
		{"ratings", `{"type":"rating","id":"r","provider":"p","level":1,"time":"` + late + `"}`, "24 hours"},
	}
}

// endless is a file of any length that takes no room.
type endless byte

func (b endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(b)
	}
	return len(p), nil
}

// TestLimitsInFiles puts a good line after each excess, which must still count.
func TestLimitsInFiles(t *testing.T) {
	t.Parallel()
	const good = "\n" + `{"type":"record","id":"good","patient":"p","fields":[{"name":"n"}]}` + "\n"
	refuses := func(limit string, mebibytes int, input ...io.Reader) *process {
		p := command(t, nil, capped(mebibytes, binary, "run", "-")...)
		p.cmd.Stdin = io.MultiReader(input...)
		p.start().wantExit(3, limit)
		t.Logf("%s: refused under a cap of %d MiB, in %v of CPU", limit, mebibytes, p.cmd.ProcessState.UserTime()+p.cmd.ProcessState.SystemTime())
		return p
	}
	goesOn := func(p *process) {
		if !strings.Contains(p.stdout.String(), `"id":"good"`) {
			t.Errorf("the next line was not answered:\n%s", p.stderr.tail())
		}
	}
	text := strings.NewReader
	for _, e := range excesses() {
		goesOn(refuses(e.limit, 320, text(e.text+good)))
	}
	// These are larger than the memory that the process may have.
	goesOn(refuses("16 MiB", 320, text(good+`{"type":"record","note":"`), io.LimitReader(endless('x'), 400<<20), text(`"}`+strings.Replace(good, "good", "next", 1))))
	refuses("256 MiB", 1024, text("{\n"+`"resourceType":"Bundle",`+"\n"+`"note":"`), io.LimitReader(endless('x'), 1100<<20), text("\"\n}"))
}

// letter is a line of credence dead-letters list.
type letter struct {
	Topic, Cause, Detail, Value string
}

func (s *site) listLetters(flags ...string) (letters []letter) {
	s.t.Helper()
	p := s.credence(append([]string{"dead-letters", "list", "--format=json"}, flags...)...).wantExit(0)
	for line := range strings.Lines(p.stdout.String()) {
		var l letter
		check(s.t, json.Unmarshal([]byte(line), &l, json.MatchCaseInsensitiveNames(true)))
		letters = append(letters, l)
	}
	return letters
}

func testLimits(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	s.producer = s.client(kgo.ProducerBatchCompression(kgo.NoCompression()))
	w := s.serveCapped(512)
	limits := map[string]string{}
	for _, e := range excesses() {
		s.send([]message{{topic: e.topic, bytes: []byte(e.text)}})
		limits[e.text] = e.limit
	}
	s.ask()
	s.feed(1000)
	s.verify()
	t.Logf("the worker's peak was %d MiB", w.peakMiB())
	for _, l := range s.listLetters("--cause=over_limit,future_time") {
		if !strings.Contains(l.Detail, limits[l.Value]) {
			t.Errorf("%.60s was refused with %q, which does not name %q", l.Value, l.Detail, limits[l.Value])
		}
		delete(limits, l.Value)
	}
	if len(limits) > 0 {
		t.Errorf("%d messages are not listed as past a limit", len(limits))
	}

	// This one was dated too far ahead of its own timestamp, and is good when it is sent again.
	s.alter("malpractice-reports", "message.timestamp.type", "CreateTime")
	early := s.records(events(complaint(schemas.Evidence{Practitioner: "tony"})))[0]
	early.Timestamp = today.AddDate(0, -1, 0)
	check(t, s.producer.ProduceSync(t.Context(), early).FirstErr())
	s.sent = append(s.sent, message{bytes: early.Value})
	s.wait()
	s.credence("dead-letters", "resend", "--topic=malpractice-reports").wantExit(0, "resent 1 message")
	s.verify()
}

// testCompressedBatches sends small batches that together unpack to more than
// the worker's memory, and must all count. Then it sends one that is too large alone.
func testCompressedBatches(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	const capMiB = 512
	producer := s.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(1<<29), kgo.BrokerMaxWriteBytes(1<<30),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProduceRequestTimeout(time.Minute), kgo.ManualFlushing())
	padded := s.records(events(recordBy("dr-1", "padded")))[0]
	padded.Value = append(padded.Value, bytes.Repeat([]byte(" "), 8<<20)...)
	batch := func(messages int, partition int32) {
		for range messages {
			producer.Produce(t.Context(), &kgo.Record{Topic: padded.Topic, Partition: partition, Value: padded.Value}, func(_ *kgo.Record, err error) {
				if err != nil {
					t.Error(err)
				}
			})
		}
		check(t, producer.Flush(t.Context()))
	}
	batch(1, 0)
	for i := range int32(capMiB / 8) {
		batch(1, i%3)
		s.sent = append(s.sent, s.sent[0])
	}
	w := s.serveCapped(capMiB)
	s.wait()

	batch(size(10, 60), 0)
	s.sent = append(s.sent, message{}) // one dead letter, with no value
	s.ask()
	s.feed(1000)
	s.send(events(recordBy("dr-1", "a"), recordBy("dr-1", "b")))
	batch(1, 0)
	s.sent = append(s.sent, s.sent[0])
	s.verify()
	t.Logf("the worker's peak was %d MiB", w.peakMiB())
	if letters := s.listLetters("--cause=over_limit"); len(letters) != 1 || !strings.Contains(letters[0].Detail, "64 MiB") {
		t.Errorf("got the dead letters %.200v, want one that names the limit of a batch", letters)
	}
}

// testFlood sends messages that take no room in Kafka, and much as dead letters.
func testFlood(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	s.keyless, s.allDated = true, true
	s.producer = s.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	s.send(slices.Repeat([]message{{topic: "ratings", bytes: []byte("?")}}, size(300_000, 2_000_000)))
	w := s.serveCapped(512)
	s.feed(1000)
	s.verify()
	t.Logf("the worker's peak was %d MiB", w.peakMiB())
}

func testSmallBrokerLimit(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	limit := func(bytes int) {
		topics := []string{s.topic("reliability"), s.topic("audit-results"), s.topic("dead-letters")}
		altered, err := s.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new(fmt.Sprint(bytes))}}, topics...)
		for _, topic := range altered {
			err = errors.Join(err, topic.Err)
		}
		check(t, err)
	}
	// The names are noise, since the broker measures what is left after compression.
	noise := func() string { return fmt.Sprintf("%s%x%x%x", mark, s.dice.Uint64(), s.dice.Uint64(), s.dice.Uint64()) }
	var accesses []message
	for range 10_000 {
		accesses = append(accesses, message{event: &schemas.Access{Time: s.time(), Doctor: "dr-1", Patient: mark, Indicators: []string{noise()}}})
	}
	s.send(accesses)
	sendLarge := func(id string) {
		record, broken := recordBy("dr-1", id), []byte(nil)
		for range 9_999 {
			record.Fields = append(record.Fields, schemas.Field{Name: noise()})
			broken = append(broken, noise()...)
		}
		s.send(append(events(record), message{topic: "records", bytes: broken}))
	}

	limit(256 << 10)
	w := s.serve()
	sendLarge("first")
	s.verify()
	reloads := w.metric("reloads_total") // the broker may have applied the first limit late
	limit(100 << 10)
	for i := 0; w.metric("reloads_total") == reloads; i++ { // until the broker has applied it
		check(t, unless(i < 20, "the worker never met the lower limit"))
		sendLarge(fmt.Sprint("later-", i))
		s.wait()
	}
	s.send(events(&schemas.AuditCommand{ID: "all", Time: today, Patient: mark}))
	s.verify()
	if s.results.split < 3 {
		t.Errorf("%d results were split, want two records and an audit", s.results.split)
	}
}
