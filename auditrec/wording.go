package auditrec

import (
	"cmp"
	"iter"
	"strings"
)

// Displays yields the name and display text of each field in a patient's own
// records. Results show the text beside an indicator of that name, and audits
// match it. It may be nil.
type Displays = iter.Seq2[string, string]

// A wording has the texts for one patient's results. Of several that say the
// same, the first in byte order is shown.
//
// Free text may say anything of the patient whom it was written about: "HIV test,
// Alice Smith". So each result is put into words from its own patient's data alone.
type wording struct {
	spellings map[string]string // by folded name
	displays  map[string]string // likewise
}

func newWording() wording { return wording{map[string]string{}, map[string]string{}} }

func keepLeast(texts map[string]string, key, text string) {
	if text == "" {
		return
	}
	if old := texts[key]; least(old, text) != old {
		texts[key] = text
	}
}

func (w wording) addEntry(e *Entry) {
	for _, j := range e.Indicators {
		keepLeast(w.spellings, j.Name, j.Spelling)
	}
}

// addDisplays returns the names of the fields whose display text is one of some folded names.
func (w wording) addDisplays(displays Displays, asked map[string]bool) (matches []string) {
	if displays == nil {
		return nil
	}
	for name, display := range displays {
		name = fold(name)
		keepLeast(w.displays, name, strings.TrimSpace(display))
		if len(asked) > 0 && asked[fold(display)] {
			matches = append(matches, name)
		}
	}
	return matches
}

// show returns the names of indicators and their display texts. The texts that
// came with the access itself go before those of the patient's records.
func (w wording) show(indicators []*Indicator) (names []string, displays map[string]string) {
	names = make([]string, len(indicators))
	for i, j := range indicators {
		names[i] = cmp.Or(w.spellings[j.Name], j.Name)
		if display := cmp.Or(j.display(), w.displays[j.Name]); display != "" {
			if displays == nil {
				displays = make(map[string]string)
			}
			displays[names[i]] = display
		}
	}
	return names, displays
}
