package ledger

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/connect"
)

// A cluster is Kafka in memory, with its administrator.
type cluster struct {
	*kfake.Cluster
	t        *testing.T
	settings connect.Kafka
	client   *kgo.Client
	admin    *kadm.Client
}

func newCluster(t *testing.T) cluster {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	t.Cleanup(fake.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...))
	check(t, err)
	t.Cleanup(client.Close)
	return cluster{fake, t, connect.Kafka{Brokers: fake.ListenAddrs(), Namespace: "test"}, client, kadm.NewClient(client)}
}

// create makes a topic that keeps everything, but for one KEY=VALUE.
func (c cluster) create(name, setting string) {
	configs := map[string]*string{"retention.ms": new("-1")}
	key, value, _ := strings.Cut(setting, "=")
	configs[key] = &value
	_, err := c.admin.CreateTopic(c.t.Context(), 1, 1, configs, "test."+name)
	check(c.t, err)
}

func (c cluster) open(name string) Log[string] {
	store, err := Kafka(c.settings)
	check(c.t, err)
	c.t.Cleanup(store.Close)
	return NewLog[string](store, name)
}

func wantUnfit(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !errors.Is(err, ErrUnfit) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got the error %v, want a refusal with %q", err, phrase)
		}
	}
}

func TestATopicThatCanDropEntriesIsRefused(t *testing.T) {
	for _, name := range []string{"ledger", "reads"} {
		for _, setting := range []string{"retention.ms=604800000", "retention.ms=0", "retention.bytes=1000000", "cleanup.policy=compact", "cleanup.policy=compact,delete"} {
			c := newCluster(t)
			earlier := c.open(name) // as on a server that started before the topic was there
			c.create(name, setting)
			_, err := Kafka(c.settings, connect.LedgerTopics()...)
			wantUnfit(t, err, "test."+name+" has "+setting, "retention.ms=-1")
			wantUnfit(t, earlier.Append(t.Context(), "a"), setting)
		}
	}
}

func TestTokensCanBeRevokedWhileTheLogOfReadsIsUnfit(t *testing.T) {
	c := newCluster(t)
	c.create("reads", "retention.ms=604800000")
	check(t, c.open("ledger").Append(t.Context(), "a"))
}

func TestARetentionOfAgesIsNone(t *testing.T) {
	c := newCluster(t)
	c.create("ledger", "retention.ms=9223372036854775807")
	check(t, c.open("ledger").Append(t.Context(), "a"))
}

func TestATopicThatHasLostItsBeginningIsRefused(t *testing.T) {
	c := newCluster(t)
	log := c.open("ledger")
	check(t, log.Append(t.Context(), "a", "b", "c"))
	_, err := c.admin.DeleteRecords(t.Context(), kadm.Offsets{"test.ledger": {0: {Topic: "test.ledger", At: 2}}})
	check(t, err)

	_, err = log.End(t.Context())
	wantUnfit(t, err, "lost its first 2 entries")
	_, err = Kafka(c.settings, connect.LedgerTopics()...)
	wantUnfit(t, err, "lost its first 2 entries", "delete it")
}

func TestATopicThatWasReplacedIsRefusedAlthoughItIsAsLong(t *testing.T) {
	c := newCluster(t)
	log := c.open("ledger")
	check(t, log.Append(t.Context(), "a"))
	_, err := all(t, log)
	check(t, err)
	_, err = c.admin.DeleteTopic(t.Context(), "test.ledger")
	check(t, err)
	check(t, c.open("ledger").Append(t.Context(), "b"))

	for began := time.Now(); !errors.Is(err, ErrUnfit) && time.Since(began) < time.Minute; time.Sleep(10 * time.Millisecond) {
		_, err = log.End(t.Context())
	}
	wantUnfit(t, err, "deleted and created again")
}

func TestAHoleThatCompactionLeftIsRefused(t *testing.T) {
	c := newCluster(t)
	c.create("ledger", "cleanup.policy=compact")
	for _, key := range []string{"a", "b", "b", "c"} {
		check(t, c.client.ProduceSync(t.Context(), &kgo.Record{Topic: "test.ledger", Key: []byte(key), Value: []byte(`{"format":1,"entry":"x"}`)}).FirstErr())
	}
	c.Compact()
	_, err := c.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "cleanup.policy", Value: new("delete")}}, "test.ledger")
	check(t, err)
	_, err = all(t, c.open("ledger"))
	wantUnfit(t, err, "lost the entries from 1 to 1")
}

func TestEntriesFitASmallLimitOfMessages(t *testing.T) {
	c := newCluster(t)
	c.create("reads", "max.message.bytes=2000")
	want := make([]string, 1000)
	for i := range want {
		want[i] = rand.Text()
	}
	log := c.open("reads")
	check(t, log.Append(t.Context(), want...))
	if got, err := all(t, log); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %d entries and the error %v", len(got), err)
	}
}
