//go:build chaos

package chaos

import (
	"net/http"
	"syscall"
	"testing"
	"time"
)

// testKills kills one of three workers again and again, each time just after it
// was seen to take input and with more on its way. Twice a worker is paused
// instead, until the group has dropped it and the others have moved on.
func testKills(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	kills, total := size(6, 50), size(24_000, 1_000_000)
	workers := []*worker{s.serve(), s.serve(), s.serve()}
	for kill := 1; kill <= kills; kill++ {
		if kill == kills*5/6 {
			s.ask()
		}
		if kill == kills/2 || kill == kills {
			pause(s, workers)
		}
		victim := s.dice.IntN(len(workers))
		s.busy(workers[victim])
		before := workers[victim].taken()
		s.post(s.take(max(1000, total*kill/kills-len(s.sent))))
		eventually(t, "the victim to be at work", func() error {
			s.post(s.take(100))
			return unless(workers[victim].taken() > before, "it is idle")
		})
		time.Sleep(time.Duration(s.dice.IntN(20)) * time.Millisecond)
		workers[victim].kill()
		workers[victim] = s.serve()
	}
	s.verify()
	t.Logf("%d kills and 2 pauses", kills)
}

// pause makes a zombie of the worker that has given most reputations, since it
// is likeliest to be the one that writes the vectors and the checkpoints.
func pause(s *site, workers []*worker) {
	s.awaitMembers(len(workers))
	const reputations = `results_total{type="reputation"}`
	zombie, other := workers[0], workers[1]
	for _, w := range workers[1:] {
		if w.metric(reputations) > zombie.metric(reputations) {
			zombie, other = w, workers[0]
		}
	}
	s.busy(zombie)
	zombie.signal(syscall.SIGSTOP)
	s.awaitMembers(len(workers) - 1)
	s.busy(other)
	s.wait()
	zombie.signal(syscall.SIGCONT)
	s.busy(zombie)
}

// testDrain gives the workers a session timeout that is longer than the test's
// patience, so that only leaving the group can hand the partitions over.
func testDrain(t *testing.T, kafka broker) {
	s := newSite(t, kafka)
	flags := []string{"--session-timeout=25m", "--drain-timeout=25m"}
	first, second := s.serve(flags...), s.serve(flags...)
	s.awaitMembers(2)
	s.busy(first)
	t.Log("a busy worker stopped in", first.stop())
	s.awaitMembers(1)
	s.ask()
	s.feed(2000)
	s.verify()

	// What the last worker has taken is answered before it goes.
	before := second.taken()
	s.send(events(recordBy("dr-1", "last")))
	eventually(t, "the last record to be taken", func() error { return unless(second.taken() > before, "it is not") })
	second.stop()
	if s.read().first["last"] == "" {
		t.Error("the worker stopped without answering the record that it had taken")
	}
}

// TestBrokerOutages has a broker of its own, to kill, stop and freeze.
func TestBrokerOutages(t *testing.T) {
	t.Parallel()
	kafka := startBroker(t)
	s := newSite(t, kafka)
	stays, leaves := s.serve(), s.serve()
	s.busy(stays)
	s.busy(leaves)

	kafka.Kill()
	began := time.Now()
	stays.awaitUnready()
	t.Log("/readyz followed in", time.Since(began).Round(time.Millisecond))
	stays.await("/healthz", http.StatusOK)
	wantPromptStop(t, leaves)
	latecomer := s.serve()
	latecomer.awaitUnready()
	kafka.Start()
	stays.awaitReady()
	s.busy(latecomer)

	s.ask()
	s.busy(stays)
	kafka.Stop()
	kafka.Start()
	s.busy(stays)

	kafka.Pause() // it takes connections and answers nothing
	began = time.Now()
	wantPromptStop(t, latecomer)
	stays.awaitUnready()
	t.Log("/readyz followed a frozen broker in", time.Since(began).Round(time.Millisecond))
	kafka.Resume()
	s.busy(stays)
	s.verify()
}

// wantPromptStop allows what an orchestrator does by default.
func wantPromptStop(t *testing.T, w *worker) {
	t.Helper()
	took := w.stop()
	t.Log("with a server down, a worker stopped in", took)
	if took > 30*time.Second {
		t.Error("Kubernetes would have killed it by then")
	}
}
