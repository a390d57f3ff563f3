package connect_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/connect/redisconn"
)

const marked = "hunter2"

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantError checks that err holds want and not the marked secret.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), marked) {
		t.Errorf("got error %v, want one with %q and no secret", err, want)
	}
}

func TestSettingsPrintMasked(t *testing.T) {
	settings := struct {
		Kafka connect.Kafka
		Redis *redisconn.Redis
	}{
		connect.Kafka{SASL: connect.SASL{User: "visible", Password: marked}},
		&redisconn.Redis{URL: "redis://:" + marked + "@localhost", Password: marked, SentinelPassword: marked},
	}
	var out bytes.Buffer
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d", "%x"} {
		fmt.Fprintf(&out, verb+verb+"\n", settings.Kafka, settings.Redis)
	}
	for _, handler := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		slog.New(handler).Info("start", "all", settings, "redis", settings.Redis, "url", settings.Redis.URL)
	}
	if err := json.NewEncoder(&out).Encode(settings); err != nil {
		t.Fatal(err)
	}
	got := out.String()
	if strings.Contains(got, marked) || strings.Contains(got, fmt.Sprintf("%x", marked)) || !strings.Contains(got, "visible") {
		t.Errorf("want the user shown and the secrets masked, got:\n%s", got)
	}
}
