package auditrec

import "slices"

// An index knows only the last of each kind of read. A window that ends before the
// log does needs the reads that those hide, and the caller has to fetch them.

// NeedsCounts reports whether the query's window ends before the day of the last
// read. If so, its Counts must be set to those of all reads up to the end of that
// window's last day.
func (x *Index) NeedsCounts(q *Query) bool {
	return len(q.profile) > 0 && q.window.to.Day() < x.lastDay
}

// NeedsProfiles returns the auditors who may be similar to the query's patient, but
// have been read after its window. Each must go to [Index.Compare]. The query must
// have its counts.
func (x *Index) NeedsProfiles(q *Query) (patients []string) {
	if len(q.profile) == 0 || q.window.to == EndOfTime {
		return nil
	}
	inWindow := func(c command) bool { return q.window.holds(c.time) }
	for n := range x.newSearch(q).candidates(q.params.Similarity).all {
		if a := &x.auditors[n]; a.readAfter(q.window.to) && slices.ContainsFunc(a.commands, inWindow) {
			patients = append(patients, x.patients.At(n))
		}
	}
	return patients
}

// Compare notes in a query how similar some patients are to its own, given their
// profiles up to [Query.Until].
func (x *Index) Compare(q *Query, patients []string, profiles []Profile) {
	rows := make([]row, len(profiles))
	for i, profile := range profiles {
		rows[i] = x.rowOf(profile)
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
