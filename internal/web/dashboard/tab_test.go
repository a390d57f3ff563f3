//go:build browser

package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// patience is how long a page may take to show something, on a busy machine.
const patience = 30 * time.Second

// A tab is Chromium in the hands of a user. Whatever else a test checks, it
// fails if a request leaves the site's origin or the console has a complaint.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu      sync.Mutex
	faults  []string
	excused []string
}

// openTab starts a browser with a fresh profile, and opens an address of the site.
func openTab(s *site, address string) *tab {
	path, err := exec.LookPath("chromium")
	if err != nil {
		s.t.Fatalf("these tests need Chromium: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.StartTimeout(patience),
		chromedp.Env("LANGUAGE=en_US", "TZ=Pacific/Honolulu"), // ten hours behind UTC all year
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),        // it will not start as root otherwise
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	ctx, cancel := chromedp.NewExecAllocator(context.WithoutCancel(s.t.Context()), options...)
	s.t.Cleanup(cancel)
	b := watch(ctx, s)
	b.open(address)
	return b
}

// watch opens a tab in the browser of ctx, and holds it to the site's origin and a quiet console.
func watch(ctx context.Context, s *site) *tab {
	ctx, cancel := chromedp.NewContext(ctx)
	b, origin := &tab{t: s.t, ctx: ctx}, s.URL()+"/"
	check(s.t, chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok && !strings.HasPrefix(sent.Request.URL, origin) && !strings.HasPrefix(sent.Request.URL, "data:") {
			b.fault("a request left the origin: " + sent.Request.URL)
		}
	}))
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for m, err := range messages {
			if err == nil && m.Type != chromedp.ConsoleDebug {
				b.fault(fmt.Sprintf("console %s: %s (%s)", m.Type, m.Text, m.URL))
			}
		}
	})
	s.t.Cleanup(func() {
		cancel()
		reading.Wait()
		for _, fault := range b.faults {
			if !slices.ContainsFunc(b.excused, func(excuse string) bool { return strings.Contains(fault, excuse) }) {
				s.t.Error(fault)
			}
		}
	})
	return b
}

func (b *tab) fault(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, text)
}

// excuse allows the complaints that a test brings about on purpose.
func (b *tab) excuse(parts ...string) { b.excused = append(b.excused, parts...) }

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	check(b.t, err)
	return value
}

func eval[T any](b *tab, expression string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// open types an address. Within the dashboard, only the fragment changes.
func (b *tab) open(address string) {
	b.t.Helper()
	document, _, _ := strings.Cut(address, "#")
	if strings.HasPrefix(run(b, chromedp.Location()), document) && strings.Contains(address, "#") {
		eval[string](b, "location.href = "+quote(address))
		b.settle()
		return
	}
	run(b, chromedp.Navigate(address))
}

// front brings the tab into view.
func (b *tab) front() {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, page.BringToFront, cdp.Empty{})
	check(b.t, err)
}

// settle lets the page answer a change of address, so that the next check does not see the last page.
func (b *tab) settle() {
	b.t.Helper()
	eval[bool](b, "new Promise((done) => requestAnimationFrame(() => setTimeout(done, 0, true)))")
}

// await waits until a JavaScript condition holds.
func (b *tab) await(condition string) {
	b.t.Helper()
	for start := time.Now(); !eval[bool](b, "Promise.resolve("+condition+").then(Boolean)"); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > patience {
			b.t.Fatalf("never true: %s\nThe page says:\n%s", condition, b.text("body"))
		}
	}
}

// matching is JavaScript for the first element that matches and shows the text.
func matching(selector, text string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].find((e) => e.innerText.includes(%s))", quote(selector), quote(text))
}

// see waits until each text shows in an element that matches.
func (b *tab) see(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(matching(selector, text))
	}
}

// lacks checks that no text shows in an element that matches.
func (b *tab) lacks(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		if eval[bool](b, "Boolean("+matching(selector, text)+")") {
			b.t.Errorf("%s shows %q:\n%s", selector, text, b.text(selector))
		}
	}
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, fmt.Sprintf(`[...document.querySelectorAll(%s)].map((e) => e.innerText).join("\n")`, quote(selector)))
}

// click presses the mouse on the first element that matches and shows the text.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	b.await(matching(selector, text) + "?.checkVisibility()")
	at := eval[[2]float64](b, `((e) => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+matching(selector, text)+")")
	run(b, chromedp.MouseClickXY(at[0], at[1]))
	b.settle()
}

func (b *tab) press(keys string) {
	b.t.Helper()
	run(b, chromedp.KeyEvent(keys))
}

// fill clicks the page's first text box, types and presses Enter.
func (b *tab) fill(text string) {
	b.t.Helper()
	b.click("input", "")
	eval[bool](b, "(document.activeElement.select(), true)")
	b.press(text + kb.Enter)
}

// focused returns the name of what has the focus.
func (b *tab) focused() string {
	b.t.Helper()
	return eval[string](b, `((e) => e === document.body ? "" : e.ariaLabel ?? e.innerText)(document.activeElement)`)
}

// tabTo presses Tab until the focus is on a control whose name starts with the
// text. Each stop on the way must show that it has the focus.
func (b *tab) tabTo(text string) {
	b.t.Helper()
	const ring = `((e) => e === document.body || e.type === "date" || getComputedStyle(e).outlineStyle === "solid")(document.activeElement)`
	for range 40 {
		b.press(kb.Tab)
		if !eval[bool](b, ring) {
			b.t.Errorf("the focus on %q does not show", b.focused())
		}
		if strings.HasPrefix(b.focused(), text) {
			return
		}
	}
	b.t.Fatalf("Tab never reaches %q", text)
}

// signedIn opens a browser on a fresh sign-in link, as an officer.
func signedIn(s *site) *tab {
	b := openTab(s, s.link())
	b.see("h1", "Overview")
	return b
}
