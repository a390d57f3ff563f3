package broker

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/credence-health/credence/schemas"
)

// inputSettings yields each setting of each input topic. It yields none where
// we may not read them.
func (k *Topics) inputSettings(ctx context.Context) iter.Seq2[string, kadm.Config] {
	return func(yield func(string, kadm.Config) bool) {
		ctx, cancel := context.WithTimeout(ctx, ListTimeout)
		defer cancel()
		topics, _ := kadm.NewClient(k.client).DescribeTopicConfigs(ctx, k.inputNames()...)
		for _, topic := range topics {
			for _, config := range topic.Configs {
				if !yield(topic.Name, config) {
					return
				}
			}
		}
	}
}

// RefuseCompaction fails if an input topic is set to be compacted. Many events share a key, such as all
// the reports on one doctor, and compaction would keep only the last of them.
//
// Where we may not read the settings, intake still stops at the first hole.
func (k *Topics) RefuseCompaction(ctx context.Context) error {
	for topic, config := range k.inputSettings(ctx) {
		if config.Key == "cleanup.policy" && strings.Contains(config.MaybeValue(), "compact") {
			return fmt.Errorf("%w: the input topic %s is compacted, which deletes events that still count; set its cleanup.policy to delete", ErrStop, topic)
		}
	}
	return nil
}

// warnOfRetention names each setting by which an input topic drops its oldest
// messages, as one does that a producer created by writing to it. That shows
// nowhere else until the state must be rebuilt.
func (k *Topics) warnOfRetention(ctx context.Context, log *slog.Logger) {
	for topic, config := range k.inputSettings(ctx) {
		if (config.Key == "retention.ms" || config.Key == "retention.bytes") && config.MaybeValue() != "-1" {
			log.Warn("an input topic drops messages, so the state cannot be rebuilt from it",
				"topic", topic, "has", config.Key+"="+config.MaybeValue(), "needs", config.Key+"=-1")
		}
	}
}

func (k *Topics) inputNames() (names []string) {
	for _, topic := range schemas.InputTopics() {
		names = append(names, k.prefix+topic.Name)
	}
	return names
}
