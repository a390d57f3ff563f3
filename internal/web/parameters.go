package web

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/schemas"
)

// id returns the {id} of the path. Browsers and proxies rewrite a segment such
// as "..", however it is encoded, so "-" stands for the id in the query.
func (c *call) id() (string, error) {
	id := c.r.PathValue("id")
	if !c.query.Has("id") {
		return parseID(id)
	}
	if id != "-" || len(c.query["id"]) > 1 {
		return "", badRequest(`give the id once: in the path, or in the query with "-" in the path`)
	}
	return parseID(c.query.Get("id"))
}

// parseID brings an id to the form in which that of an event is compared.
func parseID(s string) (string, error) {
	if s = schemas.CleanID(s); !auth.IsID(s) {
		return "", badRequest("an id is 1 to %d bytes of UTF-8", schemas.MaxNameBytes)
	}
	return s, nil
}

// choices returns the values of a parameter, each of which must be one of the words.
func choices[W ~string](c *call, name string, words ...W) (chosen []W, err error) {
	for _, value := range c.query[name] {
		word := W(strings.ToLower(value))
		if !slices.Contains(words, word) {
			return nil, badRequest("%q must be one of %v", name, words)
		}
		chosen = append(chosen, word)
	}
	return chosen, nil
}

// choice is [choices] for a parameter with at most one value.
func choice[W ~string](c *call, name string, words ...W) (W, error) {
	chosen, err := choices(c, name, words...)
	switch {
	case err != nil || len(chosen) == 0:
		return "", err
	case len(chosen) > 1:
		return "", badRequest("give %q once", name)
	}
	return chosen[0], nil
}

// flag reads a parameter that is "true" or "false", and false if it is absent.
func (c *call) flag(name string) (bool, error) {
	word, err := choice(c, name, "true", "false")
	return word == "true", err
}

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// A page is the part of a list that a call asks for.
type page struct {
	limit int
	after string // what was given to [cursor]
}

var errCursor = badRequest(`"after" must be the "next" of the page before`)

func (c *call) page() (page, error) {
	limit := defaultLimit
	if c.query.Has("limit") {
		var err error
		if limit, err = strconv.Atoi(c.query.Get("limit")); err != nil || limit < 1 || limit > maxLimit {
			return page{}, badRequest(`"limit" must be from 1 to %d`, maxLimit)
		}
	}
	after, err := base64.RawURLEncoding.DecodeString(c.query.Get("after"))
	if err != nil {
		return page{}, errCursor
	}
	return page{limit, string(after)}, nil
}

// position reads a cursor that holds a number. It is 0 on the first page.
func (p page) position() (int64, error) {
	if p.after == "" {
		return 0, nil
	}
	n, err := strconv.ParseInt(p.after, 10, 64)
	if err != nil || n <= 0 {
		return 0, errCursor
	}
	return n, nil
}

// cursor makes where a page ended safe to paste into a URL.
func cursor(last string) string { return base64.RawURLEncoding.EncodeToString([]byte(last)) }
