package broker

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Origin says where a message is, such as "credence.ratings/2@17".
func Origin(m *kgo.Record) string { return fmt.Sprintf("%s/%d@%d", m.Topic, m.Partition, m.Offset) }

// Header returns a header whose value is a text.
func Header(key, value string) kgo.RecordHeader {
	return kgo.RecordHeader{Key: key, Value: []byte(value)}
}
