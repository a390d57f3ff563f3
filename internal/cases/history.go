package cases

import (
	"context"
	"slices"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/readrules"
)

// A history is all that bears on the reads of one patient over some days.
type history struct {
	ids  []string // the one that results use is first
	days span
	chartContext

	// openings has one for each reader, id and tick, at the tick's start. Visits go with them.
	openings []readrules.Opening
	visits   []visit
	notes    []readrules.Note
	names    map[string]string // of the readers, as the log gives them
}

// A visit is the rows of one opening.
type visit struct {
	id int // of the patient, by its place in the history's
	auditrec.Period
}

// addLog takes the accesses that came under one of the patient's ids. A withdrawn
// read counts like any other, or a producer could close a case.
func (h *history) addLog(id int, log auditrec.Log) {
	period, first := periodOf(h.days), len(h.openings)
	for e := range log {
		switch tick := e.Time.Tick().Start(); {
		case tick < period.First || tick > period.Last:
		case e.IsOpening():
			h.addOpening(id, first, e)
		case e.IsWrite():
			h.notes = append(h.notes, readrules.Note{Time: tick.Time(), Author: e.Doctor})
		}
	}
}

// addOpening looks for the entry's opening among those from first on.
func (h *history) addOpening(id, first int, e *auditrec.Entry) {
	if name := e.DoctorName; name != "" && (h.names[e.Doctor] == "" || name < h.names[e.Doctor]) {
		h.names[e.Doctor] = name
	}
	for i := len(h.openings) - 1; i >= first && h.visits[i].First.Tick() == e.Time.Tick(); i-- {
		if o := &h.openings[i]; o.Reader == e.Doctor {
			if h.visits[i].Last = e.Time; e.Purpose != o.Purpose && readrules.BreaksGlass(e.Purpose) {
				o.Purpose = e.Purpose
			}
			return
		}
	}
	h.openings = append(h.openings, readrules.Opening{Time: e.Time.Tick().Start().Time(), Reader: e.Doctor, Purpose: e.Purpose})
	h.visits = append(h.visits, visit{id, auditrec.Period{First: e.Time, Last: e.Time}})
}

// creditNotes puts each note and each encounter's staff under the id by which the log knows that person.
func (h *history) creditNotes(idsOf func(reader string) []string) {
	if len(h.notes)+len(h.encounters) == 0 {
		return
	}
	readersOf := map[string][]string{} // by another id of theirs
	for _, o := range h.openings {
		for _, id := range idsOf(o.Reader) {
			if id != o.Reader && !slices.Contains(readersOf[id], o.Reader) {
				readersOf[id] = append(readersOf[id], o.Reader)
			}
		}
	}
	for _, n := range h.notes {
		for _, reader := range readersOf[n.Author] {
			h.notes = append(h.notes, readrules.Note{Time: n.Time, Author: reader})
		}
	}
	for i := range h.encounters {
		e := &h.encounters[i]
		for _, id := range e.Staff {
			e.Staff = append(e.Staff, readersOf[id]...)
		}
	}
}

func (h *history) chart(d day) *readrules.Chart {
	return readrules.NewChart(d, readrules.PatientFacts{
		Openings: h.openings, Notes: h.notes, Encounters: h.encounters, Relationships: h.relationships, Watches: h.watches,
	})
}

// opened returns the first and last row of a reader's openings under one id, in the
// ticks that start between two times. It is zero if the log has none.
func (h *history) opened(reader, id string, from, to time.Time) (rows auditrec.Period) {
	for i, o := range h.openings {
		if o.Reader == reader && !o.Time.Before(from) && !o.Time.After(to) && h.ids[h.visits[i].id] == id {
			rows = rows.Join(h.visits[i].Period)
		}
	}
	return rows
}

func (h *history) bytes() int {
	return 512 + 96*len(h.openings) + 64*len(h.notes) + 128*len(h.encounters)
}

// readHistories loads the histories of some patients.
func (j *Judge) readHistories(ctx context.Context, patients []string, days span) ([]*history, error) {
	groups, err := j.from.PatientIDs(ctx, patients)
	if err != nil {
		return nil, err
	}
	contexts, err := readContexts(ctx, j.from, groups)
	if err != nil {
		return nil, err
	}
	ids := slices.Concat(groups...)
	notes, err := j.from.Notes(ctx, groups)
	if err != nil {
		return nil, err
	}
	histories, owners := make([]*history, len(patients)), make([]*history, 0, len(ids))
	for i, group := range groups {
		histories[i] = &history{ids: group, days: days, chartContext: contexts[i], notes: notes[i], names: map[string]string{}}
		owners = append(owners, slices.Repeat(histories[i:i+1], len(group))...)
	}
	period := periodOf(days)
	period.Last = (period.Last.Tick() + 1).Start() // the last tick runs into the next day
	err = j.from.Logs(ctx, ids, period, func(i int, log auditrec.Log) { owners[i].addLog(slices.Index(owners[i].ids, ids[i]), log) })
	for _, h := range histories {
		h.creditNotes(j.idsOf)
	}
	return histories, err
}
