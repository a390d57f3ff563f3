package web

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/schemas"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func TestReceiptListsWhatWasRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		ingest := s.role[auth.Ingest]
		a := s.want(200, ingest, "POST /v1/events", gzipped(record("alice", "r", "dr")+strings.Repeat("\n"+`{"type":"record"}`, 1500)), "Content-Encoding", "gzip")
		if a.at("taken") != 1.0 || a.at("refused") != 1500.0 || a.at("refusals", 0, "line") != 2.0 || a.at("refusals", 1000) != nil {
			t.Errorf("%.300s", a.text)
		}
		if a := s.want(200, s.role[auth.Officer], "GET /v1/overview", ""); s.dir != "" && a.at("refusals", 0, "cause") != "missing_field" {
			t.Errorf("%.600s", a.text)
		}

		const sheet, request = "time,who,patient\n2026-03-01 10:00,dr,alice\n", "POST /v1/events?type=access&map=doctor=who"
		if a := s.want(422, ingest, request, sheet); !strings.Contains(a.text, "?timezone") {
			t.Errorf("no remedy in %s", a.text)
		}
		s.want(400, ingest, request+"&time-zone=UTC", sheet)
		s.want(200, ingest, request+"&timezone=America/Chicago", sheet)
		same(t, s.collect(s.role[auth.Officer], "POST /v1/patients/alice/audits?", "accesses", "time"), "2026-03-01T16:00:00Z")
	})
}

func TestHL7AndATNABodies(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		const (
			result = "MSH|^~\\&|LAB|CITY|||20260301100000+0000||ORU^R01|1|P|2.5\rPID|1||7^^^LAB~alice^^^CITY\rOBR|1||9\rOBX|1|NM|K||4||||||F"
			read   = `<AuditMessage><EventIdentification EventActionCode="R" EventDateTime="2026-03-01T11:00:00Z"/><ActiveParticipant UserID="dr"/>` +
				`<ParticipantObjectIdentification ParticipantObjectID="alice^^^CITY" ParticipantObjectTypeCodeRole="1"/></AuditMessage>`
		)
		ingest, officer := s.role[auth.Ingest], s.role[auth.Officer]
		if a := s.want(422, ingest, "POST /v1/events", result); !strings.Contains(a.text, "?patient-authority") {
			t.Errorf("no remedy in %s", a.text)
		}
		s.want(200, ingest, "POST /v1/events?patient-authority=CITY", result)
		s.want(200, ingest, "POST /v1/events?patient-authority=CITY", read)
		same(t, s.collect(officer, "POST /v1/patients/alice/audits?", "accesses", "doctor"), "dr")
		if a := s.want(200, officer, "GET /v1/patients/alice/records", ""); !strings.Contains(a.text, `"provider_from":"MSH-4"`) {
			t.Errorf("the records are %s", a.text)
		}
	})
}

func TestTheServersAuthorityHoldsForABody(t *testing.T) {
	s := serve(t, embeddedBackend(t, ""), Options{}, Settings{Reading: producers.Options{Authorities: hl7.Authorities{Patient: []string{"CITY"}}}}).withRoles()
	s.want(200, s.role[auth.Ingest], "POST /v1/events", "MSH|^~\\&|||||2026||ADT^A08\rPID|1||7^^^LAB~alice^^^CITY\rAL1|1||nuts")
	if a := s.want(200, s.role[auth.Officer], "GET /v1/patients/alice/records", ""); !strings.Contains(a.text, "allergy/nuts") {
		t.Errorf("the records are %s", a.text)
	}
}

func TestASecondFHIRServerNeedsSharedIDs(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		entry := func(host string) string {
			return `{"fullUrl":"https://` + host + `/fhir/Observation/` + host + `","resource":{"resourceType":"Observation","id":"` + host +
				`","code":{"text":"pulse"},"subject":{"reference":"Patient/alice"}}}`
		}
		ingest, body := s.role[auth.Ingest], `{"resourceType":"Bundle","type":"collection","entry":[`+entry("a")+","+entry("b")+"]}"
		for query, refused := range map[string]float64{"": 1, "?shared-ids=false": 1, "?shared-ids=true": 0, "?shared-ids": 0} {
			a := s.want(200, ingest, "POST /v1/events"+query, body)
			if a.at("refused") != refused || refused > 0 && !strings.Contains(a.text, "?shared-ids") {
				t.Errorf("%q: want %v refused with the remedy, got %s", query, refused, a.text)
			}
		}
		s.want(400, ingest, "POST /v1/events?shared-ids=perhaps", body)
		s.want(200, s.role[auth.Officer], "GET /v1/patients/alice/records", "") // which waits for the workers
		s.want(422, ingest, "POST /v1/events", `{"resourceType":"Bundle","entry":[`+entry("b")+"]}")
	})
}

func TestEvidenceGoesBeforeQuestions(t *testing.T) {
	t.Parallel()
	s := serve(t, embeddedBackend(t, t.TempDir()), Options{}, Settings{}).withRoles()
	next := s.listen(s.role[auth.Officer], "?type=audit_result")
	filler := strings.Repeat(access(strings.Repeat("p", 500), "dr", 1)+"\n", 8000) // several commits
	s.post(command("alice"), filler, access("alice", "dr", 1))
	if _, data := next(); data.at("accesses", 0) == nil {
		t.Errorf("answered early: %s", data.text)
	}
}

func TestOversizedBodiesTakeNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *site) {
		ingest, large := s.role[auth.Ingest], record("alice", "r", "dr")+strings.Repeat("\n", 1<<20)
		var workbook bytes.Buffer
		w := zip.NewWriter(&workbook)
		must(io.WriteString(must(w.Create("xl/workbook.xml")), large))
		must(0, w.Close())
		for _, body := range []string{large, gzipped(large), gzipped(gzipped(large)), workbook.String()} {
			s.want(413, ingest, "POST /v1/events", body)
		}
		chunked := s.open(ingest, "POST /v1/events", io.MultiReader(strings.NewReader(large)))
		if chunked.Body.Close(); chunked.StatusCode != http.StatusRequestEntityTooLarge {
			t.Errorf("with no length: status %d", chunked.StatusCode)
		}
		same(t, s.collect(s.role[auth.Officer], "GET /v1/patients/alice/records?", "records", "id"))
	})
}

func TestSlowClientsAreCutOff(t *testing.T) {
	t.Parallel()
	s := serve(t, embeddedBackend(t, ""), Options{}, Settings{patience: time.Second}).withRoles()
	head := "POST /v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + s.role[auth.Ingest] + "\r\nContent-Length: 100000\r\n"
	dial := func(start string) net.Conn {
		conn := must(net.Dial("tcp", s.options.Listen))
		t.Cleanup(func() { conn.Close() })
		must(0, conn.SetDeadline(time.Now().Add(time.Minute)))
		must(io.WriteString(conn, start))
		return conn
	}
	inHeader, stalled, trickling := dial(head), dial(head+"\r\n"+record("slow", "r", "dr")+"\n"), dial(head+"\r\n")
	go func() {
		for err := error(nil); err == nil; time.Sleep(50 * time.Millisecond) {
			_, err = io.WriteString(trickling, "\n")
		}
	}()
	s.post(record("alice", "r", "dr"))
	for _, conn := range []net.Conn{inHeader, stalled, trickling} {
		text, err := io.ReadAll(conn)
		if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || conn == stalled && !bytes.Contains(text, []byte(" 408 ")) {
			t.Errorf("not cut off: %q, %v", text, err)
		}
	}
	same(t, s.collect(s.role[auth.Officer], "GET /v1/patients/slow/records?", "records", "id"))
}

func TestHubDropsTheSlowAndKeepsTheRest(t *testing.T) {
	watches := make(chan func(schemas.Result), 2)
	h := newHub(func(ctx context.Context, ready func(), see func(schemas.Result)) error {
		watches <- see
		ready()
		<-ctx.Done()
		return nil
	}, defaultTokenStreams, slog.Default())
	defer h.close()
	join := func(room int) (*subscriber, context.Context) {
		ctx, end := context.WithCancelCause(t.Context())
		sub := &subscriber{wants: func(schemas.Result) bool { return true }, results: make(chan schemas.Result, room), end: end}
		return must(sub, h.join(sub)), ctx
	}
	_, slow := join(1)
	quick, going := join(3)
	see := <-watches
	for range 3 {
		see(&schemas.Reputation{})
	}
	if !errors.Is(context.Cause(slow), errBehind) || going.Err() != nil || len(quick.results) != 3 || len(watches) != 0 {
		t.Errorf("slow: %v; quick: %v with %d results; %d more watches", slow.Err(), going.Err(), len(quick.results), len(watches))
	}
}

func TestJoiningTheHubWaitsForItsWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var registered atomic.Bool
		h := newHub(func(ctx context.Context, ready func(), _ func(schemas.Result)) error {
			time.Sleep(time.Second)
			registered.Store(true)
			ready()
			<-ctx.Done()
			return nil
		}, defaultTokenStreams, slog.Default())
		defer h.close()
		var streams sync.WaitGroup
		for range 2 { // one starts the watch, and the other finds it starting
			streams.Go(func() {
				if err := h.join(&subscriber{end: func(error) {}}); err != nil || !registered.Load() {
					t.Errorf("joined ahead of the watch, with the error %v", err)
				}
			})
		}
		streams.Wait()
	})
}

func TestAcknowledgedSurvivesKill(t *testing.T) {
	t.Parallel()
	binary, data := filepath.Join(t.TempDir(), "credence"), filepath.Join(t.TempDir(), "data")
	if out, err := exec.Command("go", "build", "-o", binary, "../../cmd/credence").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	start := func() (client, func()) {
		server := exec.CommandContext(t.Context(), binary, "serve", "--data", data, "--listen", "127.0.0.1:0")
		log := json.NewDecoder(must(server.StderrPipe()))
		must(0, server.Start())
		var line struct{ URL string }
		for line.URL == "" {
			must(0, log.Decode(&line))
		}
		return client{t, line.URL}, func() { _, _ = server.Process.Kill(), server.Wait() }
	}
	token := func(args ...string) string {
		return strings.TrimSpace(string(must(exec.Command(binary, append([]string{"token", "--data", data}, args...)...).Output())))
	}

	c, kill := start()
	ingest, officer := token("create", "--role", "ingest"), token("create", "--role", "officer")
	for i := range 3 {
		c.want(200, ingest, "POST /v1/events", record("alice", fmt.Sprint(i), "dr"))
		kill()
		c, kill = start()
		if a := c.want(200, officer, "GET /v1/patients/alice/records", ""); a.at("records", i) == nil {
			t.Errorf("record %d was lost: %s", i, a.text)
		}
	}
	defer kill()
	if a := c.want(200, officer, "GET /v1/reads", ""); len(a.at("reads").([]any)) != 3 {
		t.Errorf("reads were lost: %s", a.text)
	}
	token("revoke", c.want(200, ingest, "GET /v1/me", "").at("id").(string))
	c.want(401, ingest, "GET /v1/me", "")
	if list := token("list"); !strings.Contains(list, "officer") || strings.Contains(list, "ingest") {
		t.Errorf("the list: %s", list)
	}
	_, link, _ := strings.Cut(token("link"), "#sign-in=")
	c.want(200, link, "POST /v1/session", "")
}
