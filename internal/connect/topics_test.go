package connect_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

// A policy returns its words against a new topic, or "".
type policy func(replicas int16, configs map[string]string) string

func enforce(cluster *kfake.Cluster, code *kerr.Error, p policy) {
	cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		topic, configs := request.(*kmsg.CreateTopicsRequest).Topics[0], map[string]string{}
		for _, config := range topic.Configs {
			configs[config.Name] = *config.Value
		}
		words := p(topic.ReplicationFactor, configs)
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic.Topic, ErrorCode: code.Code, ErrorMessage: &words}}
		return response, nil, words != ""
	})
}

func objectIf(condition bool, words string) string {
	if condition {
		return words
	}
	return ""
}

func capAt(limit int) policy {
	return func(_ int16, configs map[string]string) string {
		bytes, _ := strconv.Atoi(configs["max.message.bytes"])
		return objectIf(bytes > limit, "too large")
	}
}

func forbid(key string) policy {
	return func(_ int16, configs map[string]string) string {
		return objectIf(configs[key] != "", "no "+key+" here")
	}
}

// shapeOf gives a topic's replicas, min.insync.replicas, timestamps and largest message.
func shapeOf(t *testing.T, settings connect.Kafka, topic schemas.Topic) string {
	t.Helper()
	admin, name := kadm.NewClient(franzClient(t, settings)), topic.In(settings.Namespace)
	details, err := admin.ListTopics(t.Context(), name)
	configs, configsErr := connect.TopicConfigs(t.Context(), admin, name)
	if err := errors.Join(err, configsErr); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintln(details[name].Partitions.NumReplicas(), configs["min.insync.replicas"], configs["message.timestamp.type"], configs["max.message.bytes"])
}

func TestTopicsAreAsSafeAsTheClusterAllows(t *testing.T) {
	atMostTwo := func(replicas int16, _ map[string]string) string { return objectIf(replicas > 2, "at most two") }
	strict := func(replicas int16, configs map[string]string) string {
		return objectIf(replicas != 3 || configs["min.insync.replicas"] != "2" || configs["max.message.bytes"] == "", "see the rules") + capAt(2097164)(replicas, configs)
	}
	for name, test := range map[string]struct {
		brokers     int
		replication int16
		defaults    map[string]string
		code        *kerr.Error
		policy      policy
		want        string
	}{
		"one broker":           {brokers: 1, want: "1 1 LogAppendTime 17825792"},
		"two brokers":          {brokers: 2, want: "2 1 LogAppendTime 17825792"},
		"three brokers":        {brokers: 3, want: "3 2 LogAppendTime 17825792"},
		"five brokers":         {brokers: 5, want: "3 2 LogAppendTime 17825792"},
		"told to take one":     {brokers: 3, replication: 1, want: "1 1 LogAppendTime 17825792"},
		"told to take four":    {brokers: 5, replication: 4, want: "4 2 LogAppendTime 17825792"},
		"at most two replicas": {brokers: 3, code: kerr.PolicyViolation, policy: atMostTwo, want: "2 1 LogAppendTime 17825792"},
		"8 MiB by policy":      {brokers: 3, code: kerr.PolicyViolation, policy: capAt(8 << 20), want: "3 2 LogAppendTime 8388608"},
		"8 MiB on one broker":  {brokers: 1, code: kerr.InvalidConfig, policy: capAt(8 << 20), want: "1 1 LogAppendTime 8388608"},
		"a strict policy":      {brokers: 3, code: kerr.PolicyViolation, policy: strict, want: "3 2 LogAppendTime 2097152"},
		"no size of our own":   {brokers: 3, code: kerr.InvalidConfig, policy: forbid("max.message.bytes"), want: "3 2 LogAppendTime 1048588"},
		"no in-sync setting":   {brokers: 3, code: kerr.InvalidConfig, policy: forbid("min.insync.replicas"), want: "3 1 LogAppendTime 17825792"},
		"no timestamp setting": {brokers: 3, code: kerr.InvalidConfig, policy: forbid("message.timestamp.type"), want: "3 2 CreateTime 17825792"},
		"requests of 8 MiB":    {brokers: 1, defaults: map[string]string{"socket.request.max.bytes": "8388608"}, want: "1 1 LogAppendTime 8323072"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, settings := fakeKafka(t, kfake.NumBrokers(test.brokers), kfake.BrokerConfigs(test.defaults))
			if settings.Replication = test.replication; test.policy != nil {
				enforce(cluster, test.code, test.policy)
			}
			topics := connect.LedgerTopics()
			if err := settings.EnsureTopics(t.Context(), topics...); err != nil {
				t.Fatal(err)
			}
			for _, topic := range topics {
				if got := shapeOf(t, settings, topic); got != test.want+"\n" {
					t.Errorf("%s: got %swant %s", topic.Name, got, test.want)
				}
			}
		})
	}
}

