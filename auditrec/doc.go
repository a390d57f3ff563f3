// Package auditrec answers a patient's audit commands and recommends further
// ones, after Han, Sun and Wang, "Audit Recommendation for Privacy Protection
// in Personal Health Record Systems". Equation numbers are that paper's.
//
// A [History] takes accesses and commands in any order. Each result is a
// function of the set that it holds: arrival order, repeats, earlier questions
// and a round trip through [History.Save] leave no trace. No result names a
// patient other than the one who asked, or has a text from another's data.
//
// The only lasting state is a log of packed accesses for each
// patient. The indexes behind recommendations are built from those logs by the
// first question that needs them, and brought up to date by later ones.
package auditrec
