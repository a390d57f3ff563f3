//go:build integration

package deploy_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/connect/redisconn"
	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/store/storetest"
	"github.com/credence-health/credence/schemas"
)

const password = "not-a-secret"

// redisUser is the shipped ACL with a password, added as the manual says.
func redisUser(t *testing.T) string {
	return fmt.Sprintf("%s #%x", strings.TrimSpace(read(t, "acl/redis.acl")), sha256.Sum256([]byte(password)))
}

func redisAdmin(t *testing.T, port string) *redis.Client {
	admin := redis.NewClient(&redis.Options{Addr: "127.0.0.1:" + port})
	t.Cleanup(func() { admin.Close() })
	return admin
}

// wantNoRedisDenial asks the server, since Credence does without some things
// that it is refused, such as waking the other workers.
func wantNoRedisDenial(t *testing.T, port string) {
	t.Helper()
	denials, err := redisAdmin(t, port).ACLLog(t.Context(), 100).Result()
	if err != nil {
		t.Fatal(err)
	}
	for _, denial := range denials {
		t.Errorf("Redis denied the %s %s", denial.Reason, denial.Object)
	}
}

func TestRedisACL(t *testing.T) {
	for scheme, start := range map[string]func(*testing.T, ...string) string{
		"redis": stacktest.Redis, "redis+cluster": stacktest.RedisCluster,
	} {
		t.Run(scheme, func(t *testing.T) {
			port := start(t, redisUser(t))
			login := func(t *testing.T) redis.UniversalClient {
				url := connect.Secret(scheme + "://127.0.0.1:" + port)
				client, err := redisconn.Redis{URL: url, User: "credence", Password: password}.Client()
				if err != nil {
					t.Fatal(err)
				}
				return client
			}

			open := func(t *testing.T) *store.Redis {
				if err := redisAdmin(t, port).FlushAll(t.Context()).Err(); err != nil {
					t.Fatal(err)
				}
				journal := store.NewRedis(login(t), schemas.DefaultNamespace, "settings")
				t.Cleanup(func() { journal.Close() })
				if err := journal.Claim(t.Context()); err != nil {
					t.Fatal(err)
				}
				return journal
			}
			storetest.Contract(t, func(t *testing.T) store.Store { return open(t) })
			storetest.TablesContract(t, func(t *testing.T) store.Tables { return open(t) })
			storetest.Generations(t, open(t))
			wantNoRedisDenial(t, port)

			client := login(t)
			defer client.Close()
			for _, command := range [][]any{
				{"get", "other:key"}, {"publish", "other:channel", "x"}, {"keys", "*"}, {"flushall"}, {"config", "get", "dir"},
			} {
				if err := client.Do(t.Context(), command...).Err(); !redis.IsPermissionError(err) {
					t.Errorf("%v gave error %v, want NOPERM", command, err)
				}
			}
		})
	}
}
