package backup

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/credence-health/credence/internal/store"
)

// restoreBytes is about how much of the rows is held in memory before it is committed.
const restoreBytes = 8 << 20

// RestoreShards writes the export's rows and heads to tables that are empty.
func (r *Reader) RestoreShards(ctx context.Context, tables store.Tables) error {
	var heads [store.Shards]string
	rows, bytes, steps := map[store.Cell]string{}, 0, 0
	commit := func(newHeads map[store.Shard]string) error {
		var writes [store.Shards][]store.Write
		for c, value := range rows {
			writes[c.Shard] = append(writes[c.Shard], store.Write{Key: c.Key, Field: c.Field, Value: value})
		}
		clear(rows)
		bytes, steps = 0, steps+1
		var commits []store.Commit
		for s := range store.Shards {
			head, last := newHeads[store.Shard(s)]
			if !last {
				head = "import " + strconv.Itoa(steps) // a commit must change the head
			}
			if last || writes[s] != nil {
				commits = append(commits, store.Commit{Shard: store.Shard(s), OldHead: heads[s], NewHead: head, Writes: writes[s]})
				heads[s] = head
			}
		}
		refused, err := tables.Commit(ctx, commits)
		if err == nil && len(refused) > 0 {
			return fmt.Errorf("shard %d has changed during the import", refused[0])
		}
		return cmp.Or(err, ctx.Err())
	}

	for row := range r.each(kindRow) {
		const overhead = 128 // of a row in the map
		rows[row.Cell], bytes = row.value, bytes+len(row.Key)+len(row.Field)+len(row.value)+overhead
		if bytes < restoreBytes {
			continue
		}
		if err := commit(nil); err != nil {
			return err
		}
	}
	if err := commit(nil); err != nil {
		return err
	}
	exported := map[store.Shard]string{}
	for head := range r.each(kindHead) {
		exported[head.Shard] = head.value
	}
	if r.err != nil {
		return r.err
	}
	return commit(exported)
}
