package consumers

import (
	"fmt"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/schemas"
)

// envelopes puts answers into Kafka messages. It reuses its memory, so the
// messages are good until its next call.
type envelopes struct {
	broker  brokerClient
	routes  map[schemas.Type]route
	notices []route

	bytes   []byte
	headers []kgo.RecordHeader
	records []kgo.Record
	out     []*kgo.Record
}

// A route is what all results of one type have in common.
type route struct {
	topic   string
	headers []kgo.RecordHeader
}

func newEnvelopes(b brokerClient, namespace string) *envelopes {
	e := &envelopes{broker: b, routes: map[schemas.Type]route{}}
	routeOf := func(topic schemas.Topic, t schemas.Type) route {
		return route{topic.In(namespace), []kgo.RecordHeader{
			broker.Header(schemas.HeaderSpecVersion, "1.0"),
			broker.Header(schemas.HeaderSource, "/"+namespace),
			broker.Header(schemas.HeaderType, "credence."+string(t)),
			broker.Header(schemas.HeaderContentType, "application/json"),
		}}
	}
	for _, topic := range schemas.ResultTopics() {
		if e.routes[topic.Type] = routeOf(topic, topic.Type); topic.Type != schemas.TypeReputation {
			e.notices = append(e.notices, routeOf(topic, schemas.TypeErasure))
		}
	}
	e.routes[schemas.TypeCase] = routeOf(schemas.CaseTopic(), schemas.TypeCase)
	return e
}

// headerRoom bounds the headers of a result.
const headerRoom = 640

// seal returns the answers' messages in two lots. The second holds the last part
// of each split result, which carries its receipt: send it once the first lot is
// acknowledged, so that a receipt always stands for a whole result.
func (e *envelopes) seal(answers []publication.Answer, now time.Time) (first, last []*kgo.Record, err error) {
	e.bytes, e.headers, e.records = e.bytes[:0], e.headers[:0], e.records[:0]
	sent := e.keep(now.UTC().AppendFormat(e.bytes, time.RFC3339Nano))
	for _, a := range answers {
		route := e.routes[a.Result.Type()]
		key := e.keep(append(e.bytes, a.Result.Key()...))
		encoded, err := schemas.AppendResult(e.bytes, a.Result)
		if err != nil {
			return nil, nil, fmt.Errorf("encode a %s result: %w", a.Result.Type(), err)
		}
		if a.Result.Type() == schemas.TypeErasure {
			e.addNotices(a, key, e.keep(encoded), sent)
			continue
		}
		room := e.broker.MaxBytes(route.topic) - len(key) - headerRoom
		if whole := e.keep(encoded); len(whole) <= room {
			e.records = append(e.records, kgo.Record{Topic: route.topic, Key: key, Value: whole, Headers: e.head(route, a, sent, 1, true)})
			continue
		}
		parts, err := schemas.EncodeParts(a.Result, room)
		if err != nil {
			return nil, nil, fmt.Errorf("%w: split a result for %s: %w; raise the topic's max.message.bytes", broker.ErrStop, route.topic, err)
		}
		for i, part := range parts {
			isLast := i == len(parts)-1
			record := kgo.Record{Topic: route.topic, Key: key, Value: part, Headers: e.head(route, a, sent, i+1, isLast)}
			if isLast {
				last = append(last, &record)
			} else {
				e.records = append(e.records, record)
			}
		}
	}
	e.out = e.out[:0]
	for i := range e.records {
		e.out = append(e.out, &e.records[i])
	}
	return e.out, last, nil
}

// addNotices adds a copy of an erasure for each topic that has results about patients.
func (e *envelopes) addNotices(a publication.Answer, key, value, sent []byte) {
	for i, route := range e.notices {
		e.records = append(e.records, kgo.Record{Topic: route.topic, Key: key, Value: value, Headers: e.head(route, a, sent, i+1, false)})
	}
}

// keep takes e.bytes with something appended, and returns that something.
func (e *envelopes) keep(grown []byte) []byte {
	added := grown[len(e.bytes):len(grown):len(grown)]
	e.bytes = grown
	return added
}

func (e *envelopes) head(route route, a publication.Answer, sent []byte, part int, withReceipt bool) []kgo.RecordHeader {
	id := e.keep(strconv.AppendInt(append(strconv.AppendInt(e.bytes, a.Receipt.Revision, 10), '-'), int64(part), 10))
	start := len(e.headers)
	e.headers = append(append(e.headers, route.headers...),
		kgo.RecordHeader{Key: schemas.HeaderID, Value: id}, kgo.RecordHeader{Key: schemas.HeaderTime, Value: sent})
	if withReceipt && a.Result.Type() != schemas.TypeCase { // which is its own receipt
		e.headers = append(e.headers, kgo.RecordHeader{Key: schemas.HeaderSaid, Value: e.keep(a.Receipt.AppendHeader(e.bytes))})
	}
	return e.headers[start:len(e.headers):len(e.headers)]
}
