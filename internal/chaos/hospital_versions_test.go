//go:build chaos

package chaos

import (
	"hash/crc32"
	"time"

	"github.com/credence-health/credence/schemas"
)

// A thing is a record, an access or an audit command, through all its versions.
type thing struct{ latest schemas.Event }

// order says how the next version of something shows that it is the later one.
// Half of all things say when each version was made, and land on any partition.
// The rest have a key, so that one partition has their order of first publication.
func (h *hospital) order(identity string) (key string, made time.Time) {
	if h.allDated || crc32.ChecksumIEEE([]byte(identity))%2 == 0 {
		return "", today.Add(time.Duration(h.count)*time.Millisecond - 12*time.Hour)
	}
	return mark + "-" + identity, time.Time{}
}

// add returns the first version of a thing, and remembers it.
func (h *hospital) add(event schemas.Event) message {
	t := &thing{}
	h.things = remember(h.things, t)
	if event.Type() == schemas.TypeAuditCommand {
		h.commands = append(h.commands, t)
	}
	return h.version(t, event)
}

func (h *hospital) version(t *thing, event schemas.Event) message {
	t.latest = event
	m := message{event: event}
	switch e := event.(type) {
	case *schemas.Record:
		m.key, e.Recorded = h.order(e.Patient)
	case *schemas.Access:
		m.key, e.Recorded = h.order(e.Patient)
	case *schemas.AuditCommand:
		m.key, e.Recorded = h.order(e.Patient)
	}
	return m
}

// revise returns a correction or a withdrawal. A correction may bring back what was withdrawn.
func (h *hospital) revise(t *thing) message {
	withdrawn := h.dice.IntN(3) == 0
	switch e := t.latest.(type) {
	case *schemas.Record:
		record := *e
		record.Practitioner, record.Withdrawn = h.doctor(), withdrawn
		return h.version(t, &record)
	case *schemas.Access:
		access := *e
		access.DoctorName, access.Withdrawn = h.text(e.Patient), withdrawn
		return h.version(t, &access)
	}
	command := *t.latest.(*schemas.AuditCommand)
	command.Time, command.Indicators, command.Withdrawn = h.time(), h.audited(), withdrawn
	return h.version(t, &command)
}
