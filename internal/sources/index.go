package sources

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// A rowKey is the digest of a message's key.
type rowKey [12]byte

func rowKeyOf(name string) rowKey {
	sum := sha256.Sum256([]byte(name))
	return rowKey(sum[:len(rowKey{})])
}

// A row is an entry of the index. Redis holds it in the order of its fields.
type row struct {
	Clock    clock
	Deleted  bool
	Identity identity
	Copy     place // of its event on our topics
}

type place struct {
	Topic     uint8 // its number
	Partition int32
	Offset    int64
}

// An index leads from the keys of one partition to the events that their rows gave. A
// tombstone has only a key, and by default so has a deletion in PostgreSQL, while a
// withdrawal must name the agent or the patient.
//
// It is in one slot of Redis with its mark, the clock up to which it is whole. So a loss shows,
// and the index is then rebuilt from the headers of the copies.
type index struct {
	redis  redis.UniversalClient
	prefix string
}

func newIndex(client redis.UniversalClient, namespace, source string, partition int32) index {
	return index{client, fmt.Sprintf("%s:source:{%s/%d}:", namespace, source, partition)}
}

// bucketOf spreads the rows over 4,096 hashes, which Redis packs tightly while they are small.
func (x index) bucketOf(key rowKey) string {
	return x.prefix + strconv.FormatUint(uint64(binary.BigEndian.Uint16(key[:])>>4), 36)
}

func (x index) markKey() string { return x.prefix + "mark" }

// get reads the mark last, so that it is no newer than a rollback that the rows have met.
func (x index) get(ctx context.Context, keys []rowKey) (rows map[rowKey]row, mark clock, err error) {
	pipe := x.redis.Pipeline()
	replies := map[rowKey]*redis.SliceCmd{}
	for _, key := range keys {
		if replies[key] == nil {
			replies[key] = pipe.HMGet(ctx, x.bucketOf(key), string(key[:]))
		}
	}
	marked := pipe.Get(ctx, x.markKey())
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return nil, 0, fmt.Errorf("read the row index: %w", err)
	}
	rows = map[rowKey]row{}
	for key, reply := range replies {
		if text, found := reply.Val()[0].(string); found {
			var r row
			if _, err := binary.Decode([]byte(text), binary.BigEndian, &r); err != nil {
				return nil, 0, fmt.Errorf("read the row index: %w", err)
			}
			rows[key] = r
		}
	}
	micros, _ := marked.Int64() // 0 if there is none
	return rows, clock(micros), nil
}

// putScript takes the mark's key and then each row's bucket; the old and the new mark and then each row's key and value.
var putScript = redis.NewScript(`
if (redis.call('GET', KEYS[1]) or '0') ~= ARGV[1] then return 0 end
for i = 2, #KEYS do redis.call('HSET', KEYS[i], ARGV[2*i-1], ARGV[2*i]) end
redis.call('SET', KEYS[1], ARGV[2])
return 1`)

// put writes rows and moves the mark. It does nothing, and reports false, if the mark is not
// the one that was read: Redis has rolled back since, or another worker has the partition.
func (x index) put(ctx context.Context, rows map[rowKey]row, from, to clock) (bool, error) {
	keys, args := []string{x.markKey()}, []any{int64(from), int64(to)}
	for key, r := range rows {
		value, _ := binary.Append(nil, binary.BigEndian, r) // its size is fixed, so that cannot fail
		keys, args = append(keys, x.bucketOf(key)), append(args, key[:], value)
	}
	done, err := putScript.Run(ctx, x.redis, keys, args...).Bool()
	if err != nil {
		return false, fmt.Errorf("write the row index: %w", err)
	}
	return done, nil
}
