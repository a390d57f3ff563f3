package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
)

// An export can fail when much of it has been sent, so how it ended is told in one of these trailers.
const (
	trailerHeader = "Credence-Export"
	trailerError  = "Credence-Error"
)

// handleBackups serves calls that may take long. They are given up when ctx ends, since the server waits for them.
func handleBackups(ctx context.Context, mux *http.ServeMux, pipeline *consumers.Embedded) {
	handle := func(pattern string, serve func(context.Context, http.ResponseWriter)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			call, cancel := context.WithCancelCause(r.Context())
			defer cancel(nil)
			defer context.AfterFunc(ctx, func() {
				cancel(errors.New("the server that holds the folder is stopping"))
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Second)) // for a client that does not read
			})()
			serve(call, w)
		})
	}
	handle("POST /export", func(ctx context.Context, w http.ResponseWriter) {
		w.Header().Set("Trailer", trailerHeader+", "+trailerError)
		header, err := pipeline.Export(ctx, w)
		if err != nil {
			w.Header().Set(trailerError, err.Error())
			return
		}
		text, _ := json.Marshal(header) // of ASCII
		w.Header().Set(trailerHeader, string(text))
	})
	handle("POST /trim", func(ctx context.Context, w http.ResponseWriter) {
		trimmed, err := pipeline.Trim(ctx)
		if err == nil {
			err = json.MarshalWrite(w, trimmed)
		}
		fail(w, err)
	})
}

// Export is [consumers.Embedded.Export].
func (c *Client) Export(ctx context.Context, to io.Writer) (header consumers.ExportHeader, err error) {
	response, err := c.send(ctx, "/export", nil)
	if err != nil {
		return header, err
	}
	defer response.Body.Close()
	if _, err := io.Copy(to, response.Body); err != nil {
		return header, fmt.Errorf("copy the export from the server that holds the folder: %w", err)
	}
	if failure := response.Trailer.Get(trailerError); failure != "" {
		return header, errors.New(failure)
	}
	return header, json.Unmarshal([]byte(response.Trailer.Get(trailerHeader)), &header)
}

// Trim is [consumers.Embedded.Trim].
func (c *Client) Trim(ctx context.Context) (trimmed consumers.Trimmed, err error) {
	answer, err := c.call(ctx, "/trim", nil)
	if err == nil {
		err = json.Unmarshal(answer, &trimmed)
	}
	return trimmed, err
}
