//go:build chaos

package chaos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// sendLines writes each line to partition 0 of a topic, as a batch of its own.
// The site does not count them as sent, so verify does not apply afterwards.
func (s *site) sendLines(topic string, lines ...string) {
	s.t.Helper()
	producer := s.client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	defer producer.Close()
	for _, line := range lines {
		check(s.t, producer.ProduceSync(s.t.Context(), &kgo.Record{Topic: s.topic(topic), Key: []byte(mark), Value: []byte(line)}).FirstErr())
	}
}

// recordLines returns n records by tony, with the ids prefix-0, prefix-1 and so on.
func recordLines(prefix string, n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf(`{"id":"%s-%d","patient":%q,"practitioner":"tony","fields":[{"name":"n"}]}`, prefix, i, mark))
	}
	return lines
}

// wantAnswered requires a result on the topic for so many records.
func (s *site) wantAnswered(want int) {
	s.t.Helper()
	s.wait()
	if got := len(s.read().first); got != want {
		s.t.Errorf("%d records have a result, want %d", got, want)
	}
}

// table returns what a command shows a person, as one line.
func (s *site) table(args ...string) string {
	s.t.Helper()
	text := s.credence(append(args, "--format=table")...).wantExit(0).stdout.String()
	wantPrivate(s.t, args[0], text)
	return strings.Join(strings.Fields(text), " ")
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

// TestLostTailOnThreeBrokers makes a replica that is behind the leader of every
// partition, so input and results both lose messages that two brokers had acknowledged.
// One site has no worker meanwhile, and the other's worker runs throughout.
func TestLostTailOnThreeBrokers(t *testing.T) {
	t.Parallel()
	kafka := startCluster(t)
	restarted, running := newSite(t, kafka), newSite(t, kafka)
	sites, brokers := []*site{restarted, running}, kafka.cluster.Brokers
	send := func(prefix string, n int) {
		for _, s := range sites {
			s.sendLines("records", recordLines(prefix, n)...)
		}
	}
	first, witness := restarted.serve(), running.serve()
	send("kept", 20)
	restarted.wait()
	running.wait()

	// A paused broker is as good as one cut off, and is back much sooner than one that was killed.
	running.awaitInSync(3, 1, 2, 3)
	brokers[2].Pause()
	running.awaitInSync(1, 1, 2)
	send("lost", 10)
	restarted.wait()
	running.wait()
	first.stop()

	brokers[0].Pause()
	brokers[1].Pause()
	brokers[2].Resume()
	running.electUncleanly(3)
	brokers[0].Resume()
	brokers[1].Resume()
	for id := range int32(3) {
		running.awaitInSync(id+1, 1, 2, 3)
	}
	if end, _ := running.ends(running.topic("records")).Lookup(running.topic("records"), 0); end.Offset != 20 {
		t.Fatalf("the partition ends at %d, want 20, so the test would show nothing", end.Offset)
	}
	send("new", 15)

	// Only the leader epoch tells that the first 20 are as they were.
	const lost = "no longer has all of offsets 20 to 29"
	restarted.serve().wantExit(1, restarted.topic("records"), lost, "--accept-gaps")
	witness.wantExit(1, running.topic("records"), lost, "--accept-gaps")
	for _, s := range sites {
		s.serve().wantExit(1, lost) // a further start accepts nothing
		wantPhrases(t, s.table("status"), "records/0 "+lost, "--accept-gaps")

		accepting := s.serve("--accept-gaps")
		accepting.awaitReady()
		s.wantAnswered(45)
		accepting.stop()

		s.serve()
		s.sendLines("records", recordLines("later", 1)...)
		s.wantAnswered(46)
		if status := s.wait(); len(status.Losses) > 0 {
			t.Errorf("the status still has %v", status.Losses)
		}
	}
}

// askBroker calls try, until it succeeds, with a new client that starts from one
// broker. A request that goes to a paused one is given up.
func (s *site) askBroker(id int32, what string, try func(context.Context, *kadm.Client) error) {
	s.t.Helper()
	eventually(s.t, what, func() error {
		ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
		defer cancel()
		client := s.client(kgo.SeedBrokers(s.kafka.Brokers[id-1]))
		defer client.Close()
		return try(ctx, kadm.NewClient(client))
	})
}

func everyPartition(ctx context.Context, admin *kadm.Client, ok func(kadm.PartitionDetail) bool) error {
	topics, err := admin.ListTopicsWithInternal(ctx)
	topics.EachPartition(func(p kadm.PartitionDetail) {
		if err == nil && !ok(p) {
			err = fmt.Errorf("%s/%d has the leader %d, and %v in sync", p.Topic, p.Partition, p.Leader, p.ISR)
		}
	})
	return err
}

// awaitInSync waits until one broker knows that every partition of the cluster has just these replicas in sync.
func (s *site) awaitInSync(asked int32, replicas ...int32) {
	s.t.Helper()
	s.askBroker(asked, "the replicas", func(ctx context.Context, admin *kadm.Client) error {
		return everyPartition(ctx, admin, func(p kadm.PartitionDetail) bool { return slices.Equal(slices.Sorted(slices.Values(p.ISR)), replicas) })
	})
}

// electUncleanly makes the last live broker the leader of all partitions, as an operator would to bring them back.
func (s *site) electUncleanly(live int32) {
	s.t.Helper()
	s.askBroker(live, "an unclean election", func(ctx context.Context, admin *kadm.Client) error {
		_, err := admin.ElectLeaders(ctx, kadm.ElectLiveReplica, nil)
		return errors.Join(err, everyPartition(ctx, admin, func(p kadm.PartitionDetail) bool { return p.Leader == live }))
	})
}
