package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/monitor"
	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// interfaces are the ways to use Credence. The first must show its revisions.
var interfaces = []struct {
	name string
	play func(*environment, context.Context, script) (played, error)
}{
	{"Go package", (*environment).playPackage},
	{"`run`", (*environment).playRun},
	{"`run --data`", (*environment).playData},
	{"HTTP, embedded", (*environment).playHTTP},
	{"`publish`, worker and Redis", (*environment).playKafka},
}

// played is what came of a script.
type played struct {
	cpu     []float64 // seconds, by step; NaN where the interface cannot do it
	results []byte    // JSON Lines
	// counts is set where results has only the records'. It counts the others.
	counts map[schemas.Type]int
}

// call runs a command of this checkout's build, and returns its CPU seconds.
func (env *environment) call(ctx context.Context, stdout io.Writer, args ...string) (float64, error) {
	f, err := env.current().call(ctx, nil, stdout, args...)
	return f.cpu, err
}

// playPackage reads, ingests and answers in this process and in memory. It
// differs from the commands in that its results are not encoded.
func (env *environment) playPackage(ctx context.Context, s script) (p played, err error) {
	pipeline, err := consumers.Open(ctx, "", consumers.Settings{Now: env.now})
	if err != nil {
		return p, err
	}
	defer pipeline.Close()
	reader, err := producers.NewReader(producers.Options{})
	if err != nil {
		return p, err
	}
	var results []schemas.Result
	keep := func(r schemas.Result) error { results = append(results, r); return nil }
	for _, step := range s.steps {
		runtime.GC()
		var unread error
		before := pid(os.Getpid()).clock()
		err := pipeline.Ingest(ctx, func(yield func(schemas.Event) bool) {
			for item, err := range reader.Paths(ctx, step.dir) {
				if unread = err; item.Err != nil {
					unread = item.Err
				}
				if unread != nil || !yield(item.Event) {
					return
				}
			}
		})
		err = errors.Join(err, unread, pipeline.Answer(ctx, keep, nil))
		p.cpu = append(p.cpu, pid(os.Getpid()).clock()-before)
		if err = errors.Join(err, p.record(results)); err != nil {
			return p, err
		}
		results = nil
	}
	return p, nil
}

func (p *played) record(results []schemas.Result) (err error) {
	for _, r := range results {
		if p.results, err = schemas.AppendResult(p.results, r); err != nil {
			return err
		}
		p.results = append(p.results, '\n')
	}
	return nil
}

// playRun has no state to build on. So a step costs a run with what it needs,
// less a run of that alone, and the answers are those of one run of everything.
func (env *environment) playRun(ctx context.Context, s script) (p played, err error) {
	run := []string{"run", "--now", stamp(env.now), "-"}
	costs := map[string]float64{}
	cost := func(names ...string) float64 {
		key, args := fmt.Sprint(names), slices.Clone(run)
		for _, name := range names {
			args = append(args, s.step(name).dir)
		}
		if _, known := costs[key]; !known && err == nil {
			costs[key], err = env.call(ctx, nil, args...)
		}
		return costs[key]
	}
	everything := slices.Clone(run)
	for _, step := range s.steps {
		cpu := math.NaN()
		if step.timed && !step.revises {
			cpu = cost(append(slices.Clone(step.needs), step.name)...) - cost(step.needs...)
		}
		p.cpu, everything = append(p.cpu, cpu), append(everything, step.dir)
	}
	if err != nil {
		return p, err
	}
	var out bytes.Buffer
	_, err = env.call(ctx, &out, everything...)
	p.results = out.Bytes()
	return p, err
}

// playData is one run for each step. Each pays for loading the agents and the FHIR resources.
func (env *environment) playData(ctx context.Context, s script) (p played, err error) {
	var out bytes.Buffer
	for _, step := range s.steps {
		cpu, err := env.call(ctx, &out, "run", "--now", stamp(env.now), "--data", env.scratch("data"), step.dir)
		if err != nil {
			return p, err
		}
		p.cpu = append(p.cpu, cpu)
	}
	p.results = out.Bytes()
	return p, nil
}

// playKafka leaves out the broker's CPU. The worker runs while the events are published.
func (env *environment) playKafka(ctx context.Context, s script) (p played, err error) {
	k, worker, err := env.serveNew(ctx, env.current())
	if err != nil {
		return p, err
	}
	for _, step := range s.steps {
		before := worker.clock() + env.redisPID.clock()
		cpu, err := env.call(ctx, nil, "publish", "--brokers", env.brokers, "--namespace", k.Namespace, step.dir)
		if err == nil {
			_, err = env.settle(ctx, k)
		}
		if err != nil {
			return p, err
		}
		p.cpu = append(p.cpu, cpu+worker.clock()+env.redisPID.clock()-before)
	}
	var out bytes.Buffer
	_, err = env.call(ctx, &out, "tail", "--brokers", env.brokers, "--namespace", k.Namespace, "reliability", "audit-results", "recommendations")
	p.results = out.Bytes()
	return p, err
}

