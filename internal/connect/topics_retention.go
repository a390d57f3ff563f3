package connect

import (
	"slices"
	"strconv"
	"time"
)

// KeepsAtMost returns how long a message can stay on the topic, if its retention bounds that.
//
// Kafka deletes whole segments, once their newest message is retention.ms old. A segment
// takes messages for up to segment.ms, and the broker looks every few minutes.
func (c Configs) KeepsAtMost() (longest time.Duration, bounded bool) {
	const segmentMillis, checkInterval = "segment.ms", 5 * time.Minute
	segment, err := strconv.ParseInt(c[segmentMillis], 10, 64)
	if err != nil || segment >= century.Milliseconds() || !slices.Contains(c.Dropping(), retentionMillis+"="+c[retentionMillis]) {
		return 0, false
	}
	return time.Duration(c.number(retentionMillis)+segment)*time.Millisecond + checkInterval, true
}
