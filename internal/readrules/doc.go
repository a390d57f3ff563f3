// Package readrules judges who had reason to open a chart, and groups the reads
// that nothing explains into cases for a privacy officer.
//
// It does no I/O and reads no clock. Its results depend on the set of facts that it
// is given, and not on their order or on repeats.
//
// # Judging a day
//
// The unit of work is one reader's [Day]:
//
//  1. [NewWorkday] takes the reader's timeline over [TimelineSpan].
//  2. [NewChart] digests the facts of each of [Workday.Patients], over [ChartSpan].
//  3. [NewHabit] sums up the timeline of each of [Chart.Readers], over [HabitSpan].
//  4. [Workday.Judge] returns a [Finding] for each patient.
//
// A chart and a habit serve all readers of their day. [Cases] then groups a reader's
// findings and applies the officers' reviews.
//
// # The rules
//
// The feeds speak first: a job that has ended, one's own chart or a relative's make a
// read unusual, and a note, an encounter or the reader's department explain it. The log
// then answers three questions, each against the reader's own work and never their title:
//
//   - Does the reader fit the patient's team? Two people are close if they open the same
//     charts at about the same time. One who reads everywhere is close to nobody.
//   - Was care going on? That is enough for a reader who keeps to no team.
//   - Is it routine? A day full of charts whose care has ended is a coder's. Glances
//     that come faster than the reader's habit has them make no routine.
//
// In a sparse log, where people open a few charts a day, closeness cannot be measured.
// It is then enough to have one other patient in common with the chart's users.
//
// # What a new fact makes due
//
// A fact dated on day f changes the findings of these readers' days, and of no others:
//
//   - An opening by R: R's days in Affected(TimelineSpan, f).
//   - An opening of P's chart, a note in it, or an encounter on that day: the days in
//     Affected(ChartSpan, f) on which anyone opened P's chart.
//   - An opening by R also changes R's habit on each day d in Affected(HabitSpan, f). That
//     reaches the readers on day d of each chart that R used in ChartSpan(d). Those days lie
//     after f, so only a late opening finds any that have been judged.
//   - A watch: the readers of P's chart on the days that it covers.
//   - A relationship: that reader's days on that chart. An undated note: all days of the chart.
//   - A staff row: all of that reader's days and, if Service changes, those that their habit reaches.
//
// An open encounter counts as lasting 45 days. A day's findings are provisional until
// its spans have passed, which takes four days.
package readrules
