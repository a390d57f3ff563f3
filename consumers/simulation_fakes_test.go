package consumers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/broker"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

const simPartitions = 3

// A world is the Kafka and the Redis of a simulation, on a virtual clock.
type world struct {
	seed uint64

	mu      sync.Mutex
	faulty  bool
	lull    bool // faults are rare, so that results get out for the next ones to strike
	faults  map[string]int
	logs    map[state.Partition][]*kgo.Record
	members []*simBroker
	redis   simRedis
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) append(topic string, partition int32, m kgo.Record) (offset int64) {
	p := state.Partition{Topic: topic, Number: partition}
	m.Topic, m.Partition, m.Offset, m.Timestamp = "sim."+topic, partition, int64(len(w.logs[p])), time.Now()
	w.logs[p] = append(w.logs[p], &m)
	return m.Offset
}

// rebalance deals the partitions out. Each member learns of it in its own time.
func (w *world) rebalance() {
	for _, m := range w.members {
		m.next = map[state.Partition]bool{}
	}
	dealt := 0
	for _, topic := range schemas.SourceTopics() {
		for p := range int32(simPartitions) {
			if len(w.members) > 0 {
				w.members[dealt%len(w.members)].next[state.Partition{Topic: topic.Name, Number: p}] = true
				dealt++
			}
		}
	}
}

func (w *world) expel(b *simBroker) {
	w.members = slices.DeleteFunc(w.members, func(m *simBroker) bool { return m == b })
	w.rebalance()
}

// A process is one run of a worker. All that it does to the world goes through call.
type process struct {
	*world
	name    string
	kill    context.CancelFunc
	dead    bool
	instant bool      // it runs outside a simulation, with no delay and no fault
	asleep  time.Time // until when it is paused
	dice    map[string]*rand.Rand
	broker  *simBroker
}

var (
	errDead = errors.New("the process is dead")
	errLost = errors.New("the connection was cut")
)

// roll draws from a stream of the operation's own, so that a seed gives the same
// faults however goroutines that wake together are scheduled.
func (p *process) roll(operation string, n int) int {
	if p.dice[operation] == nil {
		p.dice[operation] = rand.New(rand.NewPCG(p.seed, xxhash.Sum64String(p.name+operation)))
	}
	return p.dice[operation].IntN(n)
}

// call has an effect on the world. On the way there and on the way back, the
// process may be slow, lose its connection, be paused or die.
func (p *process) call(ctx context.Context, operation string, effect func() error) error {
	err := p.travel(ctx, operation)
	if err == nil {
		p.locked(func() { err = effect() })
		if lost := p.travel(ctx, operation); lost != nil {
			return lost
		}
	}
	return err
}

func (p *process) travel(ctx context.Context, operation string) (err error) {
	if p.instant {
		return nil
	}
	var delay time.Duration
	p.locked(func() {
		delay = time.Duration(1+p.roll(operation, 5000)) * time.Microsecond
		fates := 400
		if p.lull {
			fates *= 10
		}
		switch fate := p.roll(operation, fates); {
		case p.dead || !p.faulty:
		case fate < 2:
			p.faults["crash"]++
			p.dead = true
			p.kill()
		case fate < 4:
			p.faults["zombie"]++
			p.asleep = time.Now().Add(time.Duration(p.roll(operation, 3000)) * time.Millisecond)
			if p.broker != nil {
				p.expel(p.broker)
			}
		case fate < 12:
			p.faults["lost message"]++
			err = errLost
		case fate < 24:
			delay *= 60
		}
	})
	for delay > 0 {
		time.Sleep(delay)
		p.locked(func() { delay = time.Until(p.asleep) })
	}
	p.locked(func() {
		if p.dead {
			err = errDead
		}
	})
	return errors.Join(err, ctx.Err())
}

// simBroker is a [brokerClient]. A member that was expelled reads on from its old
// partitions, and answers for its old share, until it notices.
type simBroker struct {
	*process
	applied    func() state.Offsets
	rebalanced func()
	positions  state.Offsets            // of the partitions that it thinks it has
	next       map[state.Partition]bool // an assignment that it has yet to take up
}

func (b *simBroker) List(ctx context.Context, topics []schemas.Topic, which broker.Edge) (broker.Extents, error) {
	listed := broker.Extents{}
	err := b.call(ctx, fmt.Sprint("list", len(topics)), func() error {
		for _, topic := range topics {
			offsets := make([]int64, simPartitions)
			for p := range offsets {
				if which == broker.End {
					offsets[p] = int64(len(b.logs[state.Partition{Topic: topic.Name, Number: int32(p)}]))
				}
			}
			listed[topic.Name] = broker.Extent{Ends: offsets}
		}
		return nil
	})
	return listed, err
}

