package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/credence-health/credence/schemas"
)

// A weakness is a way in which a topic is less safe than Credence would create it.
type weakness struct{ problem, remedy string }

// WarnOfWeakTopics logs one warning for each way in which topics of the namespace
// are less safe than Credence would create them, with their names and the remedy.
// It changes nothing, and passes over the topics that are missing.
func (k Kafka) WarnOfWeakTopics(ctx context.Context, log *slog.Logger) {
	found, err := k.review(ctx, append(schemas.Topics(), LedgerTopics()...))
	if err != nil && ctx.Err() == nil {
		log.Warn("the topics' replicas and settings could not be checked", "error", err)
	}
	for _, w := range slices.SortedFunc(maps.Keys(found), func(a, b weakness) int { return cmp.Compare(a.problem, b.problem) }) {
		log.Warn(w.problem, "topics", found[w], "remedy", w.remedy)
	}
}

// review returns the names of the topics that have each weakness.
func (k Kafka) review(ctx context.Context, topics []schemas.Topic) (map[weakness][]string, error) {
	client, err := k.client()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, topicsTimeout)
	defer cancel()
	admin := kadm.NewClient(client)
	cluster, err := admin.Metadata(ctx)
	if err != nil {
		return nil, err
	}
	// A broker that has never been up is known from --brokers alone.
	_, brokers := countBrokers(cluster)
	wanted := cmp.Or(int(k.Replication), min(safeReplicas, max(brokers, len(k.Brokers))))

	found := map[weakness][]string{}
	for _, topic := range topics {
		name := topic.In(k.Namespace)
		if !cluster.Topics.Has(name) {
			continue
		}
		configs, err := TopicConfigs(ctx, admin, name)
		if _, denied := errors.AsType[*kadm.AuthError](err); err != nil && !denied {
			return found, err
		}
		for _, w := range weaknessesOf(topic, fewestReplicas(cluster.Topics[name]), wanted, configs) {
			found[w] = append(found[w], name)
		}
	}
	return found, nil
}

func fewestReplicas(topic kadm.TopicDetail) int {
	fewest := topic.Partitions.NumReplicas()
	for _, p := range topic.Partitions {
		fewest = min(fewest, len(p.Replicas))
	}
	return fewest
}

// weaknessesOf takes nil for configs that we may not read.
func weaknessesOf(topic schemas.Topic, replicas, wanted int, configs Configs) (all []weakness) {
	if replicas < wanted {
		all = append(all, weakness{
			fmt.Sprintf("topics have %d of %d replicas, so the loss of a broker can lose acknowledged messages or stop all work", replicas, wanted),
			"add replicas with kafka-reassign-partitions.sh, or set --replication to accept fewer",
		})
	}
	if configs == nil {
		return append(all, weakness{"this user may not read the settings of topics, so they are unchecked", "grant DescribeConfigs, as deploy/acl/kafka.sh does"})
	}
	if replicas >= safeReplicas && configs.number(minInSync) == 1 {
		all = append(all, weakness{
			"topics acknowledge a message that only one broker has",
			fmt.Sprintf("set %s=%d with kafka-configs.sh", minInSync, safeInSync),
		})
	}
	if slices.Contains(schemas.SourceTopics(), topic) && configs[timestampType] == "CreateTime" {
		all = append(all, weakness{
			"on input topics the producers' clocks decide which of two versions was published later",
			fmt.Sprintf("set %s=%s with kafka-configs.sh", timestampType, logAppendTime),
		})
	}
	return all
}
