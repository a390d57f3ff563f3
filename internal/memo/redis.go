package memo

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// InRedis keeps memos under the keys "namespace:memo:*".
func InRedis(client redis.UniversalClient, namespace string) *Memos {
	return &Memos{redisStore{client, namespace + ":memo:"}}
}

type redisStore struct {
	client redis.UniversalClient
	prefix string
}

func (r redisStore) put(ctx context.Context, name string, value []byte, lifetime time.Duration) (bool, error) {
	err := r.client.SetArgs(ctx, r.prefix+name, value, redis.SetArgs{Mode: "NX", TTL: lifetime}).Err()
	if errors.Is(err, redis.Nil) {
		return false, nil
	}
	return err == nil, err
}

func (r redisStore) get(ctx context.Context, name string) ([]byte, error) {
	value, err := r.client.Get(ctx, r.prefix+name).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return value, err
}