func (b *simBroker) Join(applied func() state.Offsets, rebalanced func()) {
	b.locked(func() { b.applied, b.rebalanced, b.broker = applied, rebalanced, b })
}

func (b *simBroker) Poll(ctx context.Context) (runs []broker.Run, err error) {
	for len(runs) == 0 && ctx.Err() == nil {
		time.Sleep(40 * time.Millisecond)
		applied, moved := b.applied(), false
		b.locked(func() {
			if b.dead || time.Now().Before(b.asleep) {
				return
			}
			if !slices.Contains(b.members, b) && b.roll("notice", 4) == 0 {
				b.members = append(b.members, b)
				b.rebalance()
			}
			if moved = b.next != nil && b.roll("notice", 2) == 0; moved {
				b.positions = state.Offsets{}
				for p := range b.next {
					b.positions[p] = applied[p]
				}
				b.next = nil
			}
			runs = b.fetch("fetch", b.positions)
		})
		if moved {
			b.rebalanced()
		}
	}
	return runs, ctx.Err()
}

// fetch takes a few messages from some of the partitions, so that topics overtake each other.
func (b *simBroker) fetch(operation string, positions state.Offsets) (runs []broker.Run) {
	for _, p := range slices.SortedFunc(maps.Keys(positions), func(p, q state.Partition) int { return strings.Compare(fmt.Sprint(p), fmt.Sprint(q)) }) {
		left := b.logs[p][positions[p]:]
		if len(left) == 0 || b.roll(operation, 3) != 0 {
			continue
		}
		left = left[:1+b.roll(operation, len(left))]
		positions[p] += int64(len(left))
		runs = append(runs, broker.Run{Partition: p, Records: left})
	}
	return runs
}

func (b *simBroker) Replay(ctx context.Context, from state.Offsets, visit func([]broker.Run) (bool, error)) error {
	for enough := false; !enough; {
		var runs []broker.Run
		err := b.call(ctx, "replay", func() error { runs = b.fetch("replay", from); return nil })
		if err == nil {
			enough, err = visit(runs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *simBroker) Read(ctx context.Context, p state.Partition, from int64, _ int32) (run broker.Run, err error) {
	err = b.call(ctx, "read log", func() error { run = broker.Run{Partition: p, Records: b.logs[p][from:]}; return nil })
	return run, err
}

// markAt takes no time and has no faults, since no partition of the simulation loses messages.
func (b *simBroker) MarkAt(_ context.Context, p state.Partition, offset int64) (mark state.Mark, err error) {
	b.locked(func() { mark = broker.Run{}.Mark(b.logs[p][offset]) })
	return mark, nil
}

func (b *simBroker) Owns(p state.Partition) (owned bool) {
	b.locked(func() { _, owned = b.positions[p] })
	return owned
}

func (*simBroker) Divergence(context.Context, state.Partition, state.Mark) (int64, error) {
	return 0, fmt.Errorf("%w: it sees a loss where there is none", broker.ErrStop)
}

func (*simBroker) OffsetsSince(_ context.Context, topic string, _ time.Time) (state.Offsets, error) {
	if topic == schemas.CaseTopic().Name { // a run is shorter than the margin for clocks
		return state.Offsets{}, nil
	}
	return nil, fmt.Errorf("%w: it sees a loss where there is none", broker.ErrStop)
}

func (*simBroker) StableOffsets(context.Context) state.Offsets { return nil }
func (*simBroker) RefuseCompaction(context.Context) error      { return nil }
func (*simBroker) Reconnects() uint64                          { return 0 }

func (b *simBroker) Shards() shard.Set {
	var held []int32
	b.locked(func() {
		for p := range b.positions {
			if p.Topic == "records" {
				held = append(held, p.Number)
			}
		}
	})
	return shard.OfPartitions(held, simPartitions)
}

// produce sends its records in two requests, so that a fault can part them.
func (b *simBroker) Produce(ctx context.Context, records []*kgo.Record) error {
	for half := range slices.Chunk(records, max(1, (len(records)+1)/2)) {
		err := b.call(ctx, "produce", func() error {
			for _, m := range half {
				sent := kgo.Record{Key: slices.Clone(m.Key), Value: slices.Clone(m.Value)}
				for _, h := range m.Headers {
					sent.Headers = append(sent.Headers, broker.Header(h.Key, string(h.Value)))
				}
				m.Partition = int32(xxhash.Sum64(m.Key) % simPartitions)
				m.Offset = b.append(strings.TrimPrefix(m.Topic, "sim."), m.Partition, sent)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (*simBroker) MaxBytes(string) int                   { return broker.DefaultMaxBytes }
func (*simBroker) Report(context.Context, state.Offsets) {}
func (b *simBroker) Close()                              { b.locked(func() { b.expel(b) }) }
