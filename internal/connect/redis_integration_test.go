//go:build integration

package connect_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/stacktest"
)

// startRedis returns the port of a new server with the given settings.
func startRedis(t *testing.T, settings ...string) string {
	t.Helper()
	port := stacktest.FreePort(t)
	stacktest.Start(t, "redis", "STACK_REDIS_PORT="+port, "STACK_REDIS_CONFIG="+strings.Join(settings, "\n"))
	return port
}

func redisURL(format string, args ...any) connect.Secret {
	return connect.Secret(fmt.Sprintf(format, args...))
}

func redisClient(t *testing.T, settings connect.Redis) redis.UniversalClient {
	t.Helper()
	client, err := settings.Client()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	ctx := bounded(t)
	for err := try(); err != nil; err = try() {
		if ctx.Err() != nil {
			t.Fatalf("%s: %v", what, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func TestRealRedisWithTLSAndUser(t *testing.T) {
	files, port := newCredentials(t), stacktest.FreePort(t)
	startRedis(t, "tls-port "+port, "tls-ca-cert-file "+files.CA, "tls-cert-file "+files.Cert, "tls-key-file "+files.Key,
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
		err := ping(t, connect.Redis{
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
	port := startRedis(t, "cluster-enabled yes", "cluster-port "+stacktest.FreePort(t), "cluster-announce-ip 127.0.0.1")
	if out, err := exec.Command("redis-cli", "-p", port, "cluster", "addslotsrange", "0", "16383").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	client := redisClient(t, connect.Redis{URL: redisURL("redis+cluster://127.0.0.1:%s", port)})
	eventually(t, "write to the cluster", func() error { return client.Set(t.Context(), "k", "v", 0).Err() })
	wantWrongScheme(t, ping(t, connect.Redis{URL: redisURL("redis://127.0.0.1:%s", port)}), "redis+cluster://")
}

func TestRealRedisSentinelFollowsFailover(t *testing.T) {
	login := []string{"requirepass " + marked, "masterauth " + marked, "repl-diskless-sync-delay 0"}
	master := startRedis(t, login...)
	replica := startRedis(t, append(login, "replicaof 127.0.0.1 "+master)...)
	onReplica := redisClient(t, connect.Redis{URL: redisURL("redis://:%s@127.0.0.1:%s", marked, replica)})
	eventually(t, "replicate", func() error { return wantInfo(t, onReplica, "master_link_status:up") })

	port := stacktest.FreePort(t)
	sentinel := exec.CommandContext(t.Context(), "redis-server", writeFile(t, strings.Join([]string{
		"bind 127.0.0.1", "port " + port, "requirepass watch",
		"sentinel monitor store 127.0.0.1 " + master + " 1", "sentinel auth-pass store " + marked,
	}, "\n")), "--sentinel")
	if err := sentinel.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = sentinel.Wait() }) // it reports the kill

	client := redisClient(t, connect.Redis{
		URL:              redisURL("redis+sentinel://:%s@127.0.0.1:%s?master_name=store", marked, port),
		SentinelPassword: "watch",
	})
	eventually(t, "reach the master", func() error { return wantInfo(t, client, "tcp_port:"+master) })
	admin := redis.NewSentinelClient(&redis.Options{Addr: "127.0.0.1:" + port, Password: "watch"})
	defer admin.Close()
	eventually(t, "fail over", func() error { return admin.Failover(t.Context(), "store").Err() })
	eventually(t, "reach the new master", func() error { return wantInfo(t, client, "tcp_port:"+replica) })

	err := ping(t, connect.Redis{URL: redisURL("redis://:watch@127.0.0.1:%s", port)})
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
	if !errors.Is(err, connect.ErrRedisTopology) || !strings.Contains(err.Error(), remedy) {
		t.Errorf("got error %v, want ErrRedisTopology naming %s", err, remedy)
	}
}
