package consumers

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// Watch calls ready, and then see with each result that any worker gives from
// that moment on, until ctx ends. A result that was split comes as its parts.
func (w *Worker) Watch(ctx context.Context, ready func(), see func(schemas.Result)) error {
	options, err := w.kafka.Franz()
	if err != nil {
		return err
	}
	var topics []string
	for _, topic := range append(schemas.ResultTopics(), schemas.CaseTopic()) {
		topics = append(topics, topic.In(w.kafka.Namespace))
	}
	// By time, since "the end" would be wherever it is once the client has connected.
	client, err := kgo.NewClient(append(options,
		kgo.ConsumeTopics(topics...),
		kgo.ConsumeResetOffset(kgo.NewOffset().AfterMilli(time.Now().UnixMilli())),
		kgo.MetadataMinAge(250*time.Millisecond),
	)...)
	if err != nil {
		return err
	}
	defer client.Close()
	ready()
	for {
		fetches := client.PollFetches(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("watch the results: %w", err)
		}
		for m := range fetches.RecordsAll() {
			if result, err := schemas.DecodeResult(m.Value); err == nil { // or else it is not ours
				see(result)
			}
		}
	}
}
