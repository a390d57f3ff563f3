package cli

import (
	"regexp"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A refusalPrinter names the first few refusals for each reason and counts the
// rest, so that a fault in every row does not bury the others.
type refusalPrinter struct {
	app   *app
	total int

	byReason map[reason]*repeats
	reasons  []reason // in the order met
}

// A reason is what equal refusals share. They may differ in a position or a count,
// as "invalid JSON at byte 25" does from "invalid JSON at byte 31".
type reason struct {
	cause   schemas.Cause
	wording string // the detail without its numbers
}

// quotedOrNumber also matches quoted names, so that the numbers in them are kept.
var quotedOrNumber = regexp.MustCompile(`("[^"]*")|\d+`)

func reasonFor(item producers.Item) reason {
	return reason{item.Err.Cause, quotedOrNumber.ReplaceAllString(item.Err.Detail, "$1")}
}

type repeats struct {
	count int
	last  producers.Item
}

// maxReasons bounds the printer's memory. Refusals for further reasons are all named.
const maxReasons = 1000

func (p *refusalPrinter) print(item producers.Item) {
	p.total++
	why := reasonFor(item)
	if p.byReason == nil {
		p.byReason = map[reason]*repeats{}
	}
	r := p.byReason[why]
	if r == nil {
		r = new(repeats)
		if len(p.reasons) < maxReasons {
			p.byReason[why], p.reasons = r, append(p.reasons, why)
		}
	}
	if r.count, r.last = r.count+1, item; r.count <= aFew {
		p.app.refuse(item)
	}
}

// close says how many refusals were not named.
func (p *refusalPrinter) close() {
	unnamed := false
	for _, why := range p.reasons {
		switch r := p.byReason[why]; {
		case r.count == aFew+1: // naming it takes no more room
			p.app.refuse(r.last)
		case r.count > aFew:
			unnamed = true
			p.app.notef("%s more refused (%s), the last at %s: %s", number(r.count-aFew), why.cause, r.last.Origin, r.last.Err.Detail)
		}
	}
	if unnamed {
		p.app.notef("credence check --format json lists every refusal")
	}
}
