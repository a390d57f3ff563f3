// Package orders sends orders to the workers' topic for them.
package orders

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

// Send returns once every in-sync replica has the order. Orders are rare, so each has a connection of its own.
// All go to partition 0, since a hold and an erasure must be read in their order.
func Send(ctx context.Context, kafka connect.Kafka, order schemas.Order) error {
	if err := order.Validate(); err != nil {
		return err
	}
	value, err := json.Marshal(order)
	if err != nil {
		return err
	}
	options, err := kafka.Franz()
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(append(options, kgo.RequiredAcks(kgo.AllISRAcks()), kgo.AllowIdempotentProduceCancellation(), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	if err != nil {
		return err
	}
	defer client.Close()
	topic := schemas.OrderTopic().In(kafka.Namespace)
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: value}).FirstErr(); err != nil {
		return fmt.Errorf("send an order to %s: %w", topic, err)
	}
	return nil
}
