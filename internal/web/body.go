package web

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

// readBody reads a whole body, so that nothing is taken from one that turns out
// too large or is cut short, and so that no slow client is waited for later.
func (s *Server) readBody(c *call, limit int64) ([]byte, error) {
	if c.r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	var body bytes.Buffer
	body.Grow(int(max(c.r.ContentLength, 0)) + bytes.MinRead)
	control := http.NewResponseController(c.w)
	_, err := body.ReadFrom(&pacedReader{
		in: http.MaxBytesReader(c.w, c.r.Body, limit), control: control, began: time.Now(), allowance: s.allowance,
	})
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, tooLarge(limit)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, problemf(http.StatusRequestTimeout, "the body came too slowly, and nothing of it was taken")
	case err != nil:
		return nil, badRequest("the body was cut short, and nothing of it was taken")
	}
	// A deadline that passed while the call is at work would cancel it.
	return body.Bytes(), control.SetReadDeadline(time.Time{})
}

func tooLarge(limit int64) error {
	return problemf(http.StatusRequestEntityTooLarge,
		"the body is over the limit of %g MiB, before or after decompression, and nothing of it was taken", float64(limit)/(1<<20))
}

// A pacedReader cuts off a client that stalls, or that trickles.
type pacedReader struct {
	in        io.Reader
	control   *http.ResponseController
	began     time.Time
	read      int
	allowance func(n int) time.Duration
}

func (p *pacedReader) Read(b []byte) (int, error) {
	wait := min(p.allowance(0), p.allowance(p.read)-time.Since(p.began))
	if err := p.control.SetReadDeadline(time.Now().Add(wait)); err != nil {
		return 0, err
	}
	n, err := p.in.Read(b)
	p.read += n
	return n, err
}

// inflate undoes gzip and holds the result to the limit. It goes by the content,
// as package producers does, which would otherwise decompress with no limit.
func inflate(body []byte, limit int64) ([]byte, error) {
	// A gzipped file may be gzipped again for transport.
	for layers := 0; bytes.HasPrefix(body, []byte("\x1f\x8b")); layers++ {
		if layers == 2 {
			return nil, badRequest("the body is gzipped more than twice")
		}
		in, err := gzip.NewReader(bytes.NewReader(body))
		if err == nil {
			body, err = io.ReadAll(io.LimitReader(in, limit+1))
		}
		if err != nil {
			return nil, badRequest("the gzip data is damaged or cut short, and nothing of it was taken")
		}
		if int64(len(body)) > limit {
			return nil, tooLarge(limit)
		}
	}
	if !fitsUnzipped(body, limit) {
		return nil, tooLarge(limit)
	}
	return body, nil
}

// fitsUnzipped holds a workbook to the limit. Package zip reads no more of a
// member than its stated size.
func fitsUnzipped(body []byte, limit int64) bool {
	archive, err := zip.NewReader(bytes.NewReader(body), int64(len(body)))
	if err != nil {
		return true // it is no workbook
	}
	room := uint64(limit)
	for _, member := range archive.File {
		if member.UncompressedSize64 > room {
			return false
		}
		room -= member.UncompressedSize64
	}
	return true
}
