package auditrec

import "slices"

// An index knows only the last of each kind of read. A window that ends before the
// log does needs the reads that those hide, and the caller has to fetch them.

// NeedsFirstReads reports whether the query's window ends before the day of the last
// read. If so, its FirstReads must be set.
func (x *Index) NeedsFirstReads(q *Query) bool {
	return len(q.profile) > 0 && q.window.to.Day() < x.lastDay
}

// NeedsProfiles returns the auditors who may be similar to the query's patient, but
// have been read after its window. Each must go to [Index.Compare]. The query must
// have the counts that it needs.
func (x *Index) NeedsProfiles(q *Query) (patients []string) {
	if len(q.profile) == 0 || q.window.to == EndOfTime {
		return nil
	}
	inWindow := func(c command) bool { return q.window.holds(c.time) }
	for n := range x.newSearch(q).candidates(q.params.Similarity).all {
		if a := x.auditors.At(n); slices.ContainsFunc(a.commands, inWindow) && a.row.readAfter(q.window.to) {
			patients = append(patients, x.patients.At(n))
		}
	}
	return patients
}

// Compare notes in a query how similar some patients are to its own, given their
// profiles in [Query.Window].
func (x *Index) Compare(q *Query, patients []string, profiles []Profile) {
	rows := make([][]cell, len(profiles))
	for i, profile := range profiles {
		rows[i] = x.cellsOf(profile)
	}
	if q.cosines == nil {
		q.cosines = map[string]float64{}
	}
	s := x.newSearch(q)
	for i, r := range rows {
		if sim := s.cosine(r); sim > 0 && patients[i] != q.request.Patient {
			q.cosines[patients[i]] = sim
		}
	}
}

func (x *Index) cellsOf(profile Profile) []cell {
	cells, doctors := make([]cell, len(profile)), map[uint32]uint32{}
	for i, r := range profile {
		j := x.number(r.indicator)
		cells[i] = cell{r.time, j, 2*doctors[j] + 1}
		doctors[j]++
	}
	return cells
}
