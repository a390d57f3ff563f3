// Package assessment says how far to trust a provider, a practitioner and the
// fields that they wrote.
//
// Evidence is counted in a [Tally] for each agent. A [Community] sums the
// tallies into the paper's base rates and into trust in the two outside sources, and
// [Community.Assess] turns one tally into an [Assessment]. [Field] and [Record]
// combine assessments.
//
// All that is kept is integers, and all that is added can be removed exactly.
// So a score is a function of the live evidence and the current month, never
// of the order or the batches in which the evidence came. Deciding which
// version of a piece of evidence is live is left to the caller.
//
// Equation numbers are those of the paper cited in package reputation.
// Nothing here is safe for concurrent writes.
package assessment
