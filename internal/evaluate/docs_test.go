//go:build integration

package evaluate

import (
	"bytes"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

var withSnoopers = flag.Bool("snoopers", false, "also repeat the experiment on snoopers, which takes minutes")

// TestDocsAreCurrent holds the manual's tables and plots to a full run.
func TestDocsAreCurrent(t *testing.T) {
	const remedy = "run `credence evaluate --format table --plots docs/plots` and update docs/accuracy.md"
	var defaults Config
	if _, err := kong.Must(&defaults).Parse(nil); err != nil {
		t.Fatal(err)
	}
	if !*withSnoopers {
		defaults.Only = []string{"doctors", "study", "recommendations"}
	}
	r, err := Run(t.Context(), defaults, nil)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := r.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile("../../docs/accuracy.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(text.String()) {
		if strings.HasPrefix(line, "|") && !bytes.Contains(page, []byte(line)) {
			t.Errorf("the manual lacks %q: %s", line, remedy)
		}
	}
	for _, p := range r.Plots() {
		if saved, err := os.ReadFile("../../docs/plots/" + p.Name); err != nil || !bytes.Equal(saved, p.SVG) {
			t.Errorf("%s is stale or unreadable (%v): %s", p.Name, err, remedy)
		}
	}
}
