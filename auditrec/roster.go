package auditrec

import (
	"fmt"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// A Roster has the commands and the profiles of some patients who audit, packed so that it
// can be stored, and so that an [Index] takes it without decoding the profiles. It is
//
//	count | indicators' folded names | count | patients | (has commands | commands? | profile)...
//
// Commands and profiles are each a [part].
type Roster string

// A part is one patient's commands or profile. Its data refer to indicators by their place
// in its own list. So merging rosters renumbers only those lists, and copies the data.
//
// The data of a command are
//
//	time | count | spelling...
//
// for the next so many indicators of the list. Those of a reading are
//
//	place, and whether time has passed | milliseconds before the reading ahead of it?
//
// and the list has a profile's indicators in the order of their first readings.
type part struct {
	indicators string // numbers among the roster's names, as varints
	data       string
}

var errCorruptRoster = fmt.Errorf("read a roster of auditors: %w", pack.ErrCorrupt)

// appendIndicators appends the part's list. The roster has so many names.
func (p part) appendIndicators(list []uint32, names int) ([]uint32, error) {
	r := pack.NewReader(p.indicators)
	for r.More() {
		list = append(list, r.Number(names))
	}
	if r.Err() != nil {
		return nil, errCorruptRoster
	}
	return list, nil
}

// A rosterEntry is what a roster says of one patient.
type rosterEntry struct {
	patient      string
	keptCommands bool // it has none of its own, and those of an earlier roster still hold
	commands     part
	profile      part
}

// A RosterWriter makes a roster. The zero value is empty.
type RosterWriter struct {
	numbers         map[string]uint32 // of the names
	names, patients pack.TextList
	entries         pack.Writer

	// The part that is being written.
	indicators, data pack.Writer
	places           sparse[uint32] // by number
	copied           []uint32
}

// Add writes a patient's commands, and their profile up to [EndOfTime]. Commands are a
// multiset: two that are alike count twice, whatever their ids.
func (w *RosterWriter) Add(patient string, commands []*schemas.AuditCommand, profile Profile) {
	w.begin(patient, false)
	for _, c := range commands {
		if len(c.Indicators) == 0 {
			continue
		}
		w.data.Uint(uint64(MomentOf(c.Time)))
		w.data.Len(len(c.Indicators))
		for _, written := range c.Indicators {
			j := NewIndicator(written)
			w.indicators.Uint(uint64(w.number(j.Name)))
			w.data.Text(j.Spelling)
		}
	}
	w.endPart()
	w.writeProfile(profile)
}

// AddProfile is Add for a patient whose commands are those of an earlier roster.
func (w *RosterWriter) AddProfile(patient string, profile Profile) {
	w.begin(patient, true)
	w.writeProfile(profile)
}

// Roster returns all that was added.
func (w *RosterWriter) Roster() Roster {
	var head pack.Writer
	for _, list := range [...]*pack.TextList{&w.names, &w.patients} {
		head.Uint(uint64(list.Len()))
		list.Write(&head)
	}
	return Roster(string(head) + string(w.entries))
}

func (w *RosterWriter) begin(patient string, keptCommands bool) {
	w.patients.Add(patient)
	w.entries.Bool(keptCommands)
}

func (w *RosterWriter) number(name string) uint32 {
	n, known := w.numbers[name]
	if !known {
		if w.numbers == nil {
			w.numbers = map[string]uint32{}
		}
		n = uint32(w.names.Add(name))
		w.numbers[name] = n
	}
	return n
}

func (w *RosterWriter) writeProfile(profile Profile) {
	w.places.reset()
	previous := EndOfTime
	for _, r := range profile {
		n := w.number(r.indicator)
		if !w.places.has(n) {
			place := uint32(len(w.places.keys))
			*w.places.at(n) = place
			w.indicators.Uint(uint64(n))
		}
		if head := uint64(*w.places.find(n)) << 1; r.time == previous {
			w.data.Uint(head)
		} else {
			w.data.Uint(head | 1)
			w.data.Uint(uint64(previous - r.time))
		}
		previous = r.time
	}
	w.endPart()
}

func (w *RosterWriter) endPart() {
	for _, text := range [...]*pack.Writer{&w.indicators, &w.data} {
		w.entries.Len(len(*text))
		w.entries, *text = append(w.entries, *text...), (*text)[:0]
	}
}

// read returns a roster's names and entries.
func (roster Roster) read() (names []string, entries []rosterEntry, err error) {
	r := pack.NewReader(string(roster))
	names = r.TextList(nil, r.Len())
	patients := r.TextList(nil, r.Len())
	entries = make([]rosterEntry, len(patients))
	for i, patient := range patients {
		e := &entries[i]
		if e.patient, e.keptCommands = patient, r.Bool(); !e.keptCommands {
			e.commands = part{r.Text(), r.Text()}
		}
		e.profile = part{r.Text(), r.Text()}
	}
	if r.More() || r.Err() != nil {
		return nil, nil, errCorruptRoster
	}
	return names, entries, nil
}

// A sourcePart is a part with the names of the roster that it is from.
type sourcePart struct {
	part
	names   []string
	numbers []uint32 // by name: its number in the merged roster plus one, or 0
}

// MergeRosters returns one roster that does to an index what some do in turn.
func MergeRosters(rosters []Roster) (Roster, error) {
	type latest struct {
		patient           string
		commands, profile sourcePart
		hasCommands       bool
	}
	var all []latest
	places := map[string]int{}
	for _, roster := range rosters {
		names, entries, err := roster.read()
		if err != nil {
			return "", err
		}
		numbers := make([]uint32, len(names))
		for _, e := range entries {
			place, known := places[e.patient]
			if !known {
				place, all = len(all), append(all, latest{patient: e.patient})
				places[e.patient] = place
			}
			l := &all[place]
			if l.profile = (sourcePart{e.profile, names, numbers}); !e.keptCommands {
				l.commands, l.hasCommands = sourcePart{e.commands, names, numbers}, true
			}
		}
	}

	var w RosterWriter
	for _, l := range all {
		if w.begin(l.patient, !l.hasCommands); l.hasCommands {
			if err := w.copyPart(l.commands); err != nil {
				return "", err
			}
		}
		if err := w.copyPart(l.profile); err != nil {
			return "", err
		}
	}
	return w.Roster(), nil
}

func (w *RosterWriter) copyPart(p sourcePart) (err error) {
	w.copied, err = p.appendIndicators(w.copied[:0], len(p.names))
	for _, n := range w.copied {
		if p.numbers[n] == 0 {
			p.numbers[n] = w.number(p.names[n]) + 1
		}
		w.indicators.Uint(uint64(p.numbers[n] - 1))
	}
	w.data = append(w.data, p.data...)
	w.endPart()
	return err
}