// playHTTP times the server alone. Nobody listens to its results, so it encodes
// none: their counts come from its metrics, and the verdicts from its folder.
func (env *environment) playHTTP(ctx context.Context, s script) (p played, err error) {
	dir := env.scratch("data")
	server, clients, err := env.serveFolder(ctx, env.current(), dir, "ingest")
	if err != nil {
		return p, err
	}
	api := clients[0]
	pipeline := monitor.Folder(dir)
	defer pipeline.Close()
	for _, step := range s.steps {
		before := server.clock()
		if err := api.post(ctx, step.dir); err != nil {
			return p, err
		}
		if err := pipeline.Wait(ctx); err != nil {
			return p, err
		}
		p.cpu = append(p.cpu, server.clock()-before)
	}
	if p.counts, err = api.resultCounts(ctx); err != nil {
		return p, err
	}
	server.stop(syscall.SIGTERM)
	verdicts, err := env.verdictsIn(ctx, dir, s.patients)
	return p, errors.Join(err, p.record(verdicts))
}

// serveFolder starts an embedded server, and returns a client for each role.
func (env *environment) serveFolder(ctx context.Context, b build, dir string, roles ...string) (server *process, clients []client, err error) {
	ports, err := freePorts(1)
	if err != nil {
		return nil, nil, err
	}
	address := "127.0.0.1:" + ports[0]
	for _, role := range roles {
		var token strings.Builder
		if _, err := b.call(ctx, nil, &token, "token", "create", "--data", dir, "--role", role); err != nil {
			return nil, nil, err
		}
		clients = append(clients, client{address, strings.TrimSpace(token.String())})
	}
	if server, err = env.start(b.path, "serve", "--now", stamp(env.now), "--data", dir, "--listen", address); err != nil {
		return nil, nil, err
	}
	return server, clients, until(ctx, func() (bool, error) {
		_, err := clients[0].do(ctx, http.MethodGet, "/readyz", nil)
		return err == nil, nil
	})
}

func (env *environment) verdictsIn(ctx context.Context, dir string, patients []string) (verdicts []schemas.Result, err error) {
	pipeline, err := consumers.OpenCopy(ctx, dir, consumers.Settings{Now: env.now})
	if err != nil {
		return nil, err
	}
	defer pipeline.Close()
	view, err := pipeline.View(ctx)
	if err != nil {
		return nil, err
	}
	for _, patient := range patients {
		page, _, err := view.Records(ctx, patient, "", 1000)
		if err != nil {
			return nil, err
		}
		for _, r := range page {
			verdicts = append(verdicts, r)
		}
	}
	return verdicts, nil
}

// A client calls the HTTP API.
type client struct{ address, token string }

func (c client) do(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://"+c.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply)
	}
	return reply, err
}

// post sends a folder's files. JSON goes in bodies of about a mebibyte, as a feed
// would send it, and CSV whole, since the rows of a record must stay together.
func (c client) post(ctx context.Context, dir string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		rest, err := os.ReadFile(filepath.Join(dir, file.Name()))
		for err == nil && len(rest) > 0 {
			end := len(rest)
			if end > mebibyte && filepath.Ext(file.Name()) != asCSV.extension {
				end = mebibyte + bytes.IndexByte(rest[mebibyte:], '\n') + 1
			}
			_, err = c.do(ctx, http.MethodPost, "/v1/events", rest[:end])
			rest = rest[end:]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c client) resultCounts(ctx context.Context) (map[schemas.Type]int, error) {
	metrics, err := c.do(ctx, http.MethodGet, "/metrics", nil)
	counts := map[schemas.Type]int{}
	for line := range strings.Lines(string(metrics)) {
		var name schemas.Type
		var count float64
		if _, err := fmt.Sscanf(line, "credence_results_total{type=%q} %g", &name, &count); err == nil {
			counts[name] = int(count)
		}
	}
	return counts, err
}

// clock returns the process's CPU seconds, without its children's. A small step
// can take less than one of the ticks that /proc counts in.
func (p pid) clock() float64 {
	var t unix.Timespec
	_ = unix.ClockGettime(^int32(p)<<3|2, &t) // the id that clock_getcpuclockid(3) gives
	return float64(t.Nano()) / 1e9
}
