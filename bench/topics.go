package main

import (
	"context"
	"errors"
	"iter"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/schemas"
)

var inputTopics = func() map[schemas.Type]schemas.Topic {
	topics := map[schemas.Type]schemas.Topic{}
	for _, topic := range schemas.InputTopics() {
		topics[topic.Type] = topic
	}
	return topics
}()

// keyOf keys evidence by its agent, which Kafka Streams needs and Credence does
// not, a record as its result is keyed, and the rest by their patient.
func keyOf(event schemas.Event) string {
	var e schemas.Evidence
	switch event := event.(type) {
	case *schemas.Experience:
		e = event.Evidence
	case *schemas.Rating:
		e = event.Evidence
	case *schemas.Report:
		e = event.Evidence
	case *schemas.Record:
		return schemas.JoinKey(event.Patient, event.ID)
	case *schemas.Access:
		return event.Patient
	case *schemas.AuditCommand:
		return event.Patient
	default:
		return ""
	}
	if e.Provider != "" {
		return "provider/" + e.Provider
	}
	return "practitioner/" + e.Practitioner
}

func message(namespace string, event schemas.Event, keyed bool) (*kgo.Record, error) {
	value, err := schemas.AppendEvent(make([]byte, 0, 256), event)
	m := &kgo.Record{Topic: inputTopics[event.Type()].In(namespace), Value: value}
	if key := keyOf(event); keyed && key != "" {
		m.Key = []byte(key)
	}
	return m, err
}

// fill publishes events as one load, compressed with snappy.
func (env *environment) fill(ctx context.Context, namespace string, events iter.Seq[schemas.Event], keyed bool) error {
	acknowledged := kgo.AbortingFirstErrPromise(env.kafka)
	load := []kgo.RecordHeader{{Key: schemas.HeaderLoad, Value: []byte(schemas.NewLoad("", "").ID)}}
	for event := range events {
		m, err := message(namespace, event, keyed)
		if err != nil {
			return err
		}
		m.Headers = load
		env.kafka.Produce(ctx, m, acknowledged.Promise())
	}
	return errors.Join(env.kafka.Flush(ctx), acknowledged.Err())
}

func (env *environment) createTopic(ctx context.Context, name string, configs map[string]*string) error {
	_, err := kadm.NewClient(env.kafka).CreateTopic(ctx, partitions, 1, configs, name)
	return err
}

// length returns how many messages a topic has.
func (env *environment) length(ctx context.Context, topic string) (sum int, err error) {
	ends, err := kadm.NewClient(env.kafka).ListEndOffsets(ctx, topic)
	ends.Each(func(end kadm.ListedOffset) { sum += int(end.Offset) })
	return sum, err
}

// holds returns a condition: that a topic has at least count messages.
func (env *environment) holds(ctx context.Context, topic string, count int) func() (bool, error) {
	return func() (bool, error) {
		length, err := env.length(ctx, topic)
		return length >= count, err
	}
}

// read visits a topic's messages from its start until visit returns false.
func (env *environment) read(ctx context.Context, topic string, visit func(*kgo.Record) bool) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(env.brokers), kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for m := range fetches.RecordsAll() {
			if !visit(m) {
				return nil
			}
		}
	}
}
