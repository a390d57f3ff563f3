package connect

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
)

// A Secret is text that prints masked under every fmt verb, in slog and in
// JSON. Convert it to a string to read it.
//
// fmt calls no methods on what it reaches through an unexported field, so do
// not print a struct that holds settings in one.
type Secret string

// String returns a mask of fixed length, or nothing if the secret is unset.
func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return "[redacted]"
}

// Format masks the secret under the verbs that bypass String, such as %#v and %d.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, s.String()) }

// LogValue masks the secret in slog.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText masks the secret in JSON and other text encodings.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// ReadSecret returns the secret or, if path is set, that file's text without the
// line ending that editors and echo add. flag names the setting in errors.
func ReadSecret(s Secret, path, flag string) (string, error) {
	if path == "" {
		return string(s), nil
	}
	if s != "" {
		return "", fmt.Errorf("both --%[1]s and --%[1]s-file are set: keep one", flag)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read --%s-file: %w", flag, err)
	}
	text := strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n")
	if text == "" {
		return "", fmt.Errorf("--%s-file: %s is empty", flag, path)
	}
	return text, nil
}
