package listeners

import (
	"bufio"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/credence-health/credence/internal/daily"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/producers/atna"
	"github.com/credence-health/credence/schemas"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func result(controlID string) string {
	return "\x0bMSH|^~\\&|LAB|CITY|||202603011000+0000||ORU^R01|" + controlID + "|P|2.5\rPID|1||p\rOBR|1||9\rOBX|1|NM|K||4||||||F\r\x1c\r"
}

const auditLine = `<85>1 - - - - - - <AuditMessage><EventIdentification EventActionCode="R" EventDateTime="2026-03-01T10:00:00Z"/>` +
	`<ParticipantObjectIdentification ParticipantObjectID="p" ParticipantObjectTypeCodeRole="1"/></AuditMessage>`

func counted(message string) string { return fmt.Sprint(len(message), " ", message) }

func neverUndone() *daily.Loads { return daily.New(func(schemas.Load) bool { return false }) }

// A site is both listeners, in front of a store that tells what it is given.
type site struct {
	*Server
	t     *testing.T
	taken chan string // the type of each event, or the cause of a refusal
	loads sync.Map    // the name and sender of each
	stop  func()      // returns once the server has
}

// start calls before, if it is not nil, ahead of each write to the store.
func start(t *testing.T, options Options, patience time.Duration, before func() error) *site {
	s := &site{t: t, taken: make(chan string, 1000)}
	take := func(_ context.Context, load schemas.Load, items iter.Seq2[producers.Item, error], refuse func(producers.Item)) error {
		if before != nil {
			if err := before(); err != nil {
				return err
			}
		}
		s.loads.Store(load.Name+" "+load.Sender, true)
		for item := range items {
			if item.Err != nil {
				refuse(item)
				s.taken <- string(item.Err.Cause)
			} else {
				s.taken <- string(item.Event.Type())
			}
		}
		return nil
	}
	options.MLLP, options.Syslog = "127.0.0.1:0", "127.0.0.1:0"
	s.Server = must(Listen(options, Settings{Take: take, Loads: neverUndone(), Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry(), patience: patience}))
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { s.Serve(ctx) })
	s.stop = func() { cancel(); serving.Wait() }
	t.Cleanup(s.stop)
	return s
}

func (s *site) wantTaken(want ...string) {
	s.t.Helper()
	for _, w := range want {
		select {
		case got := <-s.taken:
			if got != w {
				s.t.Fatalf("the store got %s, want %s", got, w)
			}
		case <-time.After(time.Minute):
			s.t.Fatalf("the store never got %s", w)
		}
	}
	if len(s.taken) > 0 {
		s.t.Fatalf("the store also got %s", <-s.taken)
	}
}

type sender struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

// dial speaks TLS if config is not nil.
func (s *site) dial(feed string, config *tls.Config) sender {
	conn := must(net.Dial("tcp", s.listeners[feed].Addr().String()))
	s.t.Cleanup(func() { conn.Close() })
	must(0, conn.SetDeadline(time.Now().Add(time.Minute)))
	if config != nil {
		conn = tls.Client(conn, config)
	}
	return sender{conn, s.t, bufio.NewReader(conn)}
}

func (c sender) send(text string) sender {
	_, _ = io.WriteString(c, text) // what the server made of it is checked
	return c
}

func (c sender) wantAck(want string) sender {
	c.t.Helper()
	if ack, err := c.in.ReadString(endBlock); err != nil || !strings.Contains(ack, "\rMSA|"+want) || must(c.in.ReadByte()) != '\r' {
		c.t.Fatalf("the answer is %q, %v, want %s", ack, err, want)
	}
	return c
}

func (c sender) wantClosed() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.in); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("the connection gave %q, %v, and should have been closed", rest, err)
	}
}

