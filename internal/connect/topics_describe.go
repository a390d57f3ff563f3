package connect

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// DescribeTopics returns the topics as they are now, where kadm would answer from
// a cache. It forbids the broker to create one, which would get the broker's retention.
func DescribeTopics(ctx context.Context, client *kgo.Client, names ...string) ([]kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.AllowAutoTopicCreation = false
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	return response.Topics, nil
}

// The names of the topic settings that Credence sets.
const (
	cleanupPolicy   = "cleanup.policy"
	retentionMillis = "retention.ms"
	retentionBytes  = "retention.bytes"
	maxMessageBytes = "max.message.bytes"
	minInSync       = "min.insync.replicas"
	timestampType   = "message.timestamp.type"
)

// logAppendTime is the timestampType under which the broker's clock stamps each message.
const logAppendTime = "LogAppendTime"

// Configs are the settings of a topic or a broker, by Kafka's names.
type Configs map[string]string

// TopicConfigs returns a topic's settings, with those that it takes from the broker.
func TopicConfigs(ctx context.Context, admin *kadm.Client, topic string) (Configs, error) {
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	if err != nil {
		return nil, err
	}
	return configsOf(described, topic)
}

// ReadableConfigs returns the settings of several topics by their names. Those that
// cannot be read, as for want of the right, are empty or missing.
func ReadableConfigs(ctx context.Context, admin *kadm.Client, topics ...string) map[string]Configs {
	described, _ := admin.DescribeTopicConfigs(ctx, topics...)
	all := map[string]Configs{}
	for _, topic := range described {
		all[topic.Name], _ = configsOf(described, topic.Name)
	}
	return all
}

func configsOf(described kadm.ResourceConfigs, name string) (Configs, error) {
	resource, err := described.On(name, func(r *kadm.ResourceConfig) error { return r.Err })
	configs := Configs{}
	for _, config := range resource.Configs {
		configs[config.Key] = config.MaybeValue()
	}
	return configs, err
}

// number returns 0 for a setting that is missing.
func (c Configs) number(key string) int64 {
	n, _ := strconv.ParseInt(c[key], 10, 64)
	return n
}

// MaxMessageBytes is the largest batch that the topic takes, or 0 if that is unknown.
func (c Configs) MaxMessageBytes() int { return int(c.number(maxMessageBytes)) }

// Compacted reports whether the topic keeps only the last message of each key.
func (c Configs) Compacted() bool { return strings.Contains(c[cleanupPolicy], "compact") }

// KeepEverything is the settings under which a topic drops no message, as
// kafka-configs.sh takes them after --add-config.
const KeepEverything = "cleanup.policy=delete,retention.ms=-1,retention.bytes=-1"

// century is a retention so long that it stands for none.
const century = 100 * 365 * 24 * time.Hour

// Dropping lists the settings by which the topic drops messages, each as KEY=VALUE.
func (c Configs) Dropping() (settings []string) {
	drops := func(key string, dropping bool) {
		if value, known := c[key]; known && dropping {
			settings = append(settings, key+"="+value)
		}
	}
	drops(cleanupPolicy, c.Compacted())
	if strings.Contains(c[cleanupPolicy], "delete") { // no other policy heeds a retention
		drops(retentionMillis, c.number(retentionMillis) >= 0 && c.number(retentionMillis) < century.Milliseconds())
		drops(retentionBytes, c.number(retentionBytes) >= 0)
	}
	return settings
}

// countBrokers returns how many brokers are up, and how many there are at least.
// Kafka does not list a broker that is down, but the partitions that it holds name it.
func countBrokers(cluster kadm.Metadata) (up, known int) {
	ids := map[int32]bool{}
	for _, broker := range cluster.Brokers {
		ids[broker.NodeID] = true
	}
	cluster.Topics.EachPartition(func(p kadm.PartitionDetail) {
		for _, id := range p.Replicas {
			ids[id] = true
		}
	})
	return len(cluster.Brokers), len(ids)
}
