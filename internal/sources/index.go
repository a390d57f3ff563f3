package sources

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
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
	rowState
	Copy place // of its event on our topics
}

// A rowState is what the last message with some key has left.
type rowState struct {
	Partition int32 // of the source
	Clock     clock
	Deleted   bool
	Identity  identity
}

type place struct {
	Topic     uint8 // its number
	Partition int32
	Offset    int64
}

// An index leads from a source's keys to the events that their rows gave. A tombstone has only
// a key, and by default so has a deletion in PostgreSQL, while a withdrawal must name the agent
// or the patient. A key changes its partition when partitions are added, so all share one index.
//
// It is in one slot of Redis with its marks: for each partition, the clock up to which it
// is whole. So a loss shows, and the index is then rebuilt from the headers of the copies.
type index struct {
	redis  redis.UniversalClient
	prefix string
}

// marks are by the number of a partition, or by another name that a writer guards itself with.
type marks map[string]clock

func markOf(partition int) string { return strconv.Itoa(partition) }

func newIndex(client redis.UniversalClient, namespace, source string) index {
	return index{client, fmt.Sprintf("%s:source:{%s}:", namespace, source)}
}

// bucketOf spreads the rows over 65,536 hashes, which Redis packs tightly while they are small.
func (x index) bucketOf(key rowKey) string { return x.prefix + hex.EncodeToString(key[:2]) }

func (x index) marksKey() string { return x.prefix + "marks" }

// clockDigits is the width of the clock with which a row's value starts, for [putScript] to compare.
const clockDigits = 16

// get reads the marks last, so that they are no newer than a rollback that the rows have met.
func (x index) get(ctx context.Context, keys []rowKey) (map[rowKey]row, marks, error) {
	pipe := x.redis.Pipeline()
	replies := map[rowKey]*redis.SliceCmd{}
	for _, key := range keys {
		if replies[key] == nil {
			replies[key] = pipe.HMGet(ctx, x.bucketOf(key), string(key[2:]))
		}
	}
	marked := pipe.HGetAll(ctx, x.marksKey())
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, nil, fmt.Errorf("read the row index: %w", err)
	}
	rows, found := map[rowKey]row{}, marks{}
	for key, reply := range replies {
		if text, _ := reply.Val()[0].(string); len(text) > clockDigits {
			var r row
			if _, err := binary.Decode([]byte(text[clockDigits:]), binary.BigEndian, &r); err != nil {
				return nil, nil, fmt.Errorf("read the row index: %w", err)
			}
			rows[key] = r
		}
	}
	for name, text := range marked.Val() {
		micros, _ := strconv.ParseInt(text, 10, 64)
		found[name] = clock(micros)
	}
	return rows, found, nil
}

// putScript takes the key of the marks, and then each row's bucket. Its arguments are the guard's name and
// value, each row's field and value, and each mark's name and value. Neither a row nor a mark ever goes back.
var putScript = redis.NewScript(`
if (redis.call('HGET', KEYS[1], ARGV[1]) or '0') ~= ARGV[2] then return 0 end
local function raise(key, field, value)
	local old = redis.call('HGET', key, field) or '0'
	if tonumber(string.sub(old, 1, 16)) <= tonumber(string.sub(value, 1, 16)) then redis.call('HSET', key, field, value) end
end
for i = 2, #ARGV / 2 do raise(KEYS[i] or KEYS[1], ARGV[2*i-1], ARGV[2*i]) end
return 1`)

// put writes rows and raises marks. It does nothing, and reports false, unless the mark named
// guard is as it was read: Redis has rolled back since, or another worker has the partition.
func (x index) put(ctx context.Context, guard string, read clock, rows map[rowKey]row, raised marks) (bool, error) {
	keys, args := []string{x.marksKey()}, []any{guard, int64(read)}
	for key, r := range rows {
		value, _ := binary.Append(fmt.Appendf(nil, "%0*d", clockDigits, r.Clock), binary.BigEndian, r) // its size is fixed, so that cannot fail
		keys, args = append(keys, x.bucketOf(key)), append(args, key[2:], value)
	}
	for name, mark := range raised {
		args = append(args, name, int64(mark))
	}
	done, err := putScript.Run(ctx, x.redis, keys, args...).Bool()
	if err != nil {
		return false, fmt.Errorf("write the row index: %w", err)
	}
	return done, nil
}
