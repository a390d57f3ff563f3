package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/credence-health/credence/internal/auth"
)

func me(_ context.Context, c *call) (any, error) { return c.caller, nil }

// callerHeader names, percent-encoded, the caller whom a client takes itself to be.
const callerHeader = "Credence-Caller"

// checkExpectedCaller refuses a client whose token is not whose it thinks. The tabs
// of a browser share one token, and a tab can send a request before it hears that
// someone else has signed in. The log of reads would then blame that person.
func (c *call) checkExpectedCaller() error {
	for _, value := range c.r.Header.Values(callerHeader) {
		if id, err := url.PathUnescape(value); err != nil || id != c.caller.ID {
			return problemf(http.StatusConflict, "the token is not that of the caller whom the header %s names", callerHeader)
		}
	}
	return nil
}

type session struct {
	Token  string      `json:"token"`
	Caller auth.Caller `json:"caller"`
}

func (s *Server) signIn(ctx context.Context, c *call) (any, error) {
	caller, secret, err := s.tokens.SignIn(ctx, c.secret)
	return session{secret, caller}, err
}

func (s *Server) signOut(ctx context.Context, c *call) (any, error) {
	if err := s.tokens.SignOut(ctx, c.secret); err != nil {
		return nil, err
	}
	c.w.WriteHeader(http.StatusNoContent)
	return nil, nil
}

// Link makes a link that signs the operator in once, as an officer and an admin: a new site has nothing to show until a file is loaded.
func (s *Server) Link(ctx context.Context) (string, error) {
	_, secret, err := s.tokens.CreateLink(ctx, auth.Grant{Name: "operator", Role: auth.Officer, AlsoAdmin: true})
	if err != nil {
		return "", err
	}
	return s.options.Link(secret), nil
}

// linkFile is where in the data folder a link is left for an operator who has no terminal.
const linkFile = "sign-in-link"

// welcome offers the first link, however long the ledger takes to answer.
func (s *Server) welcome(ctx context.Context) {
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		err := s.offerLink(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		s.settings.Log.Warn("cannot use the ledger of tokens yet", "error", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// offerLink gives out a link unless some officer has had a token. A link is a
// secret, so it goes to a person or to a private file and never to the log.
func (s *Server) offerLink(ctx context.Context) error {
	tokens, err := s.tokens.List(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(tokens, func(t auth.Token) bool { return t.Role == auth.Officer && t.Kind != auth.KindLink }) {
		return nil
	}
	terminal, folder := s.settings.Terminal, s.backend.folder()
	if terminal == nil && folder == "" {
		s.settings.Log.Info("to sign in, get a link with `credence token link`")
		return nil
	}
	link, err := s.Link(ctx)
	if err != nil {
		return err
	}
	if terminal != nil {
		fmt.Fprintf(terminal, "\nSign in with this link. It works once, within %.0f minutes.\n\n  %s\n\n", auth.LinkLifetime.Minutes(), link)
		return nil
	}
	path := filepath.Join(folder, linkFile)
	if err := os.WriteFile(path, []byte(link+"\n"), 0o600); err != nil {
		return err
	}
	s.settings.Log.Info("to sign in, open the link in this file, or get another with `credence token link`", "file", path)
	return nil
}
