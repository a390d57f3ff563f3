package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

const (
	// pulse is how often an idle stream checks its token, and shows proxies that it lives.
	pulse = 2 * time.Second
	// maxBatch is how many results share one check of the token and one write to the log of reads.
	maxBatch = 1024
	// A stream records a patient once, and again after this long or after this many others.
	recordAgainAfter = time.Hour
	maxRecorded      = 4096
)

// A stream sends results to one client as server-sent events.
type stream struct {
	*Server
	*call
	results <-chan schemas.Result

	recorded map[string]bool // patients
	since    time.Time

	digests    bool // whether the client asked for them
	lastDigest time.Time
}

func (s *Server) stream(ctx context.Context, c *call) (any, error) {
	types, err := choices(c, "type", visibleTypes(c.role)...)
	if err != nil {
		return nil, err
	}
	if len(types) == 0 {
		types = visibleTypes(c.role)
	}
	digests, err := c.flag("digest")
	if err != nil {
		return nil, err
	}
	if digests && (c.patient == "" || !slices.Contains(types, schemas.TypeReliability)) {
		return nil, badRequest(`"digest" needs "patient", and a stream with the type %s`, schemas.TypeReliability)
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	sub := &subscriber{caller: c.caller.ID, results: make(chan schemas.Result, maxBehind), end: end}
	sub.wants = func(r schemas.Result) bool {
		return slices.Contains(types, r.Type()) && (c.patient == "" || patientOf(r) == c.patient || patientOf(r) == "")
	}
	if err := s.hub.join(sub); err != nil {
		return nil, err
	}
	defer s.hub.leave(sub)
	s.metrics.streams.Inc()
	defer s.metrics.streams.Dec()

	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
	if c.r.Method == http.MethodHead {
		return nil, nil
	}
	st := &stream{Server: s, call: c, results: sub.results, recorded: map[string]bool{}, since: time.Now(), digests: digests}
	err = st.run(ctx)
	_ = st.send("end", s.explain(c, cmp.Or(context.Cause(ctx), err))) // the client may have gone
	return nil, nil
}

// run returns why the stream ended.
func (st *stream) run(ctx context.Context) error {
	err := st.send("ready", struct{}{})
	for err == nil {
		if http.NewResponseController(st.w).Flush() != nil {
			return errBehind
		}
		err = st.deliver(ctx, st.next(ctx))
	}
	return err
}

// next returns the results that are waiting, or none after a pulse.
func (st *stream) next(ctx context.Context) (batch []schemas.Result) {
	select {
	case r := <-st.results:
		batch = append(batch, r)
		for range min(len(st.results), maxBatch-1) {
			batch = append(batch, <-st.results)
		}
	case <-time.After(pulse):
	case <-ctx.Done():
	}
	return batch
}

// deliver checks the token after the results were made, so that none which
// follows a revocation is sent.
func (st *stream) deliver(ctx context.Context, batch []schemas.Result) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	digest, err := st.dueDigest(ctx)
	if err != nil {
		return err
	}
	if _, err := st.identify(ctx, st.secret); err != nil {
		return err
	}
	if len(batch) == 0 && digest == "" {
		return st.write([]byte(":\n\n"))
	}
	var patients []string
	for _, r := range batch {
		patients = append(patients, patientOf(r))
	}
	if digest != "" {
		patients = append(patients, st.patient)
	}
	if err := st.record(ctx, patients); err != nil {
		return err
	}
	for _, r := range batch {
		if err := st.send(string(r.Type()), present(st.role, r)); err != nil {
			return err
		}
	}
	if digest == "" {
		return nil
	}
	return st.send("digest", map[string]string{"digest": digest})
}

// dueDigest returns the digest of the patient's records once a pulse, and else "".
// Behind a backlog it fails, so that the client does not go on calling old data live.
func (st *stream) dueDigest(ctx context.Context) (string, error) {
	if !st.digests || time.Since(st.lastDigest) < pulse {
		return "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, st.settings.patience)
	defer cancel()
	st.allowWriting(st.call, int(st.settings.patience.Seconds())*minRate) // see write
	view, err := st.backend.View(ctx)
	if err != nil {
		return "", err
	}
	_, digest := digestRecords(view, st.patient)
	st.lastDigest = time.Now()
	return digest, nil
}

// record logs a read of those patients whom the stream has not shown lately.
func (st *stream) record(ctx context.Context, shown []string) error {
	if len(st.recorded) >= maxRecorded || time.Since(st.since) >= recordAgainAfter {
		clear(st.recorded)
		st.since = time.Now()
	}
	var patients []string
	for _, patient := range shown {
		if patient != "" && !st.recorded[patient] {
			st.recorded[patient] = true
			patients = append(patients, patient)
		}
	}
	return st.reads.Record(ctx, st.caller, st.role, auth.ReadStream, patients...)
}

// send writes one event. JSON escapes every line break, so no data can start another.
func (st *stream) send(event string, data any) error {
	text, err := encode(data)
	if err != nil {
		return err
	}
	return st.write(fmt.Appendf(nil, "event: %s\ndata: %s\n\n", event, text))
}

func (st *stream) write(text []byte) error {
	// Under HTTP/2 a deadline that passes resets the stream, even between writes.
	st.allowWriting(st.call, len(text)+int(pulse.Seconds())*minRate)
	if _, err := st.w.Write(text); err != nil {
		return errBehind
	}
	return nil
}
