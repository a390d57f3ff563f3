package patients

import (
	"context"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// CountNotices counts the notices of erasure that the shards have stored and not yet given.
// Each has the id of an erased patient. It reads all stored tasks, a shard at a time.
func CountNotices(ctx context.Context, r *shard.Reader) (notices int, err error) {
	heads, err := r.Heads(ctx)
	if err != nil {
		return 0, err
	}
	for s := range shard.All.Each() {
		if heads[s].FirstTaskList == heads[s].NextTaskList {
			continue
		}
		lists, err := r.Rows(ctx, []store.Scan{{Shard: s, Key: tasksKey}})
		if err != nil {
			return 0, err
		}
		for _, list := range lists[0] {
			tasks, err := (&taskList{shard: s}).unpack(nil, list.Value)
			if err != nil {
				return 0, err
			}
			for _, t := range tasks {
				if t.kind == tellErasure {
					notices++
				}
			}
		}
	}
	return notices, nil
}