func TestEachMessageIsAnswered(t *testing.T) {
	s := start(t, Options{}, 0, nil)
	noPatient := strings.Replace(result("2"), "||p", "", 1)
	appointment := strings.NewReplacer("ORU", "SIU", "OBX", "ZBX").Replace(result("3"))
	theirAck := "\x0bMSH|^~\\&|||||2026||ACK|4|P|2.5\rMSA|CA|x\r\x1c\r"
	json := "\x0b" + `{"type":"record","id":"r","patient":"p","fields":["x"]}` + "\x1c\r"
	s.dial(mllp, nil).send(result("1") + noPatient + appointment + theirAck + json).
		wantAck("AA|1").wantAck("AE|2|missing_field").wantAck("AA|3").wantAck("AE||malformed")
	s.wantTaken("record", "missing_field", "malformed")
}

func TestNoAcceptanceBeforeTheStoreHasIt(t *testing.T) {
	outcomes := make(chan error)
	s := start(t, Options{}, 0, func() error { return <-outcomes })
	c := s.dial(mllp, nil).send(result("1"))
	outcomes <- errors.New("away")
	c.wantAck("AR|1").send(result("1"))
	outcomes <- nil
	c.wantAck("AA|1")
	s.wantTaken("record")
}

func TestSyslogFrames(t *testing.T) {
	s := start(t, Options{}, 0, nil)
	large := strings.Replace(auditLine, "><", ">\n"+strings.Repeat(" ", 3*smallFrameBytes)+"<", 1)
	entities := strings.Replace(auditLine, "<Audit", `<!DOCTYPE a [<!ENTITY b "c">]><Audit`, 1)
	s.dial(syslog, nil).send(counted(auditLine) + counted("<13>1 - - cron - - - done") + counted(large) + counted(entities) + auditLine + "\n" + auditLine).Close()
	s.wantTaken("fhir", "fhir", "malformed", "fhir", "fhir")
}

func TestSyslogWaitsOutAnOutageAndDrains(t *testing.T) {
	t.Parallel()
	var tries atomic.Int32
	tried := make(chan struct{})
	s := start(t, Options{}, 0, func() error {
		if tries.Add(1) > 1 {
			return nil
		}
		close(tried)
		return errors.New("away")
	})
	s.dial(syslog, nil).send(strings.Repeat(counted(auditLine), 3))
	<-tried
	s.stop()
	s.wantTaken("fhir", "fhir", "fhir")
}

// The refusal comes before the frame has ended, and the next message still counts.
func TestOversizedFrames(t *testing.T) {
	s := start(t, Options{}, 0, nil)
	s.dial(mllp, nil).send(strings.TrimSuffix(result("1"), "\x1c\r") + strings.Repeat("x", schemas.MaxMessageBytes+smallFrameBytes)).
		wantAck("AE|1|over_limit").send("\x1c\r" + result("2")).wantAck("AA|2")
	s.wantTaken("over_limit", "record")

	tooMuch := strings.Repeat("x", atna.MaxMessageBytes+1)
	c := s.dial(syslog, nil).send(fmt.Sprint(len(tooMuch), " "))
	s.wantTaken("over_limit")
	c.send(tooMuch + counted(auditLine) + "<" + tooMuch + "\n" + counted(auditLine))
	s.wantTaken("fhir", "over_limit", "fhir")
}

func TestSlowSendersAreCutOff(t *testing.T) {
	t.Parallel()
	const patience = 200 * time.Millisecond
	s := start(t, Options{}, patience, nil)
	idle := s.dial(mllp, nil)
	for range maxLargeFrames + 1 { // each must give up its turn
		defer s.dial(mllp, nil).send("\x0b" + strings.Repeat("x", 2*smallFrameBytes)).wantClosed()
	}
	s.dial(syslog, nil).send("300 <85>").wantClosed()
	trickle := s.dial(mllp, nil).send("\x0b")
	for err := error(nil); err == nil; time.Sleep(patience / 10) {
		_, err = trickle.Write([]byte("x"))
	}
	trickle.wantClosed()
	idle.send(result("1")).wantAck("AA|1")
	s.wantTaken("record")
}

func TestOtherProtocolsAreDropped(t *testing.T) {
	s := start(t, Options{}, 0, nil)
	s.dial(mllp, nil).send("POST / HTTP/1.1\r\n\r\n" + result("1")).wantClosed()
	s.dial(syslog, nil).send("POST / HTTP/1.1\r\n\r\n" + auditLine + "\n").wantClosed()
	s.dial(syslog, nil).send("99999999999999999999 " + auditLine).wantClosed()
	s.wantTaken()
}

