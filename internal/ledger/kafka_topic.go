package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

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
	name  string
	admin *kadm.Client

	mu       sync.Mutex
	checked  time.Time // when it was last found fit
	maxBytes int       // of a batch; 0 if unknown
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
// dropped some. A user who may not read the settings has only the second check.
func (t *topic) check(ctx context.Context) error {
	configs, err := connect.TopicConfigs(ctx, t.admin, t.name)
	if _, denied := errors.AsType[*kadm.AuthError](err); err != nil && !denied {
		return err
	}
	if settings := configs.Dropping(); len(settings) > 0 {
		return fmt.Errorf("%w, but the topic %s has %s (run kafka-configs.sh --alter --topic %[2]s --add-config %[4]s)",
			ErrUnfit, t.name, strings.Join(settings, " and "), connect.KeepEverything)
	}
	if _, err := t.end(ctx); err != nil {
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

// end returns the offset past the last entry, provided that none has been lost.
func (t *topic) end(ctx context.Context) (int64, error) {
	t.mu.Lock()
	before := t.seen
	t.mu.Unlock()

	start, now, err := t.bounds(ctx)
	switch {
	case err != nil:
		return 0, err
	case start > 0:
		return 0, t.lost(fmt.Sprintf("its first %d entries", start))
	case before.offset > 0 && now.id != before.id:
		return 0, fmt.Errorf("%w, but the topic %s has been deleted and created again (restart Credence)", ErrUnfit, t.name)
	}
	if kept, err := t.kept(ctx, before, now); err != nil {
		return 0, err
	} else if kept < before.offset {
		return 0, fmt.Errorf("%w, but the topic %s has lost its entries from %d on, as when a broker loses its disk "+
			"(restart Credence, and repeat any revocation that `credence token list` no longer shows)", ErrUnfit, t.name, kept)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if now.offset >= t.seen.offset {
		t.seen = now
	}
	return now.offset, nil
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
