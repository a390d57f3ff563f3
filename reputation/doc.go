// Package reputation is the mathematics of trust: Beta and Dirichlet
// evidence, base rates, and the opinions and operators of subjective logic.
//
// Equation numbers are those of Alhaqbani, Jøsang and Fidge, "A Medical Data
// Reliability Assessment Model" (2009), doi:10.4067/S0718-18762009000200006.
//
// Everything here is a pure function of its arguments. Given finite counts
// that are not negative and probabilities in [0, 1], no result is NaN and no
// mass is negative.
package reputation

// W is the weight of the prior: an agent's base rate counts for as much as W
// observations.
const W = 2
