package atna

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/schemas"
)

// A Decoder reads messages. The zero value is ready to use.
type Decoder struct {
	// Authorities must be those of the HL7 v2 feed, for a patient to have one id in both.
	hl7.Authorities
	// FHIR says how to read a time that has no zone.
	FHIR fhir.Decoder
	// OnOtherAuthority is as in an [hl7.Decoder].
	OnOtherAuthority func(choice string)
}

// ErrNoMessage is returned for text that holds no audit message, such as another program's line of syslog.
var ErrNoMessage = schemas.Refusal(schemas.CauseUnknownType, "the text holds no AuditMessage")

// Decode reads one message, which may follow a syslog header. It returns an AuditEvent,
// or nil for a message that is no access, such as a login. It does not retain data.
// The error is a [*schemas.InvalidError].
func (d Decoder) Decode(data []byte) (*fhir.Resource, error) {
	if len(data) > MaxMessageBytes {
		return nil, ErrTooLarge
	}
	switch n := Count(data); {
	case n == 0:
		return nil, ErrNoMessage
	case n > 1:
		return nil, errTwoInOne
	}
	_, start := NextTag(data)
	m, err := parse(data[start:])
	if err != nil {
		return nil, err
	}
	event, err := d.auditEvent(m)
	if err != nil {
		return nil, err
	}
	translated, err := json.Marshal(event)
	if err != nil {
		return nil, fmt.Errorf("write an audit message as FHIR: %w", err)
	}
	resources, _, err := d.FHIR.Decode(translated)
	if invalid, ok := errors.AsType[*schemas.InvalidError](err); ok {
		return nil, schemas.Refusal(invalid.Cause, "%s", atnaWords.Replace(invalid.Detail))
	}
	if len(resources) == 0 {
		return nil, err
	}
	return resources[0], nil
}

// atnaWords puts a refusal of the AuditEvent in the terms of what the sender wrote.
var atnaWords = strings.NewReplacer(
	"recorded, period or occurred[x]", "EventDateTime", `"recorded"`, "EventDateTime",
	"the AuditEvent", "the audit message", "AuditEvent", "the audit message", "read its file with --timezone", "set --timezone",
)
