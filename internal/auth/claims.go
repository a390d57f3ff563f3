package auth

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/schemas"
)

// claims stay as text, so that a long number is not rounded to another patient's.
type claims map[string]jsontext.Value

// at finds a claim by its whole name, which may be a URL, or else by a path with dots.
func (c claims) at(path string) jsontext.Value {
	if value, ok := c[path]; ok {
		return value
	}
	name, rest, _ := strings.Cut(path, ".")
	var inner claims
	if json.Unmarshal(c[name], &inner) != nil {
		return nil
	}
	return inner.at(rest)
}

// id reads a string or an integer as an event's id would be read. Anything else gives "".
func (c claims) id(path string) (id string) {
	value := c.at(path)
	if json.Unmarshal(value, &id) != nil && strings.Trim(string(value), "0123456789") == "" {
		id = string(value)
	}
	if id = schemas.CleanID(id); !IsID(id) {
		return ""
	}
	return id
}

// names reads a list of strings, or one.
func (c claims) names(path string) (names []string) {
	if json.Unmarshal(c.at(path), &names) != nil {
		return []string{c.id(path)}
	}
	return names
}

// hasAny reports whether one of the claims is there, whatever it holds.
func (c claims) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return c[name] != nil })
}
