package consumers

import "github.com/credence-health/credence/internal/rapidseed"

// TestMain belongs to the integration tests.
func init() { rapidseed.Set() }
