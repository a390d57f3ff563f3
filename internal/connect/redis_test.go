package connect_test

import (
	"sync/atomic"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/connect/redisconn"
)

func ping(t *testing.T, settings redisconn.Redis) error {
	t.Helper()
	client, err := settings.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Ping(t.Context()).Err()
}

func TestRedisLogin(t *testing.T) {
	fake := miniredis.RunT(t)
	fake.RequireUserAuth("app", marked+"/@ #")
	url := func(userinfo string) connect.Secret { return connect.Secret("redis://" + userinfo + fake.Addr()) }

	for name, settings := range map[string]redisconn.Redis{
		"in the URL":        {URL: url("app:" + marked + "%2F%40%20%23@")},
		"over the URL":      {URL: url("old:old@"), User: "app", Password: marked + "/@ #"},
		"file from echo":    {URL: url("app@"), PasswordFile: writeFile(t, marked+"/@ #\n")},
		"file from Notepad": {URL: url("app@"), PasswordFile: writeFile(t, "\uFEFF"+marked+"/@ #\r\n")},
	} {
		if err := ping(t, settings); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	wantError(t, ping(t, redisconn.Redis{URL: url("app:" + marked + "@")}), "WRONGPASS")
}

func TestBadRedisURLIsNotQuoted(t *testing.T) {
	for _, url := range []connect.Secret{
		"localhost:6379",
		"app:" + marked + "@localhost:6379",
		"http://:" + marked + "@localhost",
		"redis+ring://:" + marked + "@localhost",
		"redis://:" + marked + "%@localhost",
		"redis://:" + marked + "@localhost:port",
		"redis://:" + marked + "/x@localhost",
		"redis://:123/" + marked + "@localhost",
		"redis://:123#" + marked + "@localhost",
		"redis://:123?" + marked + "@localhost",
		"redis://localhost/" + marked,
		"redis://localhost?" + marked + "=1",
		"redis+cluster://localhost?addr=" + marked,
		"redis+sentinel://:" + marked + "@localhost",
		"redis+sentinel://localhost?master_name=m&replica_only=true",
		"redis+sentinel://localhost?master_name=m&route_randomly=true",
		"redis+cluster://localhost?read_only=true",
		"redis+cluster://localhost?route_randomly=true",
	} {
		_, err := redisconn.Redis{URL: url}.Client()
		wantError(t, err, "--redis must be")
	}
}

func TestBadRedisSettings(t *testing.T) {
	const url = "redis://localhost"
	for want, settings := range map[string]redisconn.Redis{
		"set --redis":                {},
		"both --redis.password and":  {URL: url, Password: marked, PasswordFile: "file"},
		"read --redis.password-file": {URL: url, PasswordFile: t.TempDir()},
		"is empty":                   {URL: url, PasswordFile: writeFile(t, "\n")},
		"--redis.tls.ca":             {URL: url, TLS: connect.TLS{CA: writeFile(t, marked)}},
	} {
		_, err := settings.Client()
		wantError(t, err, want)
	}
}

func TestLostReplyIsNotRetried(t *testing.T) {
	fake := miniredis.RunT(t)
	var received atomic.Int32
	fake.Server().SetPreHook(func(peer *server.Peer, command string, _ ...string) bool {
		if command != "INCR" {
			return false
		}
		received.Add(1)
		peer.Close()
		return true
	})
	client, err := redisconn.Redis{URL: connect.Secret("redis://" + fake.Addr())}.Client()
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.Incr(t.Context(), "n").Err(); err == nil || received.Load() != 1 {
		t.Errorf("got error %v after %d sends, want an error after one", err, received.Load())
	}
}
