//go:build browser

package dashboard_test

import (
	"context"
	"flag"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/simulate"
	"github.com/credence-health/credence/internal/web/dashboard"
	"github.com/credence-health/credence/schemas"
)

var screenshots = flag.String("screenshots", "", "write a picture of each page to this `folder`")

type tour struct {
	Doubtful     string `json:"doubtful"`
	Practitioner string `json:"practitioner"`
	Snooped      string `json:"snooped"`
}

// simulatedSite is the demo: a simulated hospital, where more keeps happening.
func simulatedSite(t *testing.T) (*site, tour) {
	config := simulate.DefaultConfig()
	config.End = time.Now()
	hospital, err := simulate.New(config)
	check(t, err)
	pipeline := newPipeline(t)
	check(t, pipeline.Ingest(t.Context(), hospital.Events()))
	view, err := pipeline.View(t.Context())
	check(t, err)
	s := newSite(t, pipeline, dashboard.Demo(t.Context(), view, hospital))

	background(t, func(ctx context.Context) error {
		for event := range hospital.Live(time.Now) {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(150 * time.Millisecond):
			}
			if err := pipeline.Ingest(context.WithoutCancel(ctx), slices.Values([]schemas.Event{event})); err != nil {
				return err
			}
		}
		return nil
	})

	var stops tour
	_, answer := s.call("", http.MethodGet, "/tour.json", "")
	check(t, json.Unmarshal(answer, &stops))
	return s, stops
}

func TestEachStopOfTheTourIsOneClickAway(t *testing.T) {
	s, _ := simulatedSite(t)
	b := signedIn(s)
	b.see(".account", "Simulated")
	for _, stop := range []struct{ link, selector, text string }{
		{"A doubtful record", ".entry.unreliable", "Confirm this entry"},
		{"The doctor who wrote it", ".standing", "Unreliable"},
		{"An unusual read", "main", "Unusual reads"},
	} {
		b.click(".tour a", stop.link)
		b.see(stop.selector, stop.text)
		b.click(".bar a", "Overview")
	}
}

func TestEveryPageWhenEmpty(t *testing.T) {
	s := emptySite(t)
	b := openTab(s, s.URL()+"/")
	b.look("empty-sign-in", "Sign in")
	b.open(s.link())
	b.look("empty-overview", "Nothing has been taken in yet.", "Waiting for results", "Nobody is unreliable", "Nothing has been refused.")
	b.lacks("body", "Simulated")
	for _, p := range []struct{ name, address, text string }{
		{"reads", s.address("reads"), "No look-ups yet"},
		{"cases", s.address("cases"), "No open cases"},
		{"reader", s.address("reader", "id", "dr-new"), "No reads found"},
		{"agents", s.address("agents"), "Nobody here"},
		{"agent", s.address("agent", "kind", "practitioner", "id", "dr-new"), "Nothing is on file"},
		{"choose", s.address("record"), "Which patient?"},
		{"record", s.address("record", "patient", "ann"), "No records for this id"},
		{"privacy", s.address("privacy", "patient", "ann"), "No patient has this id"},
	} {
		b.open(p.address)
		b.look("empty-"+p.name, p.text)
	}
}

func TestEveryPageWhenFull(t *testing.T) {
	s, stops := simulatedSite(t)
	s.call(s.ingest, http.MethodPost, "/v1/events", `{"type":"rating","id":"r1"}`+"\n"+`{"type":"visit"}`)
	b := signedIn(s)
	b.await(`document.querySelectorAll(".feed li").length > 5 && document.querySelector(".sparkline")`)
	b.look("full-overview", "Unknown type")

	b.click(".tour a", "The worklist")
	// Only the live events have ties, so no case from the history has this reason.
	b.filter("reason", "family")
	b.await(`document.querySelector("tbody") ?? (document.querySelector("[aria-busy]") ? null : ` + matching("button", "Refresh") + `.click())`)
	b.click("a", "Clear")
	b.look("full-cases", "Next page")
	b.click("tbody a", "A family member")
	b.look("full-case", "physician", "The reader’s day")
	b.click("a", "All that they opened")
	b.look("full-reader", "Unusual")

	for _, p := range []struct{ name, address, text string }{
		{"agents", s.address("agents"), "Next page"},
		{"agent", s.address("agent", "kind", "practitioner", "id", stops.Practitioner), "Step by step"},
		{"record", s.address("record", "patient", stops.Doubtful), "before use"},
		{"privacy", s.address("privacy", "patient", stops.Snooped), "Unusual reads"},
		{"reads", s.address("reads"), "Ran an audit"},
	} {
		b.open(p.address)
		b.look("full-"+p.name, p.text)
	}

	b.click("button", "Sign out")
	b.see("h1", "Sign in")
	b.fill(s.token(auth.Grant{Name: "Pat Doe", Role: auth.Patient, Patient: stops.Snooped}))
	b.look("full-patient", "All reads")
}

const fitsWidth = `document.documentElement.scrollWidth <= document.documentElement.clientWidth`

// flaws is JavaScript that lists what would shut some reader out of a page.
const flaws = `(() => {
	const all = (selector) => [...document.querySelectorAll(selector)];
	const pixel = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
	const luminance = (colours) => {
		for (const colour of colours) { pixel.fillStyle = colour; pixel.fillRect(0, 0, 1, 1); }
		const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((c) => c / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
		return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
	};
	const grounds = (e) => e ? [...grounds(e.parentElement), getComputedStyle(e).backgroundColor] : [];
	const contrast = (e) => {
		const ink = getComputedStyle(e)[e instanceof SVGElement ? "fill" : "color"];
		const ratio = luminance([...grounds(e), ink]) / luminance(grounds(e));
		return Math.max(ratio, 1 / ratio);
	};
	const written = (e) => e.checkVisibility() && [...e.childNodes].some((n) => n instanceof Text && n.data.trim());
	return Object.entries({
		"has a contrast under WCAG's 4.5": all("body *").filter((e) => written(e) && contrast(e) < 4.5),
		"has no text equivalent": all(":not(svg, svg *) > svg:not([aria-label], [aria-hidden])"),
		"has no name": all("a, button, summary, input, select, textarea").filter((e) => !(e.ariaLabel ?? (e.labels?.[0] ?? e).textContent)),
		"shows a value that went wrong": all("main").filter((e) => /NaN|undefined|\bnull\b|\[object/.test(e.textContent)),
	}).flatMap(([flaw, elements]) => elements.map((e) => e.outerHTML.slice(0, 120) + " " + flaw));
})()`

// look waits for the texts, and checks the page wide, dark and at the widths of phones.
func (b *tab) look(name string, texts ...string) {
	b.t.Helper()
	b.see("main", texts...)
	b.await(`!document.querySelector("[aria-busy]")`)
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"dark", "dark", 1280}, {"phone", "light", 390}, {"narrow", "dark", 320}, {"wide", "light", 1280}} {
		run(b, chromedp.EmulateViewport(screen.width, 800))
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		})
		check(b.t, err)
		found := eval[[]string](b, flaws)
		if !eval[bool](b, fitsWidth) {
			found = append(found, "the page scrolls sideways")
		}
		for _, flaw := range found {
			b.t.Errorf("%s, %s: %s", name, screen.name, flaw)
		}
		b.picture(name + "-" + screen.name)
	}
}

// picture writes a screenshot, if those were asked for.
func (b *tab) picture(name string) {
	b.t.Helper()
	if *screenshots != "" {
		check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), run(b, chromedp.FullScreenshot(100)), 0o600))
	}
}
