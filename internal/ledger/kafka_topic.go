package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/connect"
)

// ErrUnfit means that a log's topic can lose entries, or has lost some. Such a
// log is not used at all: a lost token could be neither listed nor revoked, a
// lost revocation would revive its token, and a lost read would look like none.
var ErrUnfit = errors.New("a ledger must keep every entry")

// checkPeriod is how long a change of a topic's settings can go unseen. The loss
// of entries is seen at once.
const checkPeriod = time.Minute

// A topic holds one log, and knows whether the log is whole.
type topic struct {
	name    string
	admin   *kadm.Client
	options []kgo.Opt

	mu       sync.Mutex
	checked  time.Time // when it was last found fit
	maxBytes int       // of a batch; 0 if unknown
	start    int64     // the latest at which a rewrite was found to begin
	seen     mark      // the furthest that it has reached
}

// A mark is the end of a topic at some moment. Offsets alone cannot show that a
// topic was emptied or cut short and has since been filled up again.
type mark struct {
	id     kadm.TopicID
	epoch  int32 // of the leader; a topic loses its newest entries only when that changes
	offset int64
}

func (t *topic) hasExisted() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.checked.IsZero()
}

func (t *topic) recentlyChecked() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.checked) < checkPeriod
}

func (t *topic) batchBytes() int32 {
	const usual = 1_000_000 // a little under Kafka's default
	t.mu.Lock()
	defer t.mu.Unlock()
	return int32(min(usual, cmp.Or(t.maxBytes, usual)))
}

// check refuses settings under which the topic drops entries, and a topic that has
// dropped some. It leaves out what the user may not look at: the settings, or the first
// entry, which tells a rewrite from a loss. An admin only writes to the log of reads.
func (t *topic) check(ctx context.Context) error {
	configs, err := connect.TopicConfigs(ctx, t.admin, t.name)
	if _, denied := errors.AsType[*kadm.AuthError](err); err != nil && !denied {
		return err
	}
	if settings := configs.Dropping(); len(settings) > 0 {
		return fmt.Errorf("%w, but the topic %s has %s (run kafka-configs.sh --alter --topic %[2]s --add-config %[4]s)",
			ErrUnfit, t.name, strings.Join(settings, " and "), connect.KeepEverything)
	}
	if _, err := t.extent(ctx); err != nil && !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.checked, t.maxBytes = time.Now(), configs.MaxMessageBytes()
	return nil
}

// awaitCheck is check for a topic that may be so new that not every broker knows of it.
func (t *topic) awaitCheck(ctx context.Context) error {
	for {
		err := t.check(ctx)
		if !kerr.IsRetriable(err) || connect.Pause(ctx, 50*time.Millisecond) != nil {
			return err
		}
	}
}

// extent returns the offsets of the entries, provided that none has been lost.
func (t *topic) extent(ctx context.Context) (extent, error) {
	t.mu.Lock()
	before, knownStart := t.seen, t.start
	t.mu.Unlock()

	start, now, err := t.bounds(ctx)
	switch {
	case err != nil:
		return extent{}, err
	case start > 0 && start != knownStart:
		if err := t.acceptStart(ctx, extent{start, now.offset}); err != nil {
			return extent{}, err
		}
		return t.extent(ctx) // that end may be from before the rewrite had finished
	case before.offset > 0 && now.id != before.id:
		return extent{}, fmt.Errorf("%w, but the topic %s has been deleted and created again (restart Credence)", ErrUnfit, t.name)
	}
	if kept, err := t.kept(ctx, before, now); err != nil {
		return extent{}, err
	} else if kept < before.offset {
		return extent{}, fmt.Errorf("%w, but the topic %s has lost its entries from %d on, as when a broker loses its disk "+
			"(restart Credence, and repeat any revocation that `credence token list` no longer shows)", ErrUnfit, t.name, kept)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if now.offset >= t.seen.offset {
		t.seen = now
	}
	return extent{start, now.offset}, nil
}

// fetch returns the records in [from, to). It uses a client of its own, so that readers at
// different offsets do not take turns. Reading is rare: new tokens, and an officer's pages.
func (t *topic) fetch(ctx context.Context, from, to int64) (records []*kgo.Record, err error) {
	client, err := kgo.NewClient(slices.Concat(t.options, []kgo.Opt{
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.name: {0: kgo.NewOffset().At(from)}}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.KeepControlRecords(), // a tool that restored the topic may have used transactions
		kgo.DisableFetchSessions(),
		kgo.FetchMaxWait(50 * time.Millisecond),
	})...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for next := from; next < to; {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		for record := range fetches.RecordsAll() {
			if next == to {
				break
			}
			if record.Offset != next { // as compaction leaves it
				return nil, t.lost(fmt.Sprintf("the entries from %d to %d", next, record.Offset-1))
			}
			records, next = append(records, record), next+1
		}
	}
	return records, nil
}

// bounds returns the topic's first offset and its end. The id comes from the
// client's cache, and is at most a quarter of a second old.
func (t *topic) bounds(ctx context.Context) (start int64, end mark, err error) {
	var first kadm.ListedOffset
	var firstErr error
	var listing sync.WaitGroup
	listing.Go(func() { first, firstErr = t.offsetIn(t.admin.ListStartOffsets(ctx, t.name)) })
	last, lastErr := t.offsetIn(t.admin.ListEndOffsets(ctx, t.name))
	listing.Wait()
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return 0, mark{}, err
	}
	details, err := t.admin.ListTopics(ctx, t.name)
	return first.Offset, mark{details[t.name].ID, last.LeaderEpoch, last.Offset}, cmp.Or(err, details.Error())
}

func (t *topic) offsetIn(listed kadm.ListedOffsets, err error) (kadm.ListedOffset, error) {
	offset, found := listed.Lookup(t.name, 0)
	if !found {
		return offset, cmp.Or(err, listed.Error(), error(kerr.UnknownTopicOrPartition))
	}
	return offset, offset.Err
}

// kept returns an offset up to which the topic still has the entries that it had before.
func (t *topic) kept(ctx context.Context, before, now mark) (int64, error) {
	if before.offset == 0 || before.epoch < 0 || now.epoch == before.epoch {
		return now.offset, nil
	}
	epochs, err := t.admin.OffsetForLeaderEpoch(ctx, kadm.OffsetForLeaderEpochRequest{t.name: {0: before.epoch}})
	answer := epochs[t.name][0]
	return max(0, answer.EndOffset), cmp.Or(err, answer.Err)
}

func (t *topic) lost(what string) error {
	return fmt.Errorf("%w, but the topic %s has lost %s (restore it, or save what is left and delete it; "+
		"Credence then starts a new one, and if it held the tokens they must all be made again)", ErrUnfit, t.name, what)
}
