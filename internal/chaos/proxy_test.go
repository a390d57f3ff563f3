//go:build chaos

package chaos

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"
)

// A proxy can cut a connection after the server has acted on a request, and
// before the client has the reply.
type proxy struct {
	target string
	doom   atomic.Pointer[[]byte] // the next request that holds these bytes loses its reply
	cuts   atomic.Int32
}

func startProxy(t *testing.T, addr, target string) *proxy {
	listener, err := net.Listen("tcp", addr)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &proxy{target: target}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client)
		}
	}()
	return p
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (p *proxy) relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	var doomed atomic.Bool
	go func() {
		defer server.Close()
		_, _ = io.Copy(writerFunc(func(request []byte) (int, error) {
			if doom := p.doom.Load(); doom != nil && bytes.Contains(request, *doom) && p.doom.CompareAndSwap(doom, nil) {
				doomed.Store(true)
			}
			return server.Write(request)
		}), client)
	}()
	_, _ = io.Copy(writerFunc(func(reply []byte) (int, error) {
		if doomed.Load() {
			p.cuts.Add(1)
			return 0, net.ErrClosed
		}
		return client.Write(reply)
	}), server)
}

// cut keeps input coming until a request that holds text has lost its reply.
func (p *proxy) cut(s *site, text string) {
	s.t.Helper()
	before := p.cuts.Load()
	p.doom.Store(new([]byte(text)))
	eventually(s.t, "a request to cut", func() error {
		s.feed(300)
		return unless(p.cuts.Load() > before, "none has held %q", text)
	})
}

func testCutConnections(t *testing.T, kafka broker) {
	store, storeAddr := startRedis(t), freeAddr(t)
	toRedis, toKafka := startProxy(t, storeAddr, store.Addr()), startProxy(t, kafka.proxy, kafka.behindProxy)
	s := newSiteOn(t, kafka, redisURL("redis", store.Addr()))
	s.detour = []string{"CREDENCE_BROKERS=" + kafka.proxy, "CREDENCE_REDIS=" + redisURL("redis", storeAddr)}
	s.serve()
	s.serve()
	// A Kafka request starts with its kind, and has the client's name soon after.
	// A produce request is told by what follows the name: no transaction, all acks.
	const produce = "credence\x00\x00\xff\xff"
	for round := range size(2, 20) {
		if round == size(1, 15) {
			s.ask()
		}
		for _, command := range []string{"append", "append", "read", "experiences"} {
			toRedis.cut(s, "\r\n"+command+"\r\n")
		}
		for _, request := range []string{produce, produce, s.topic("aliases"), s.kafka.Namespace} {
			toKafka.cut(s, request)
		}
	}
	s.verify()
	t.Logf("%d replies of Redis and %d of Kafka were lost", toRedis.cuts.Load(), toKafka.cuts.Load())
}
