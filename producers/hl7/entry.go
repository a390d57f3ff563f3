package hl7

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// An entry is what one segment says was written into a chart.
type entry struct {
	id         string // the same in each version of the entry
	about      concept
	status     string
	time       time.Time
	authors    source
	provider   source
	restricted bool
	withdrawn  bool
}

// isRestricted reads a confidentiality code of table 0177 or 0272. Those that are about
// the person, such as VIP, say nothing of what a proxy may see.
func isRestricted(field value) bool {
	return slices.Contains([]string{"R", "V", "AID", "ETH", "HIV", "PSY", "UWM"}, field.code())
}

var slashes = strings.NewReplacer("%", "%25", "/", "%2F")

// entryID joins a kind and the parts that identify an entry, so that other parts give another id.
func entryID(kind string, parts ...string) string {
	for len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	var id strings.Builder
	id.WriteString(kind)
	for _, part := range parts {
		id.WriteByte('/')
		id.WriteString(slashes.Replace(part))
	}
	return schemas.CleanID(id.String())
}

type recordKey struct{ patient, id string }

// maxFields bounds what the lines of one entry can add up to.
const maxFields = 100

var (
	errAuthors = schemas.Refusal(schemas.CauseLimit, "the entry is over the limit of %d authors", maxAuthors)
	errFields  = schemas.Refusal(schemas.CauseLimit, "the lines of the entry are over the limit of %d different codes and authors", maxFields)
	errCharset = schemas.Refusal(schemas.CauseMalformed, "an id or a code's text is not UTF-8: name the character set in MSH-18, or set --encoding")
)

// add makes a record of an entry.
func (r *reading) add(e entry) error {
	if e.about.key() == "" && !e.withdrawn {
		r.skip(skippedUnnamed)
		return nil
	}
	if len(e.authors.ids) > maxAuthors {
		return errAuthors
	}
	if err := r.choosePatient(); err != nil {
		return err
	}
	record := e.record()
	record.Patient, record.Recorded = r.patient, r.sent
	if err := validate(record); err != nil {
		return err
	}
	key := recordKey{record.Patient, record.ID}
	if first := r.byID[key]; first != nil {
		r.skip(skippedContinued)
		return merge(first, record)
	}
	if r.byID == nil {
		r.byID = map[recordKey]*schemas.Record{}
	}
	r.byID[key], r.Records = record, append(r.Records, record)
	return nil
}

func validate(event schemas.Event) error {
	err := event.Validate()
	if invalid, ok := errors.AsType[*schemas.InvalidError](err); ok && invalid.Cause == schemas.CauseMalformed {
		return errCharset
	}
	return err
}

func (r *reading) choosePatient() error {
	if r.patient != "" {
		return nil
	}
	id, err := r.patientOf(r.pid)
	if err != nil {
		return err
	}
	if r.patient = id.String(); id.Authority != (Authority{}) && r.OnOtherAuthority != nil {
		r.OnOtherAuthority(id.Choice())
	}
	return nil
}

// record gives each author after the first a field of their own, so that the weakest decides the verdict.
func (e entry) record() *schemas.Record {
	if e.withdrawn {
		return &schemas.Record{ID: e.id, Withdrawn: true}
	}
	field := e.about.field()
	field.Status, field.Restricted = e.status, e.restricted
	record := &schemas.Record{ID: e.id, Time: e.time, Fields: []schemas.Field{field}}
	if len(e.provider.ids) > 0 {
		record.Provider, record.ProviderFrom = e.provider.ids[0], e.provider.from
	}
	if len(e.authors.ids) > 0 {
		record.Practitioner, record.PractitionerFrom = e.authors.ids[0], e.authors.from
		for _, field.Practitioner = range e.authors.ids[1:] {
			record.Fields = append(record.Fields, field)
		}
	}
	return record
}

// merge adds a further segment with the same id, such as the next line of a report.
// As a second version it would replace the first, and lose that line's author. An
// entry is withdrawn only if all its lines are.
func merge(first, next *schemas.Record) error {
	if first.Withdrawn {
		*first = *next
		return nil
	}
	for _, field := range next.Fields {
		if field.Practitioner == "" && next.Practitioner != first.Practitioner {
			field.Practitioner = next.Practitioner
		}
		if next.Provider != first.Provider {
			field.Provider = next.Provider
		}
		if !slices.Contains(first.Fields, field) {
			first.Fields = append(first.Fields, field)
		}
	}
	if len(first.Fields) > maxFields {
		return errFields
	}
	return nil
}

// inSegment says which segment err is about, counting from 1.
func inSegment(number int, name string, err error) error {
	if invalid, ok := errors.AsType[*schemas.InvalidError](err); ok {
		return schemas.Refusal(invalid.Cause, "segment %d (%s): %s", number, name, invalid.Detail)
	}
	return err
}
