// Package control lets a command reach the pipeline of a folder that a server holds.
//
// The server listens on a port of loopback, and leaves its address and a secret in
// the folder. So whoever may open the folder may call it, and nobody else.
package control

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/admin"
)

const fileName = "control.json"

// A Client calls the server that holds a folder.
type Client struct {
	Address string `json:"address"`
	Secret  string `json:"secret"`
}

// Serve answers the clients of a folder until ctx ends.
func Serve(ctx context.Context, dir string, pipeline *consumers.Embedded) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	path, client := filepath.Join(dir, fileName), Client{listener.Addr().String(), rand.Text()}
	text, _ := json.Marshal(client) // two strings of ASCII
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	defer os.Remove(path)

	server := &http.Server{Handler: handler(ctx, client.Secret, pipeline), ReadHeaderTimeout: 10 * time.Second}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(listener) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done(): // the caller closes the pipeline next, so calls must have ended
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

func handler(ctx context.Context, secret string, pipeline *consumers.Embedded) http.Handler {
	mux := http.NewServeMux()
	handleBackups(ctx, mux, pipeline)
	handleCases(mux, pipeline)
	handleExplain(mux, pipeline)
	handleSite(mux, admin.Local(pipeline))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+secret)) != 1 {
			http.Error(w, "that is not the secret in the folder's "+fileName, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func fail(w http.ResponseWriter, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

// Dial returns the client of a folder. It fails with [os.ErrNotExist] if no server has left its address.
func Dial(dir string) (*Client, error) {
	text, err := os.ReadFile(filepath.Join(dir, fileName))
	if err != nil {
		return nil, err
	}
	client := new(Client)
	return client, json.Unmarshal(text, client)
}

func (c *Client) call(ctx context.Context, path string, body []byte) ([]byte, error) {
	response, err := c.send(ctx, path, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// send returns a response only if it tells of success. The caller closes its body.
func (c *Client) send(ctx context.Context, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.Address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+c.Secret)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("call the server that holds the folder: %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return nil, errors.Join(errors.New(strings.TrimSpace(string(answer))), err)
}
