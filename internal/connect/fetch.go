package connect

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Fetch asks one partition for its batches. It is for readers that must account
// for every offset: kgo's consumer tells neither its position nor what it passed over.
type Fetch struct {
	Topic     kmsg.MetadataResponseTopic // from [DescribeTopics]
	Partition int32
	From      int64
	MaxBytes  int32 // a larger batch still comes, alone
	Committed bool  // stop at the first open transaction
}

// Leader returns the description of a partition that has a leader.
func Leader(topic kmsg.MetadataResponseTopic, partition int32) (led kmsg.MetadataResponseTopicPartition, err error) {
	i := slices.IndexFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == partition && p.Leader >= 0 })
	if i < 0 {
		return led, kerr.LeaderNotAvailable
	}
	return topic.Partitions[i], nil
}

// Send makes one attempt, at the partition's leader.
func (f Fetch) Send(ctx context.Context, client *kgo.Client) (*kmsg.FetchResponseTopicPartition, error) {
	led, err := Leader(f.Topic, f.Partition)
	if err != nil {
		return nil, err
	}
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.CurrentLeaderEpoch = f.Partition, led.LeaderEpoch
	partition.FetchOffset, partition.PartitionMaxBytes = f.From, f.MaxBytes
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{Topic: *f.Topic.Topic, TopicID: f.Topic.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	if f.Committed {
		request.IsolationLevel = 1
	}
	response, err := request.RequestWith(ctx, client.Broker(int(led.Leader)))
	if err != nil {
		return nil, err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 { // as when a quota throttles us
		return nil, errors.Join(errors.New("the broker left out the partition"), kerr.ErrorForCode(response.ErrorCode))
	}
	reply := &response.Topics[0].Partitions[0]
	return reply, kerr.ErrorForCode(reply.ErrorCode)
}
