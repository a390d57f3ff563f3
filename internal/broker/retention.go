package broker

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

// inputSettings returns the settings of the input topics, as far as we may read them.
func (k *Topics) inputSettings(ctx context.Context) map[string]connect.Configs {
	ctx, cancel := context.WithTimeout(ctx, ListTimeout)
	defer cancel()
	return connect.ReadableConfigs(ctx, kadm.NewClient(k.client), k.inputNames()...)
}

// RefuseCompaction fails if an input topic is set to be compacted. Many events share a key, such as all
// the reports on one doctor, and compaction would keep only the last of them.
//
// Where we may not read the settings, intake still stops at the first hole.
func (k *Topics) RefuseCompaction(ctx context.Context) error {
	settings := k.inputSettings(ctx)
	for _, topic := range k.inputNames() {
		if settings[topic].Compacted() {
			return fmt.Errorf("%w: the input topic %s is compacted, which deletes events that still count; set its cleanup.policy to delete", ErrStop, topic)
		}
	}
	return nil
}

// warnOfRetention names each setting by which an input topic drops its oldest
// messages, as one does that a producer created by writing to it. That shows
// nowhere else until the state must be rebuilt.
func (k *Topics) warnOfRetention(ctx context.Context, log *slog.Logger) {
	settings := k.inputSettings(ctx)
	for _, topic := range k.inputNames() {
		for _, setting := range settings[topic].Dropping() {
			if key, _, _ := strings.Cut(setting, "="); strings.HasPrefix(key, "retention.") {
				log.Warn("an input topic drops messages, so the state cannot be rebuilt from it", "topic", topic, "has", setting, "needs", key+"=-1")
			}
		}
	}
}

func (k *Topics) inputNames() (names []string) {
	for _, topic := range schemas.SourceTopics() {
		names = append(names, k.prefix+topic.Name)
	}
	return names
}
