package sources_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/deadletter"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is Kafka with a topic "ehr", Redis, and workers that copy from it.
type site struct {
	*testing.T
	cluster *kfake.Cluster
	redis   *miniredis.Miniredis
	client  *kgo.Client
	kafka   consumers.Kafka
	sources consumers.Sources
	log     lockedBuffer
}

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func fileOf(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "sources.toml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// newSite takes the keys of the source besides its topic.
func newSite(t *testing.T, partitions int32, settings string) *site {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(time.Second))
	must(t, err)
	t.Cleanup(cluster.Close)
	must(t, cluster.CreateTopic("ehr", partitions, map[string]string{"cleanup.policy": "compact"}))
	s := &site{T: t, cluster: cluster, redis: miniredis.RunT(t), kafka: consumers.Kafka{Brokers: cluster.ListenAddrs(), Namespace: "credence", Partitions: 2}}
	s.sources = consumers.Sources{File: fileOf(t, "[[source]]\ntopic = 'ehr'\n"+settings)}
	s.client = s.dial()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(s.log.String())
		}
	})
	return s
}

func (s *site) dial(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.kafka.Brokers...), kgo.DefaultProduceTopic("ehr"), kgo.MetadataMinAge(10*time.Millisecond))...)
	must(s, err)
	s.Cleanup(client.Close)
	return client
}

// message has no key or no value where that is empty.
func message(key, value string) *kgo.Record {
	m := new(kgo.Record)
	if key != "" {
		m.Key = []byte(key)
	}
	if value != "" {
		m.Value = []byte(value)
	}
	return m
}

func (s *site) produce(messages ...*kgo.Record) {
	s.Helper()
	must(s, s.client.ProduceSync(s.Context(), messages...).FirstErr())
}

type worker struct {
	*consumers.Worker
	*site
	stop func()
}

func (s *site) start() worker {
	w, err := consumers.NewWorker(s.kafka, consumers.Redis{URL: consumers.Secret("redis://" + s.redis.Addr())},
		consumers.WorkerOptions{Sources: s.sources, DrainTimeout: time.Millisecond}, consumers.Settings{Log: slog.New(slog.NewTextHandler(&s.log, nil))})
	must(s, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := w.Run(ctx); err != nil {
			s.Error(err)
		}
	})
	stop := func() { cancel(); running.Wait() }
	s.Cleanup(stop)
	s.await("the worker to start", func() bool { return w.Ready() == nil })
	return worker{w, s, stop}
}

func (s *site) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain for %s", what)
		}
	}
}

// view passes the barrier once, and does not wait for anything else: the first answer must be right.
func (w worker) view() (view *consumers.View) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
	defer cancel()
	w.await("a view", func() bool {
		view, _ = w.View(ctx) // it fails while the worker starts over
		return view != nil
	})
	return view
}

// records lists those of the patients ann and bob, as the likes of "ann/7 K by tony".
func (w worker) records() (lines []string) {
	view := w.view()
	for _, patient := range []string{"ann", "bob"} {
		page, _, err := view.Records(w.Context(), patient, "", 1000)
		must(w, err)
		for _, r := range page {
			for _, f := range r.Fields {
				lines = append(lines, fmt.Sprintf("%s/%s %s by %s", patient, r.ID, f.Name, f.Practitioner))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func (w worker) wantRecords(want ...string) {
	w.Helper()
	if got := w.records(); !slices.Equal(got, want) {
		w.Fatalf("the records are %q, want %q", got, want)
	}
}

// wantLetters takes the likes of "ehr/0@3 malformed".
func (s *site) wantLetters(want ...string) {
	s.Helper()
	var got []string
	for letter, err := range deadletter.All(s.Context(), s.kafka) {
		must(s, err)
		if got = append(got, letter.Origin()+" "+string(letter.Cause)); len(letter.Key)+len(letter.Value) > 0 {
			s.Errorf("the letter for %s holds its message", letter.Origin())
		}
	}
	if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
		s.Errorf("the dead letters are %q, want %q", got, want)
	}
}

// everything returns all that Credence has written: to its topics, to Redis and to the log.
func (s *site) everything() string {
	var text strings.Builder
	var topics []string
	for _, topic := range schemas.Topics() {
		topics = append(topics, topic.Name)
	}
	for m, err := range producers.Tail(s.Context(), s.kafka, topics, false) {
		must(s, err)
		fmt.Fprintf(&text, "%s %s %s\n", m.Key, m.Value, m.Headers)
	}
	for _, key := range s.redis.Keys() {
		value, _ := s.redis.Get(key)
		list, _ := s.redis.List(key)
		fields, _ := s.redis.HKeys(key)
		fmt.Fprintln(&text, key, value, list, fields)
		for _, field := range fields {
			text.WriteString(s.redis.HGet(key, field))
		}
	}
	return text.String() + s.log.String()
}
