package consumers

import (
	"context"

	"github.com/credence-health/credence/internal/store"
)

// retryingTables waits out outages, so that an owner outlives them.
type retryingTables struct {
	store.Tables
	retry retrier
}

func retried[T any](ctx context.Context, retry retrier, operation string, try func() (T, error)) (result T, err error) {
	err = retry(ctx, operation, func() (err error) {
		result, err = try()
		return err
	})
	return result, err
}

func (t retryingTables) Heads(ctx context.Context, shards []store.Shard) ([]string, error) {
	return retried(ctx, t.retry, "get", func() ([]string, error) { return t.Tables.Heads(ctx, shards) })
}

func (t retryingTables) Get(ctx context.Context, cells []store.Cell, check store.HeadCheck) ([]string, error) {
	return retried(ctx, t.retry, "get", func() ([]string, error) { return t.Tables.Get(ctx, cells, check) })
}

func (t retryingTables) Scan(ctx context.Context, scans []store.Scan, check store.HeadCheck) ([]store.Page, error) {
	return retried(ctx, t.retry, "get", func() ([]store.Page, error) { return t.Tables.Scan(ctx, scans, check) })
}

func (t retryingTables) Commit(ctx context.Context, commits []store.Commit) ([]store.Shard, error) {
	return retried(ctx, t.retry, "commit", func() ([]store.Shard, error) { return t.Tables.Commit(ctx, commits) })
}
