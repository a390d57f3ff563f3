package consumers

import (
	"context"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/credence-health/credence/schemas"
)

// keepEverything is the settings under which a topic drops no message.
var keepEverything = map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}

// warnOfRetention names each setting by which an input topic drops messages, as
// one does that a producer created by writing to it. That shows nowhere else
// until the state must be rebuilt, and compaction not even then.
//
// It says nothing if we may not read the settings.
func (k *kafkaTopics) warnOfRetention(ctx context.Context, log *slog.Logger) {
	topics, _ := kadm.NewClient(k.client).DescribeTopicConfigs(ctx, k.inputNames()...)
	for _, topic := range topics {
		for _, config := range topic.Configs {
			if want, matters := keepEverything[config.Key]; matters && config.MaybeValue() != want {
				log.Warn("an input topic drops messages, so the state cannot be rebuilt from it",
					"topic", topic.Name, "has", config.Key+"="+config.MaybeValue(), "needs", config.Key+"="+want)
			}
		}
	}
}

func (k *kafkaTopics) inputNames() (names []string) {
	for _, topic := range schemas.InputTopics() {
		names = append(names, k.prefix+topic.Name)
	}
	return names
}
