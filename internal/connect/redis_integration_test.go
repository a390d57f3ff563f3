//go:build integration

package connect_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/connect/redisconn"
	"github.com/credence-health/credence/internal/stacktest"
)

func redisURL(format string, args ...any) connect.Secret {
	return connect.Secret(fmt.Sprintf(format, args...))
}

func redisClient(t *testing.T, settings redisconn.Redis) redis.UniversalClient {
	t.Helper()
	client, err := settings.Client()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func TestRealRedisWithTLSAndUser(t *testing.T) {
	files, port := newCredentials(t), stacktest.FreePort(t)
	stacktest.Redis(t, "tls-port "+port, "tls-ca-cert-file "+files.CA, "tls-cert-file "+files.Cert, "tls-key-file "+files.Key,
		"user default off", "user app on >"+marked+" +ping")

	for _, test := range []struct {
		scheme, password string
		tls              connect.TLS
		want             string // in the error
	}{
		{"rediss", marked, files.TLS, ""},
		{"redis", marked, files.TLS, ""},
		{"rediss", marked + "?", files.TLS, "WRONGPASS"},
		{"rediss", marked, connect.TLS{}, "unknown authority"},
	} {
		err := ping(t, redisconn.Redis{
			URL:  redisURL("%s://127.0.0.1:%s", test.scheme, port),
			User: "app", Password: connect.Secret(test.password), TLS: test.tls,
		})
		if test.want != "" {
			wantError(t, err, test.want)
		} else if err != nil {
			t.Errorf("%s: %v", test.scheme, err)
		}
	}
}

func TestRealRedisCluster(t *testing.T) {
	port := stacktest.RedisCluster(t)
	client := redisClient(t, redisconn.Redis{URL: redisURL("redis+cluster://127.0.0.1:%s", port)})
	if err := client.Set(t.Context(), "k", "v", 0).Err(); err != nil {
		t.Error(err)
	}
	wantWrongScheme(t, ping(t, redisconn.Redis{URL: redisURL("redis://127.0.0.1:%s", port)}), "redis+cluster://")
}

func TestRealRedisSentinelFollowsFailover(t *testing.T) {
	login := []string{"requirepass " + marked, "masterauth " + marked, "repl-diskless-sync-delay 0"}
	master := stacktest.Redis(t, login...)
	replica := stacktest.Redis(t, append(login, "replicaof 127.0.0.1 "+master)...)
	onReplica := redisClient(t, redisconn.Redis{URL: redisURL("redis://:%s@127.0.0.1:%s", marked, replica)})
	stacktest.Eventually(t, "replicate", func() error { return wantInfo(t, onReplica, "master_link_status:up") })

	port := stacktest.FreePort(t)
	sentinel := exec.CommandContext(t.Context(), "redis-server", writeFile(t, strings.Join([]string{
		"bind 127.0.0.1", "port " + port, "requirepass watch",
		"sentinel monitor store 127.0.0.1 " + master + " 1", "sentinel auth-pass store " + marked,
	}, "\n")), "--sentinel")
	if err := sentinel.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sentinel.Wait() }) // it reports the kill

	client := redisClient(t, redisconn.Redis{
		URL:              redisURL("redis+sentinel://:%s@127.0.0.1:%s?master_name=store", marked, port),
		SentinelPassword: "watch",
	})
	stacktest.Eventually(t, "reach the master", func() error { return wantInfo(t, client, "tcp_port:"+master) })
	admin := redis.NewSentinelClient(&redis.Options{Addr: "127.0.0.1:" + port, Password: "watch"})
	defer admin.Close()
	stacktest.Eventually(t, "fail over", func() error { return admin.Failover(t.Context(), "store").Err() })
	stacktest.Eventually(t, "reach the new master", func() error { return wantInfo(t, client, "tcp_port:"+replica) })

	err := ping(t, redisconn.Redis{URL: redisURL("redis://:watch@127.0.0.1:%s", port)})
	wantWrongScheme(t, err, "redis+sentinel://")
}

func wantInfo(t *testing.T, client redis.UniversalClient, line string) error {
	info, err := client.Info(t.Context()).Result()
	if err == nil && !strings.Contains(info, line+"\r\n") {
		return errors.New("INFO lacks " + line)
	}
	return err
}

func wantWrongScheme(t *testing.T, err error, remedy string) {
	t.Helper()
	if !errors.Is(err, redisconn.ErrRedisTopology) || !strings.Contains(err.Error(), remedy) {
		t.Errorf("got error %v, want ErrRedisTopology naming %s", err, remedy)
	}
}
