package connect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/schemas"
)

const (
	topicsTimeout = 30 * time.Second
	topicsPoll    = 50 * time.Millisecond
)

// LedgerTopics lists the topics that outlive the store: tokens, the log of reads, and the register of erasures.
func LedgerTopics() []schemas.Topic {
	return []schemas.Topic{{Name: "ledger"}, {Name: "reads"}, {Name: "erasures"}}
}

// EnsureTopics creates those of the topics that are missing, and returns once
// every partition has a leader. It changes no topic that exists and, when all
// do, needs only the right to describe them. Any number of callers may race.
func (k Kafka) EnsureTopics(ctx context.Context, topics ...schemas.Topic) error {
	client, err := k.client()
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, topicsTimeout)
	defer cancel()

	creator := topicCreator{kafka: k, admin: kadm.NewClient(client)}
	for _, topic := range topics {
		_, err := hasLeaders(ctx, client, topic.In(k.Namespace))
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			err = creator.create(ctx, topic)
		}
		if err != nil {
			return k.explain(topic, err)
		}
	}
	for _, topic := range topics {
		if err := awaitLeaders(ctx, client, topic.In(k.Namespace)); err != nil {
			return k.explain(topic, err)
		}
	}
	return nil
}

func (k Kafka) client() (*kgo.Client, error) {
	opts, err := k.Franz()
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return nil, fmt.Errorf("connect to Kafka: %w", err)
	}
	return client, nil
}

// hasLeaders reports whether each of a topic's partitions has a leader.
func hasLeaders(ctx context.Context, client *kgo.Client, name string) (led bool, err error) {
	topics, err := DescribeTopics(ctx, client, name)
	for _, topic := range topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && !errors.Is(err, kerr.LeaderNotAvailable) {
			return false, err
		}
		leaderless := func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 }
		led = len(topic.Partitions) > 0 && !slices.ContainsFunc(topic.Partitions, leaderless)
	}
	return led, err
}

func awaitLeaders(ctx context.Context, client *kgo.Client, name string) error {
	for {
		// A broker learns of a new topic a moment after the controller.
		led, err := hasLeaders(ctx, client, name)
		if led || err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		if err := Pause(ctx, topicsPoll); err != nil {
			return fmt.Errorf("wait for partition leaders: %w", err)
		}
	}
}

// Pause waits between two tries, unless ctx ends.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// explain adds the remedy to err. This is a process's first contact with Kafka,
// so it is where wrong settings show.
func (k Kafka) explain(topic schemas.Topic, err error) error {
	remedy := "check --brokers, and that the TLS and SASL settings match the listener"
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		remedy = "grant this user access to the topic, and have an administrator create it if it is missing"
	case errors.Is(err, errBrokersDown):
		remedy = "start them, or set --replication to take fewer replicas"
	case errors.Is(err, kerr.InvalidReplicationFactor):
		remedy = "set --replication to at most the number of brokers"
	case IsObjection(err):
		remedy = "check --partitions and --replication, or have an administrator create the topic as docs/deploy.md lists it"
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		remedy = "check --user, the password and --sasl.mechanism"
	}
	return fmt.Errorf("prepare topic %s on %s: %w (%s)", topic.In(k.Namespace), strings.Join(k.Brokers, ","), err, remedy)
}
