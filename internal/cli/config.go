package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kong"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A config is a file of settings. Keys are matched as variables are, so
// "tls.ca", "tls_ca" and "ca" under "[tls]" are one key.
type config struct {
	path   string
	flags  map[string]*kong.Flag // of every command, by variable
	values map[string]any        // by variable: text, a list or a table, as kong takes them
}

func readConfig(path string, model *kong.Application) (config, error) {
	c := config{path: path, flags: map[string]*kong.Flag{}, values: map[string]any{}}
	if path == "" {
		return c, nil
	}
	for _, command := range model.Leaves(false) {
		for _, flag := range slices.Concat(command.AllFlags(false)...) {
			if !flag.Tag.Has("once") && flag.Name != "config" {
				c.flags[variable(flag.Name)] = flag
			}
		}
	}
	text, err := os.ReadFile(path)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	}
	if err != nil {
		return c, fmt.Errorf("--config: %w", err)
	}
	var table map[string]any
	if err := toml.Unmarshal(text, &table); err != nil {
		// The parser's message can quote a password that lacks its quotes.
		where := path
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := bad.Position()
			where = fmt.Sprintf("%s:%d:%d", path, line, column)
		}
		return c, fmt.Errorf(`%s: not valid TOML: write each key once, as key = "text" with straight quotes, 'text' if it holds a backslash, or key = 0.5`, where)
	}
	return c, c.take("", table)
}

func (c config) take(prefix string, table map[string]any) (err error) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		err = errors.Join(err, c.set(prefix+key, table[key]))
	}
	return err
}

func (c config) set(key string, value any) error {
	name := variable(key)
	if name == variable("redis.url") { // TOML forbids both a key and a table called redis
		name = variable("redis")
	}
	flag := c.flags[name]
	table, isTable := value.(map[string]any)
	_, isList := value.([]any)
	switch {
	case isTable && (flag == nil || !flag.IsMap()):
		return c.take(key+".", table)
	case flag == nil:
		return fmt.Errorf("%s: unknown key %q: the keys are the flags of credence COMMAND --help-all", c.path, key)
	case c.values[name] != nil:
		return fmt.Errorf("%s: %s is set twice", c.path, flag.Name)
	case isList && !flag.IsSlice():
		return fmt.Errorf("%s: %s takes one value, not a list", c.path, key)
	case isList:
		c.values[name] = value
	case isTable:
		for word, meaning := range table {
			if _, nested := meaning.(map[string]any); nested {
				return fmt.Errorf("%s: put quotes around the key in [%s] that starts with %q, since it holds a dot", c.path, key, word)
			}
			table[word] = spell(meaning)
		}
		c.values[name] = table
	default:
		c.values[name] = spell(value)
	}
	return nil
}

// spell writes a TOML value as it would be typed after a flag.
func spell(value any) string {
	if t, ok := value.(time.Time); ok {
		return t.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}
