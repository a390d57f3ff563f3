// Package auditrec answers a patient's audit commands and recommends further
// ones, after Han, Sun and Wang, "Audit Recommendation for Privacy Protection
// in Personal Health Record Systems". Equation numbers are that paper's.
//
// A [History] holds accesses and commands in memory, and is all that most callers
// need. Each result is a function of the set that it holds: arrival order, repeats
// and earlier questions leave no trace. No result names a patient other than the
// one who asked, or has a text from another's data.
//
// The rest is what a History is made of, for callers who keep the patients' logs
// elsewhere and load only what a question needs:
//
//   - A [Log] is one patient's accesses.
//   - [Audit] lists a log. Whether a read is unusual takes other patients' logs, so a
//     pipeline judges that. [Restrictions] cut a log down to what a proxy may see.
//   - An [Index] has the commands and the [Profile] of each patient who audits, and
//     [ReadCounts] over all patients. It answers a [Query] with a recommendation.
//   - A [Roster] is commands and profiles in the form that is stored, and that an Index loads.
package auditrec
