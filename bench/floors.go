package main

import (
	"context"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

// startFloor runs this program again as "decode" or "echo", so that its CPU is its own.
func (env *environment) startFloor(floor, namespace string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return env.start(self, floor, env.brokers, namespace)
}

// runFloor does the least that any pipeline must: it consumes evidence and
// decodes it as Credence does, or it copies each record to another topic.
func runFloor(ctx context.Context, args []string) error {
	if len(args) != 3 {
		return fmt.Errorf("unexpected arguments %q", args)
	}
	echo, brokers, namespace := args[0] == "echo", args[1], args[2]
	topics := []string{namespace + ".experiences", namespace + ".ratings", namespace + ".malpractice-reports"}
	if echo {
		topics = []string{namespace + ".records"}
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.ConsumeTopics(topics...),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	var decoder schemas.Decoder
	for count := 0; ; {
		fmt.Println(count, 0)
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for m := range fetches.RecordsAll() {
			count++
			if echo {
				client.Produce(ctx, &kgo.Record{Topic: namespace + ".echo", Key: m.Key, Value: m.Value}, nil)
			} else if _, err := decoder.Decode(m.Value, ""); err != nil {
				return err
			}
		}
	}
}
