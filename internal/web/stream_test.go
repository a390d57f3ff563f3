package web

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/schemas"
)

// A scriptedWatch is a backend whose results a test makes up.
type scriptedWatch struct {
	Backend
	watches chan func(schemas.Result)
}

func (b scriptedWatch) Watch(ctx context.Context, ready func(), see func(schemas.Result)) error {
	b.watches <- see
	ready()
	<-ctx.Done()
	return nil
}

// scriptedSite returns a site, and a function that offers its open streams a result for each of n patients. Call it once.
func scriptedSite(t *testing.T, settings Settings) (_ *site, announce func(n int)) {
	backend := scriptedWatch{embeddedBackend(t, ""), make(chan func(schemas.Result), 1)}
	return serve(t, backend, Options{}, settings).withRoles(), func(n int) {
		see := <-backend.watches
		for i := range n {
			see(&schemas.Reliability{ID: "r", Patient: fmt.Sprint("p", i), Revision: 1, Verdict: schemas.Uncertain, Fields: []schemas.FieldReliability{{
				Name: "allergies", Verdict: schemas.Uncertain, Reasons: []schemas.Reason{{Code: "no_evidence", Text: fmt.Sprintf("%300s", "Nothing is on file.")}},
			}}})
		}
	}
}

// streamed counts the entries that streams have made in the log of reads, by reader and patient.
func (s *site) streamed() (entries map[[2]string]int, total int) {
	reads, _, err := s.reads.Page(s.t.Context(), auth.ReadFilter{What: []auth.What{auth.ReadStream}}, 1<<30)
	entries = map[[2]string]int{}
	for _, read := range must(reads, err) {
		entries[[2]string{read.Reader, read.Patient}]++
	}
	return entries, len(reads)
}

// stall opens a stream, and reads no more than its headers.
func (s *site) stall(token string) io.Reader {
	conn := must(net.Dial("tcp", s.options.Listen))
	s.t.Cleanup(func() { conn.Close() })
	must(0, conn.(*net.TCPConn).SetReadBuffer(64<<10))
	must(0, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	must(fmt.Fprintf(conn, "GET /v1/stream HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nAuthorization: Bearer %s\r\n\r\n", token))
	r := must(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // closed with conn
	if r.StatusCode != http.StatusOK {
		s.t.Fatalf("a stream got status %d", r.StatusCode)
	}
	return r.Body
}

func TestATokensStreamsShareTheirEntriesInTheLogOfReads(t *testing.T) {
	t.Parallel()
	const patients = 200
	s, announce := scriptedSite(t, Settings{})
	var (
		readers []string
		streams []func() (string, answer)
	)
	for range 2 {
		id, token := s.grant(auth.Grant{Name: "ward", Role: auth.Clinician})
		readers = append(readers, id)
		for range 4 {
			streams = append(streams, s.listen(token, ""))
		}
	}
	announce(patients)
	for i := range patients {
		for n, next := range streams {
			_, data := next()
			if i%50 != 0 {
				continue
			}
			if entries, _ := s.streamed(); entries[[2]string{readers[n/4], data.at("patient").(string)}] != 1 {
				t.Fatalf("stream %d got %s, which the log does not have just once", n, data.at("patient"))
			}
		}
	}
	if entries, total := s.streamed(); total != 2*patients || len(entries) != total {
		t.Errorf("two tokens were shown %d patients, and made %d entries of which %d differ", patients, total, len(entries))
	}
}

func TestStalledStreamsLogLittleAndAllThatTheyGot(t *testing.T) {
	t.Parallel()
	const tokens, each = 4, 4
	s, announce := scriptedSite(t, Settings{patience: time.Second})
	streams := map[string][]io.Reader{}
	for range tokens {
		id, token := s.grant(auth.Grant{Name: "ward", Role: auth.Clinician})
		for range each {
			streams[id] = append(streams[id], s.stall(token))
		}
	}
	announce(maxBehind)
	eventually(t, "the streams are cut off", func() bool {
		return strings.Contains(s.want(200, "", "GET /metrics", "").text, "credence_http_streams 0")
	})

	entries, total := s.streamed()
	patient, got := regexp.MustCompile(`"patient":"(p\d+)"`), map[[2]string]bool{}
	for reader, own := range streams {
		for _, stream := range own {
			text, _ := io.ReadAll(stream) // it breaks off
			for _, match := range patient.FindAllSubmatch(text, -1) {
				read := [2]string{reader, string(match[1])}
				if got[read] = true; entries[read] == 0 {
					t.Fatalf("%s reached a client, and is not in the log", match[1])
				}
			}
		}
	}
	t.Logf("%d streams of %d tokens got %d reads, and made %d entries", tokens*each, tokens, len(got), total)
	if len(got) == 0 || total > 2*len(got)+tokens*64 {
		t.Error("the log holds far more than the clients got")
	}
	// The client's buffer and the server's hold some 256 KiB between them, and a result is over 500 bytes.
	if runtime.GOOS == "linux" && len(got) > tokens*600 {
		t.Error("clients that read nothing were sent too much")
	}
}

// One stream must not send what another only tried to log.
func TestAFailedEntryIsNotShared(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	store := ledger.Folder(dir)
	defer store.Close()
	reads, shown, c := auth.NewReads(store), newShownPatients(), &call{role: auth.Officer}
	obstacle := filepath.Join(dir, "reads.jsonl")
	must(0, os.Mkdir(obstacle, 0o700))
	for range 2 {
		if shown.record(t.Context(), reads, c, []string{"alice"}) == nil {
			t.Fatal("a read passed that the log could not take")
		}
	}
	must(0, os.Remove(obstacle))
	for _, c.role = range []auth.Role{auth.Officer, auth.Officer, auth.Clinician} {
		must(0, shown.record(t.Context(), reads, c, []string{"alice", "", "alice"}))
	}
	if page, _, err := reads.Page(t.Context(), auth.ReadFilter{}, 10); len(page) != 2 {
		t.Errorf("want one entry for each role, got %v, %v", page, err)
	}
}
