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
	// A batch of results shares one check of the token and one write to the log of reads.
	// It is logged whole before any of it is sent, so its size grows with what the client
	// has taken: one that stalls is logged for at most firstBatch more than twice that.
	firstBatch = 16
	maxBatch   = 1024
)

// A stream sends results to one client as server-sent events.
type stream struct {
	*Server
	*call
	results  <-chan schemas.Result
	sent     int // how many of them
	shown    *shownPatients
	followed *followedPatient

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
	followed := &followedPatient{id: c.patient}
	if c.role == auth.Patient {
		followed.id = c.caller.Patient // the id that was asked for may be parted from theirs
	}
	followed.confirm(ctx, s, nil)
	sub.wants = func(r schemas.Result) bool { return slices.Contains(types, r.Type()) && followed.wants(r) }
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
	st := &stream{Server: s, call: c, results: sub.results, shown: sub.shown, followed: followed, digests: digests}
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
		for range min(len(st.results), firstBatch+st.sent-1, maxBatch-1) {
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
	batch = st.followed.confirm(ctx, st.Server, batch)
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
	if err := st.shown.record(ctx, st.reads, st.call, patients); err != nil {
		return err
	}
	for _, r := range batch {
		if err := st.send(string(r.Type()), present(st.role, r)); err != nil {
			return err
		}
		st.sent++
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
	_, digest, err := digestRecords(ctx, view, st.patient)
	st.lastDigest = time.Now()
	return digest, err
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