// selfSigned returns the files of a certificate for loopback, which is its own authority.
func selfSigned(t *testing.T) (cert, key string) {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "engine"}, NotAfter: time.Now().Add(time.Hour), DNSNames: []string{"localhost"}, IsCA: true, BasicConstraintsValid: true}
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(0, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	return write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, private.Public(), private))),
		write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestMutualTLS(t *testing.T) {
	cert, key := selfSigned(t)
	senderCert, senderKey := selfSigned(t)
	s := start(t, Options{Cert: cert, Key: key, CA: senderCert}, 0, nil)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(cert)))
	as := func(identity tls.Certificate) *tls.Config {
		return &tls.Config{ServerName: "localhost", RootCAs: roots, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &identity, nil
		}}
	}
	for _, stranger := range []*tls.Config{nil, as(tls.Certificate{}), as(must(tls.LoadX509KeyPair(selfSigned(t))))} {
		s.dial(mllp, stranger).send(result("1")).wantClosed()
		s.dial(syslog, stranger).send(counted(auditLine)).wantClosed()
	}
	known := as(must(tls.LoadX509KeyPair(senderCert, senderKey)))
	s.dial(mllp, known).send(result("1")).wantAck("AA|1")
	s.dial(syslog, known).send(counted(auditLine))
	s.wantTaken("record", "fhir")
	for _, load := range []string{"mllp engine", "syslog engine"} {
		if _, named := s.loads.Load(load); !named {
			t.Errorf("no load is named after the feed and the certificate, as %q", load)
		}
	}
}

func TestBeyondLoopbackNeedsMutualTLS(t *testing.T) {
	for options, want := range map[Options]string{
		{}:                       "",
		{MLLP: "localhost:2575"}: "",
		{MLLP: ":2575", Cert: "c", Key: "k", CA: "a"}: "",
		{MLLP: ":2575"}: "mutual TLS",
		{MLLP: "[::1]:2575", Syslog: "0.0.0.0:6514", Cert: "c", Key: "k"}: "--syslog.listen 0.0.0.0:6514 would",
		{MLLP: ":2575", CA: "a"}: "both --feeds.tls.cert",
		{Syslog: "6514"}:         "HOST:PORT",
	} {
		if err := options.Validate(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", options, err, want)
		}
	}
}

// A recording is a connection that has sent all that it will.
type recording struct {
	net.Conn
	in io.Reader
}

func (r recording) Read(p []byte) (int, error)     { return r.in.Read(p) }
func (recording) Write(p []byte) (int, error)      { return len(p), nil }
func (recording) Close() error                     { return nil }
func (recording) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (recording) SetReadDeadline(time.Time) error  { return nil }
func (recording) SetWriteDeadline(time.Time) error { return nil }

// How a stream is divided into packets must not change what it gives.
func FuzzFrames(f *testing.F) {
	f.Add(result("1") + "\n" + result("2")[:40])
	f.Add(counted(auditLine) + auditLine + "\n9999999 x")
	f.Fuzz(func(t *testing.T, stream string) {
		given := func(feed string, in io.Reader) (items int, ended error) {
			take := func(_ context.Context, _ schemas.Load, all iter.Seq2[producers.Item, error], _ func(producers.Item)) error {
				items += len(must(collect(all)))
				return nil
			}
			s := must(Listen(Options{}, Settings{Take: take, Loads: neverUndone(), Log: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry()}))
			s.auditQueue = make(chan auditItem, len(stream))
			ended = s.serve(t.Context(), feed, recording{in: in})
			if len(s.largeFrames) > 0 {
				t.Fatal("a large frame kept its turn")
			}
			return items + len(s.auditQueue), ended
		}
		for _, feed := range []string{mllp, syslog} {
			whole := fmt.Sprint(given(feed, strings.NewReader(stream)))
			if split := fmt.Sprint(given(feed, iotest.OneByteReader(strings.NewReader(stream)))); split != whole {
				t.Fatalf("%s gave %s at once, and %s byte by byte", feed, whole, split)
			}
		}
	})
}
