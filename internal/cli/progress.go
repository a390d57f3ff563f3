package cli

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// progress draws one line on a terminal during long work, and nothing anywhere
// else. It is not safe for concurrent use.
type progress struct {
	out   io.Writer
	width int       // 0 if out is no terminal
	next  time.Time // of the next drawing
	drawn bool
}

func newProgress(out io.Writer) *progress {
	width, _ := terminalWidth(out)
	return &progress{out: out, width: width, next: time.Now().Add(500 * time.Millisecond)}
}

// show draws how much of total is done. With no total it gives the amount alone.
func (p *progress) show(label string, done, total int64, amount func(int64) string) {
	if p.width == 0 || time.Now().Before(p.next) {
		return
	}
	line := label + " " + amount(done)
	if total > 0 {
		const cells = 24
		share := min(float64(done)/float64(total), 1)
		bar := pad(strings.Repeat("=", int(share*cells)), cells)
		line = fmt.Sprintf("%s [%s] %3.0f%%  %s of %s", label, bar, 100*share, amount(done), amount(total))
	}
	fmt.Fprint(p.out, "\r", cut(line, p.width-1), "\x1b[K")
	p.next, p.drawn = time.Now().Add(100*time.Millisecond), true
}

// clear makes way for other text.
func (p *progress) clear() {
	if p.drawn {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.drawn = false
	}
}
