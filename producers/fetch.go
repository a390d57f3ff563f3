package producers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

const fetchBytes = 4 << 20 // a larger batch still comes, alone

// A page is the committed messages of one fetch, and where the next one starts.
type page struct {
	messages []Message
	next     int64
}

// fetchPage speaks the protocol itself, because kafka-go's Reader and Client
// both drop the broker's list of aborted transactions and hand out their records.
func fetchPage(ctx context.Context, client *kafka.Client, p partition, offset int64) (page, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := client.Transport.RoundTrip(ctx, client.Addr, &fetch.Request{
		ReplicaID: -1, SessionEpoch: -1, // a consumer, with no session
		MinBytes: 1, MaxBytes: fetchBytes, MaxWaitTime: int32(pollInterval.Milliseconds()),
		IsolationLevel: int8(kafka.ReadCommitted),
		Topics: []fetch.RequestTopic{{Topic: p.topic, Partitions: []fetch.RequestPartition{{
			Partition: int32(p.id), FetchOffset: offset, PartitionMaxBytes: fetchBytes,
			CurrentLeaderEpoch: -1, LogStartOffset: -1,
		}}}},
	})
	if err != nil {
		return page{}, err
	}
	if response, ok := reply.(*fetch.Response); ok && len(response.Topics) == 1 && len(response.Topics[0].Partitions) == 1 {
		return readPage(&response.Topics[0].Partitions[0], p, offset)
	}
	return page{}, errNoRecords
}

var errNoRecords = errors.New("the broker sends no records where it says there are some")

func readPage(response *fetch.ResponsePartition, p partition, offset int64) (page, error) {
	if response.ErrorCode != 0 {
		return page{}, kafka.Error(response.ErrorCode)
	}
	stream, ok := response.RecordSet.Records.(*protocol.RecordStream)
	if !ok {
		return page{}, errNoRecords
	}
	// Compaction can leave a batch with no record from offset on, and kafka-go
	// does not say where a batch ends. One step is then always safe.
	result := page{next: offset + 1}
	aborted := abortedTransactions(response.AbortedTransactions)
	for _, batch := range stream.Records {
		messages, err := readBatch(batch, p)
		if err != nil {
			return page{}, err
		}
		if len(messages) == 0 {
			continue
		}
		result.next = max(result.next, messages[len(messages)-1].Offset+1)
		switch batch := batch.(type) {
		case *protocol.ControlBatch:
			aborted.end(batch.ProducerID, messages[0])
			continue
		case *protocol.RecordBatch:
			if batch.Attributes.Transactional() && aborted.open(batch.ProducerID, messages[0].Offset) >= 0 {
				continue
			}
		}
		result.messages = append(result.messages, slices.DeleteFunc(messages, func(m Message) bool { return m.Offset < offset })...)
	}
	return result, nil
}

// abortedTransactions are those whose marker has not been passed yet.
type abortedTransactions []fetch.ResponseTransaction

// open returns the index of the producer's transaction that began by offset, or -1.
func (a abortedTransactions) open(producer, offset int64) int {
	return slices.IndexFunc(a, func(t fetch.ResponseTransaction) bool {
		return t.ProducerID == producer && t.FirstOffset <= offset
	})
}

// end drops the transaction that a marker aborts. A marker's key is a version
// and a type of two bytes each, and type 0 is an abort.
func (a *abortedTransactions) end(producer int64, marker Message) {
	if i := a.open(producer, marker.Offset); i >= 0 && bytes.HasSuffix(marker.Key, []byte{0, 0}) {
		*a = slices.Delete(*a, i, i+1)
	}
}

func readBatch(batch protocol.RecordReader, p partition) (messages []Message, err error) {
	for {
		record, err := batch.ReadRecord()
		if errors.Is(err, io.EOF) {
			return messages, nil
		} else if err != nil {
			return nil, err
		}
		key, keyErr := readAndClose(record.Key)
		value, valueErr := readAndClose(record.Value)
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return nil, err
		}
		messages = append(messages, Message{
			Topic: p.topic, Partition: p.id, Offset: record.Offset, Time: record.Time,
			Key: key, Value: value, Headers: record.Headers,
		})
	}
}

func readAndClose(b protocol.Bytes) ([]byte, error) {
	if b == nil {
		return nil, nil
	}
	defer b.Close()
	return protocol.ReadAll(b)
}