func TestARefusedTopicIsReportedInTheBrokersWords(t *testing.T) {
	for _, code := range []*kerr.Error{kerr.PolicyViolation, kerr.InvalidConfig} {
		cluster, settings := fakeKafka(t, kfake.NumBrokers(1))
		enforce(cluster, code, func(replicas int16, configs map[string]string) string {
			if words := capAt(8<<20)(replicas, configs); words != "" {
				return words
			}
			return objectIf(configs["retention.ms"] == "-1", "retention must be 7 days at most")
		})
		err := settings.EnsureTopics(t.Context(), schemas.Topics()...)
		wantError(t, err, "retention must be 7 days at most")
		if !errors.Is(err, code) {
			t.Errorf("the error is not %s: %v", code.Message, err)
		}
	}
}

func TestAnExplicitReplicationIsNotLowered(t *testing.T) {
	cluster, settings := fakeKafka(t, kfake.NumBrokers(3))
	settings.Replication = 3
	enforce(cluster, kerr.PolicyViolation, func(replicas int16, _ map[string]string) string { return objectIf(replicas > 2, "at most two") })
	wantError(t, settings.EnsureTopics(t.Context(), schemas.DeadLetterTopic()), "at most two")
}

// Under ZooKeeper a cluster counts only the brokers that are up.
func TestNoTopicIsCreatedShortWhileBrokersAreDown(t *testing.T) {
	cluster, settings := fakeKafka(t, kfake.NumBrokers(1))
	cluster.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		host, port, _ := strings.Cut(settings.Brokers[0], ":")
		number, _ := strconv.Atoi(port)
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.ControllerID = 0
		response.Brokers = []kmsg.MetadataResponseBroker{{Host: host, Port: int32(number)}}
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("other"), Partitions: []kmsg.MetadataResponseTopicPartition{{Replicas: []int32{0, 1, 2}}}}}
		return response, nil, request.(*kmsg.MetadataRequest).Topics == nil
	})
	wantError(t, settings.EnsureTopics(t.Context(), schemas.DeadLetterTopic()), "1 of 3 are up")
}

func TestWeakTopicsAreNamedAndLeftAlone(t *testing.T) {
	_, settings := fakeKafka(t, kfake.NumBrokers(3))
	warnings := func() string {
		var log bytes.Buffer
		settings.WarnOfWeakTopics(t.Context(), slog.New(slog.NewTextHandler(&log, nil)))
		return log.String()
	}
	admin := kadm.NewClient(franzClient(t, settings))
	for name, replicas := range map[string]int16{"ns.ledger": 1, "ns.reputation": 1, "ns.ratings": 3} {
		if _, err := admin.CreateTopic(t.Context(), 1, replicas, nil, name); err != nil {
			t.Fatal(err)
		}
	}
	if err := settings.EnsureTopics(t.Context(), schemas.Topics()...); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(warnings()), "\n")
	for i, want := range [][2]string{{"LogAppendTime", "[ns.ratings]"}, {"min.insync.replicas=2", "[ns.ratings]"}, {"1 of 3 replicas", "[ns.reputation ns.ledger]"}} {
		if len(lines) != 3 || !strings.Contains(lines[i], want[0]) || !strings.Contains(lines[i], want[1]) {
			t.Fatalf("warning %d lacks %q:\n%s", i, want, warnings())
		}
	}
	if settings.Replication = 1; strings.Contains(warnings(), "ns.ledger") {
		t.Errorf("one replica was asked for, and yet:\n%s", warnings())
	}
}
