package accesslog

import (
	"fmt"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
)

// timelinePageBytes is less than a log's, since a working reader's newest page
// changes in nearly every fold.
const timelinePageBytes = 3 << 10

// A timelineCodec packs and unpacks timelines' pages, and reuses its memory. A page is
//
//	counts | patients | stop...
//
// A stop is the ticks since the one before, with a bit that says whether its patient
// is the next in the list. If not, the patient's number follows.
type timelineCodec struct {
	numbers    map[string]uint64
	patients   pack.TextList
	body, page pack.Writer
	texts      []string
}

func (*timelineCodec) Time(s *auditrec.Stop) int64 { return int64(s.Tick) }

func (*timelineCodec) Compare(a, b *auditrec.Stop) int { return a.Compare(*b) }

func (*timelineCodec) Describe(*pageRef, []auditrec.Stop) {}

func (c *timelineCodec) Pack(stops []auditrec.Stop) (page string, n int) {
	c.numbers, c.body = emptied(c.numbers), c.body[:0]
	c.patients.Reset()
	var last auditrec.Tick
	for ; n < len(stops) && !isFull(len(c.body)+c.patients.Bytes(), timelinePageBytes, n, len(stops)-n); n++ {
		s := stops[n]
		if number, known := c.numbers[s.Patient]; known {
			c.body.Uint(uint64(s.Tick-last) << 1)
			c.body.Uint(number)
		} else {
			c.body.Uint(uint64(s.Tick-last)<<1 | 1)
			c.numbers[s.Patient] = c.patients.Add(s.Patient)
		}
		last = s.Tick
	}
	w := c.page[:0]
	w.Len(n)
	w.Len(c.patients.Len())
	c.patients.Write(&w)
	w = append(w, c.body...)
	c.page = w
	return string(c.page), n
}

func (c *timelineCodec) Unpack(to []auditrec.Stop, page string) ([]auditrec.Stop, error) {
	if page == "" {
		return to, nil
	}
	r := pack.NewReader(page)
	n, patients := r.Len(), r.Len()
	c.texts = r.TextList(c.texts[:0], patients)
	to = slices.Grow(to, n)
	var tick auditrec.Tick
	for next := 0; n > 0; n-- {
		step, number := r.Uint(), next
		if step&1 == 1 {
			next++
		} else {
			number = int(r.Number(next))
		}
		if number >= patients {
			r.Fail()
			break
		}
		tick += auditrec.Tick(step >> 1)
		to = append(to, auditrec.Stop{Tick: tick, Patient: c.texts[number]})
	}
	if r.More() || r.Err() != nil {
		return nil, fmt.Errorf("read a page of a timeline: %w", pack.ErrCorrupt)
	}
	return to, nil
}

// mergeStops appends the union of two lists, each in order and without repeats.
func mergeStops(to, a, b []auditrec.Stop) []auditrec.Stop {
	for len(a) > 0 && len(b) > 0 {
		switch order := a[0].Compare(b[0]); {
		case order < 0:
			to, a = append(to, a[0]), a[1:]
		case order > 0:
			to, b = append(to, b[0]), b[1:]
		default:
			b = b[1:]
		}
	}
	return append(append(to, a...), b...)
}
