package identity

import "github.com/credence-health/credence/internal/erasure"

// erasedClaimField has the time at which a patient was erased who had claimed the id.
const erasedClaimField = "erased"

// erasureOf returns the horizon of an id's statements. They stay while its log is kept, which is found through them.
func erasureOf(policy *erasure.Policy, id string) erasure.Horizon {
	return policy.Horizon(erasure.Accesses, id).OfErasure()
}
