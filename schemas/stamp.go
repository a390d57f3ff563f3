package schemas

import "cmp"

// A Stamp says when and where an event was published. It settles the versions
// that do not say when they were made, or say the same.
//
// Events that did not come through Kafka have topic and partition 0, and their
// running number as the offset.
type Stamp struct {
	Millis    int64 // the Kafka timestamp
	Offset    int64
	Partition int32
	Topic     uint8   // its [Topic.Number]
	Load      LoadKey // which takes no part in the order of stamps
}

// Compare orders stamps by time, then topic, partition and offset.
func (s Stamp) Compare(t Stamp) int {
	return cmp.Or(
		cmp.Compare(s.Millis, t.Millis),
		cmp.Compare(s.Topic, t.Topic),
		cmp.Compare(s.Partition, t.Partition),
		cmp.Compare(s.Offset, t.Offset),
	)
}
