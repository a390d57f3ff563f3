package auditrec

import (
	"cmp"
	"slices"
	"strings"
)

// Free text may say anything of the patient whom it was written about: "HIV test,
// Alice Smith". So doctors and indicators are numbered across patients, but each
// result is put into words from its own patient's data alone.

// A text is the number of an indicator's spelling or of a doctor's name, and in
// its lowest bit which of the two.
type text uint32

const isName text = 1

func (h *History) knows(t text) bool {
	if t&isName != 0 {
		return int(t>>1) < h.doctors.names.Len()
	}
	return int(t>>1) < len(h.names.spellings)
}

func (c *chart) keep(t text) {
	if i, found := slices.BinarySearch(c.texts, t); !found {
		c.texts = slices.Insert(c.texts, i, t)
	}
}

// keepSpelling notes how a chart's access spells an indicator, and returns the
// indicator. The folded name is what a result falls back on, and needs no note.
func (h *History) keepSpelling(c *chart, name string) uint32 {
	n := h.names.spelling(name)
	if !h.names.spellings[n].plain {
		c.keep(text(n) << 1)
	}
	return h.names.spellings[n].indicator
}

// keepName notes what a chart's access calls a doctor. Self and unknown may be
// someone else each time, so they get no name.
func (h *History) keepName(c *chart, doctor uint32, name string) {
	if name != "" && doctor > unknown {
		c.keep(text(h.doctors.nameNumber(doctor, name))<<1 | isName)
	}
}

// A wording has the texts for one patient's results. Of several that say the
// same, the first in byte order is shown.
type wording struct {
	names       *vocabulary
	spellings   map[uint32]string   // by indicator
	displays    map[uint32][]string // by indicator
	doctorNames map[uint32]string
}

func (h *History) wordingOf(k uint32) *wording {
	w := &wording{&h.names, map[uint32]string{}, map[uint32][]string{}, map[uint32]string{}}
	for _, t := range h.charts[k].texts {
		if n := uint32(t >> 1); t&isName == 0 {
			w.spell(n)
		} else {
			doctor, name := h.doctors.name(n)
			w.doctorNames[doctor] = least(w.doctorNames[doctor], name)
		}
	}
	read := map[uint32]bool{}
	for _, note := range h.derived.charts[k].notes {
		if !read[note] {
			read[note] = true
			for _, name := range h.derived.spellings(note) {
				w.spell(h.names.spelling(name))
			}
		}
	}
	if h.Displays != nil {
		for name, display := range h.Displays(h.patients.At(k)) {
			if j, known := h.names.lookUp(name); known {
				w.displays[j] = append(w.displays[j], strings.TrimSpace(display))
			}
		}
	}
	return w
}

func (w *wording) spell(n uint32) {
	if s := w.names.spellings[n]; !s.plain {
		w.spellings[s.indicator] = least(w.spellings[s.indicator], strings.TrimSpace(w.names.written.At(n)))
	}
}

// borrow spells an indicator that only other patients' commands name, in a way
// that enough of them share for it to be no one patient's text.
func (w *wording) borrow(j uint32, enough int) {
	if w.spellings[j] != "" {
		return
	}
	for _, n := range w.names.spelledAs[j] {
		if int(w.names.spellings[n].auditors) >= enough {
			w.spell(n)
		}
	}
}

// show returns the names of indicators and their display texts. The texts that
// came with the access itself go before those of the patient's records.
func (w *wording) show(indicators []uint32, given map[uint32]string) (names []string, displays map[string]string) {
	names = make([]string, len(indicators))
	for i, j := range indicators {
		names[i] = cmp.Or(w.spellings[j], w.names.folded.At(j))
		var recorded string
		for _, display := range w.displays[j] {
			recorded = least(recorded, display)
		}
		if display := cmp.Or(given[j], recorded); display != "" {
			if displays == nil {
				displays = make(map[string]string)
			}
			displays[names[i]] = display
		}
	}
	return names, displays
}
