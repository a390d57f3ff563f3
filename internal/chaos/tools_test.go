//go:build chaos

package chaos

import (
	"strings"
	"testing"
)

// testOtherTools uses no code of ours but the worker, and expects figures that
// are counted by hand.
func testOtherTools(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	s.serve()
	tool := func(input string, args ...string) string {
		p := command(t, nil, args...)
		p.cmd.Stdin = strings.NewReader(input)
		return p.start().wantExit(0).stdout.String()
	}
	kcat := func(topic, input string, flags ...string) string {
		return tool(input, append([]string{"kcat", "-b", kafka.Addr(), "-t", s.topic(topic)}, flags...)...)
	}
	kcat("experiences", `{"id":"1","time":"2024-12-01","practitioner":"tony","outcome":"good"}
{"id":"2","time":"2024-12-01","practitioner":"tony","outcome":"bad"}
{"id":"3","time":"2024-12-01","practitioner":"ann","outcome":"good"}
`, "-P")
	kcat("ratings", `a|{"id":"1","time":"2024-12-01","practitioner":"tony","level":4.5}
b|{"id":"2","time":"2024-12-01","practitioner":"tony","level":"bad"}
`, "-P", "-K", "|")
	kcat("malpractice-reports", `c|{"id":"1","time":"2024-12-01","practitioner":"tony","severity":"extreme"}`+"\n", "-P", "-K", "|")
	kcat("records", `{"id":"mole","patient":"`+mark+`","practitioner":"tony","fields":[{"name":"diagnosis"}]}`+"\n", "-P")
	s.wait()

	hash := func(key string, fields ...string) string {
		return tool("", append([]string{"redis-cli", "-u", strings.Replace(string(s.redis.URL), "//:", "//default:", 1), "hmget", s.kafka.Namespace + ":" + key}, fields...)...)
	}
	for _, c := range []struct{ got, want string }{
		{kcat("reliability", "", "-C", "-e"), `"verdict":"unreliable"`},
		{kcat("reputation", "", "-C", "-e"), `"experiences":[1,1],"ratings":[1,0,0,0.5,0.5],"reports":[1,0,0,0,0]`},
		{hash("practitioner:tony", "experiences", "ratings", "reports"), "1 1\n1 0 0 0.5 0.5\n1 0 0 0 0\n"},
		{hash("community:practitioner", "good", "bad"), "2\n1\n"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("got %q, want it to hold %q", c.got, c.want)
		}
	}
}
