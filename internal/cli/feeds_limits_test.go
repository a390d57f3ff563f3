//go:build integration && linux

package cli

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
)

// The frames come to more than the cap, under which the process would die. All carry values of the example that must not be kept.
func TestBadFramesUnderAMemoryCap(t *testing.T) {
	t.Parallel()
	const capMiB, senders, frameMiB = 640, 48, 17
	env := shell{"CREDENCE_DATA": t.TempDir()}
	url, stderr, kill := env.serveFeeds(t, "prlimit", fmt.Sprint("--data=", capMiB<<20))
	private := strings.Join(privateInExample, " ")
	header := "\x0bMSH|^~\\&|LAB|CITY|||202603011000+0000||ORU^R01|1|P|2.5\rPID|1||sara||" + private + "\rOBX|1|ED|K||"
	filler := strings.Repeat(private, frameMiB<<20/len(private))

	var sending sync.WaitGroup
	for range senders {
		conn := dialListener(t, "mllp", stderr)
		sending.Go(func() {
			_, _ = io.Copy(conn, io.MultiReader(strings.NewReader(header), strings.NewReader(filler), strings.NewReader("\x1c\r")))
			if ack, err := bufio.NewReader(conn).ReadString(0x1c); !strings.Contains(ack, "MSA|AE|1|over_limit") {
				t.Errorf("an oversized frame got %q, %v", ack, err)
			}
		})
	}
	for feed, start := range map[string]string{"mllp": header, "syslog": "500 <85>1 - - - - - - <AuditMessage>" + private} {
		stalled := dialListener(t, feed, stderr)
		fmt.Fprint(stalled, start)
		sending.Go(func() { _, _ = io.Copy(io.Discard, stalled) }) // until it is cut off
	}
	entities := `<!ENTITY e0 "` + private + `">`
	for i := 1; i < 10; i++ {
		entities += fmt.Sprintf(`<!ENTITY e%d "%s">`, i, strings.Repeat(fmt.Sprintf("&e%d;", i-1), 10))
	}
	syslog := dialListener(t, "syslog", stderr)
	for _, xml := range []string{"<!DOCTYPE AuditMessage [" + entities + "]><AuditMessage>&e9;</AuditMessage>", "<AuditMessage>" + filler} {
		message := "<85>1 - - - - - - " + xml
		fmt.Fprint(syslog, len(message), " ", message)
	}
	sending.Wait()

	sendExample(t, url, stderr)
	kill()
	for text, want := range map[string]int{"DOCTYPE": 1, "over the limit of 1 MiB": 1, "connection dropped": 2} {
		if got := strings.Count(stderr.String(), text); got != want {
			t.Errorf("the log has %q %d times, want %d:\n%.3000s", text, got, want, stderr)
		}
	}
	wantExampleStored(t, env["CREDENCE_DATA"], stderr)
}
