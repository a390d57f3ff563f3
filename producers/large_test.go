//go:build !race || integration

package producers_test

import (
	"testing"

	"github.com/credence-health/credence/schemas"
)

// This reads 256 MiB twice, which is too slow for the everyday run under the race detector.
func TestDocumentLimit(t *testing.T) {
	for _, start := range []string{`{"resourceType":"Bundle","entry":[`, `[{"resourceType":"Claim"},`} {
		in := between(start, repeated(" ", schemas.MaxDocumentBytes), observation("1")+"]}")
		readNamed(t, none, "in.json", in).wantEvents(t).wantRefusals(t, "1 over_limit…256 MiB")
	}
}
