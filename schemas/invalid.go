package schemas

import (
	"fmt"
	"time"
)

// Input past these limits is refused.
const (
	MaxMessageBytes    = 16 << 20  // a line or a Kafka message
	MaxDocumentBytes   = 256 << 20 // a JSON document in a file
	MaxDepth           = 100       // nested objects and arrays
	MaxNameBytes       = 512       // an id or a name
	MaxItems           = 10_000    // fields, indicators or linked ids in an event
	MaxAuditIndicators = 200       // in an audit command, whose names are kept for good
	MaxRecommendations = 100       // a request's limit

	// MaxAhead is how long after it was published evidence or an access may be dated.
	MaxAhead = 24 * time.Hour
)

// Cause is the fixed code for why input was refused.
type Cause string

// The causes.
const (
	CauseMalformed   Cause = "malformed"     // not JSON, CSV or FHIR
	CauseUnknownType Cause = "unknown_type"  // no such type, or none given
	CauseMissing     Cause = "missing_field" // a required key is absent or empty
	CauseInvalid     Cause = "invalid_value" // a key holds what it may not
	CauseAmbiguous   Cause = "ambiguous"     // a setting must say how to read it
	CauseLimit       Cause = "over_limit"    // too large, deep, long or many
	CauseFuture      Cause = "future_time"   // dated past [MaxAhead]
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{CauseMalformed, CauseUnknownType, CauseMissing, CauseInvalid, CauseAmbiguous, CauseLimit, CauseFuture}
}

// InvalidError says why input was refused. Detail names keys, limits and
// remedies, and of the input at most the assigning authorities to choose from,
// so it is safe in a service's log.
type InvalidError struct {
	Cause  Cause
	Detail string
}

// Refusal words an [InvalidError]. It must be given keys and limits only, never a piece of the input.
func Refusal(cause Cause, format string, args ...any) *InvalidError {
	return &InvalidError{Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

func (e *InvalidError) Error() string { return e.Detail }
