package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/credence-health/credence/schemas"
)

// MaxBatchBytes is max.message.bytes of the topics that Credence creates: the
// largest event, 16 MiB, with room for its key, headers and framing.
const MaxBatchBytes = 17 << 20

const (
	defaultPartitions = 6
	brokersDefault    = -1 // as a replication factor
	topicsTimeout     = 30 * time.Second
	topicsPoll        = 50 * time.Millisecond
)

// EnsureTopics creates those of the topics that are missing, and returns once
// every partition has a leader. It changes no topic that exists and, when all
// do, needs only the right to describe them. Any number of callers may race.
func (k Kafka) EnsureTopics(ctx context.Context, topics ...schemas.Topic) error {
	opts, err := k.Franz()
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return fmt.Errorf("connect to Kafka: %w", err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, topicsTimeout)
	defer cancel()

	for _, topic := range topics {
		_, err := describe(ctx, client, topic.In(k.Namespace))
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			err = k.create(ctx, client, topic)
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

func (k Kafka) create(ctx context.Context, client *kgo.Client, topic schemas.Topic) error {
	policy, retention := "delete", "-1"
	if topic.Compacted {
		policy = "compact"
	}
	if topic.RetentionDays > 0 {
		retention = strconv.FormatInt(int64(topic.RetentionDays)*(24*time.Hour).Milliseconds(), 10)
	}
	configs := map[string]*string{
		"cleanup.policy":    &policy,
		"retention.ms":      &retention,
		"retention.bytes":   new("-1"), // the broker's default may be finite
		"max.message.bytes": new(strconv.Itoa(MaxBatchBytes)),
	}
	partitions, replicas := cmp.Or(k.Partitions, defaultPartitions), cmp.Or(k.Replication, brokersDefault)
	_, err := kadm.NewClient(client).CreateTopic(ctx, partitions, replicas, configs, topic.In(k.Namespace))
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}

// describe reports whether all of a topic's partitions have leaders. It asks a
// broker, since kadm would answer from a cache, and forbids it to create the
// topic, which would get the broker's retention.
func describe(ctx context.Context, client *kgo.Client, name string) (led bool, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	request.AllowAutoTopicCreation = false
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return false, err
	}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && !errors.Is(err, kerr.LeaderNotAvailable) {
			return false, err
		}
		leaderless := func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 }
		led = len(topic.Partitions) > 0 && !slices.ContainsFunc(topic.Partitions, leaderless)
	}
	return led, nil
}

func awaitLeaders(ctx context.Context, client *kgo.Client, name string) error {
	for {
		// A broker learns of a new topic a moment after the controller.
		led, err := describe(ctx, client, name)
		if led || err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for partition leaders: %w", ctx.Err())
		case <-time.After(topicsPoll):
		}
	}
}

// explain adds the remedy to err. This is a process's first contact with Kafka,
// so it is where wrong settings show.
func (k Kafka) explain(topic schemas.Topic, err error) error {
	remedy := "check --brokers, and that the TLS and SASL settings match the listener"
	switch {
	case errors.Is(err, kerr.TopicAuthorizationFailed):
		remedy = "grant this user access to the topic, and have an administrator create it if it is missing"
	case errors.Is(err, kerr.InvalidReplicationFactor):
		remedy = "set --replication to at most the number of brokers"
	case errors.Is(err, kerr.PolicyViolation), errors.Is(err, kerr.InvalidConfig):
		remedy = "have an administrator create the topic"
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		remedy = "check --user, the password and --sasl.mechanism"
	}
	return fmt.Errorf("prepare topic %s on %s: %w (%s)", topic.In(k.Namespace), strings.Join(k.Brokers, ","), err, remedy)
}
