package schemas

import (
	"errors"
	"math/bits"
	"strings"
	"time"
	"unicode"
)

// ErrResource is what a [Decoder] returns for a FHIR resource or Bundle, which
// it leaves to the package that reads those.
var ErrResource = errors.New("the object is a FHIR resource")

// A Decoder reads events from JSON. The zero value is ready to use and is what
// a Kafka consumer wants. It reuses its buffers, so it serves one goroutine.
//
// Whether an event is accepted depends on its bytes, its topic and the fields
// below, never on what came before it: every worker and every replay judge alike.
type Decoder struct {
	// OnUnknownKey, if set, is called once for each name that is ignored, for
	// the first 256 of them. The name is the sender's text, cut to 64 bytes.
	OnUnknownKey func(name string)

	// Location is the zone of dates, and of times that name none. If it is nil
	// they are UTC, and each such time is reported to OnZoneless, if that is set.
	Location   *time.Location
	OnZoneless func()
	// AllowZonelessAccess lets an access's time be taken as UTC like any other.
	// Leave it off where accesses are stored or published; see [ZonelessAccess].
	AllowZonelessAccess bool

	scanner scanner
	warned  map[string]bool

	// Of the event at hand:
	text     string // shared by all its strings
	used     keySet
	zoneless bool // some time was taken as UTC
	local    bool // "time" was read in Location
	check
}

// Decode reads and validates one event. Topic is the type that an event with
// no "type" has, or empty if there is none. The error is [ErrResource] or an
// [*InvalidError]. The event shares no memory with data or with the Decoder.
func (d *Decoder) Decode(data []byte, topic Type) (Event, error) {
	if err := d.scanner.scan(data); err != nil {
		return nil, err
	}
	d.text, d.used, d.zoneless, d.local, d.err = string(d.scanner.text), 0, false, false, nil
	typ, err := d.eventType(topic)
	if err != nil {
		return nil, err
	}
	if len(d.scanner.unknown.keys) > 1 && d.scanner.unknown.repeated() {
		return nil, refuse(CauseMalformed, "duplicate key (keys match in any letter case)")
	}
	event := d.build(typ)
	d.warnOfIgnored(typ) // also when refusing: a misspelt key is often the reason
	if d.ignoresDeletion() {
		return nil, errDeletion()
	}
	if d.err == nil {
		DropFillers(event)
		d.err = event.Validate()
	}
	switch {
	case d.err != nil:
		return nil, d.err
	case d.zoneless && typ == TypeAccess && !d.AllowZonelessAccess:
		return nil, ZonelessAccess()
	case d.zoneless && d.OnZoneless != nil:
		d.OnZoneless()
	}
	return event, nil
}

// LocalTime reports whether the "time" of the event last decoded named no zone,
// and was read in Location.
func (d *Decoder) LocalTime() bool { return d.local }

// eventType lets a type of ours outrank "resourceType", which an access log
// may well carry to say what was read.
func (d *Decoder) eventType(topic Type) (Type, error) {
	named := d.word(keyType)
	typ, err := topic, error(nil)
	if named != "" || d.err != nil {
		if typ, err = ParseType(named); err == nil {
			return typ, nil
		}
	}
	if d.scanner.event.values[keyResourceType].kind != 0 {
		return "", ErrResource
	}
	return typ, err
}

func (d *Decoder) build(typ Type) Event {
	switch typ {
	case TypeExperience:
		e := &Experience{Evidence: d.evidence()}
		e.Outcome = grade(d, keyOutcome, e.Withdrawn, ParseOutcome)
		return e
	case TypeRating:
		e := &Rating{Evidence: d.evidence(), Rater: d.id(keyRater)}
		e.Level = grade(d, keyLevel, e.Withdrawn, ParseLevel)
		return e
	case TypeReport:
		e := &Report{Evidence: d.evidence()}
		e.Severity = grade(d, keySeverity, e.Withdrawn, ParseSeverity)
		return e
	case TypeSanction:
		return d.sanction()
	case TypeConfirmation:
		return d.confirmation()
	case TypeStaff, TypeEncounter, TypeRelationship, TypeWatch:
		return d.context(typ)
	case TypeAlias:
		withdrawn := d.flag(keyWithdrawn)
		return &Alias{
			ID: d.id(keyID), Time: d.time(keyTime, DayEdge(withdrawn)), Recorded: d.recorded(), Withdrawn: withdrawn,
			Kind: parse(d, keyKind, ParseAliasKind), SameAs: d.ids(keySameAs),
		}
	case TypeRecord:
		return &Record{
			ID: d.id(keyID), Patient: d.id(keyPatient), Time: d.time(keyTime, StartOfDay),
			Provider: d.id(keyProvider), Practitioner: d.id(keyPractitioner), Fields: d.fields(),
			ProviderFrom: Attribution(d.word(keyProviderFrom)), PractitionerFrom: Attribution(d.word(keyPractitionerFrom)),
			Recorded: d.recorded(), Withdrawn: d.flag(keyWithdrawn),
		}
	case TypeAccess:
		return &Access{
			Time: d.time(keyTime, StartOfDay), Doctor: d.id(keyDoctor), DoctorName: d.id(keyDoctorName),
			Patient: d.id(keyPatient), PatientUnknown: d.flag(keyPatientUnknown), Indicators: d.ids(keyIndicators),
			Action: parse(d, keyAction, ParseAction), Denied: d.denied(), Purpose: d.purpose(), Restricted: d.restricted(d.take(keyRestricted)),
			Recorded: d.recorded(), Withdrawn: d.flag(keyWithdrawn),
		}
	case TypeAuditCommand:
		return &AuditCommand{
			ID: d.id(keyID), Time: d.time(keyTime, StartOfDay), Patient: d.id(keyPatient),
			From: d.time(keyFrom, StartOfDay), To: d.time(keyTo, EndOfDay),
			Indicators: d.ids(keyIndicators), History: d.flag(keyHistory),
			Recorded: d.recorded(), Withdrawn: d.flag(keyWithdrawn),
		}
	case TypeRecommendationRequest:
		d.take(keyRecorded) // any event may carry it, but requests have no versions
		return &RecommendationRequest{
			ID: d.id(keyID), Patient: d.id(keyPatient),
			From: d.time(keyFrom, StartOfDay), To: d.time(keyTo, EndOfDay), Limit: parse(d, keyLimit, ParseLimit),
		}
	}
	d.used = allKeys
	d.fail(refuse(CauseUnknownType, `"type" is required, or "resourceType" in a FHIR resource`))
	return nil
}

func (d *Decoder) evidence() Evidence {
	withdrawn := d.flag(keyWithdrawn)
	return Evidence{
		ID: d.id(keyID), Time: d.time(keyTime, DayEdge(withdrawn)), Recorded: d.recorded(), Withdrawn: withdrawn,
		Provider: d.id(keyProvider), Practitioner: d.id(keyPractitioner),
	}
}

func (d *Decoder) recorded() time.Time {
	if d.scanner.event.values[keyRecorded].kind == 0 {
		d.used.add(keyRecorded)
		return time.Time{}
	}
	return d.time(keyRecorded, DayEdge(d.flag(keyWithdrawn)))
}

// denied lets "denied" decide. Without it, any key can say that the attempt failed.
func (d *Decoder) denied() bool {
	if d.word(keyDenied) != "" {
		return d.flag(keyDenied)
	}
	says := func(k key) bool {
		v := d.scanner.event.values[k]
		return v.kind != 0 && SaysDenied(k.String(), d.text[v.start:v.end])
	}
	return d.scanner.denial || says(keyOutcome) || says(keyStatus)
}

// ignoresDeletion reports whether the event would count although a key that it
// does not use asks for its deletion.
func (d *Decoder) ignoresDeletion() bool {
	asked := d.scanner.deletion
	for unused := d.scanner.event.has &^ d.used; unused != 0 && !asked; unused &= unused - 1 {
		k := key(bits.TrailingZeros64(uint64(unused)))
		v := d.scanner.event.values[k]
		asked = !listKeys.has(k) && AsksForDeletion(k.String(), d.text[v.start:v.end])
	}
	return asked && (!d.used.has(keyWithdrawn) || !d.flag(keyWithdrawn))
}

// fields takes a bare string for a field with that name.
func (d *Decoder) fields() []Field {
	entries := d.list(keyFields)
	if d.err != nil || len(entries) == 0 {
		return nil
	}
	fields := make([]Field, len(entries))
	for i, entry := range entries {
		if entry.kind == '{' {
			values := &d.scanner.fields[entry.start].values
			id := func(k key) string { return d.idOf(k, values[k]) }
			fields[i] = Field{
				Name: id(keyName), Display: id(keyDisplay), Status: d.wordOf(keyStatus, values[keyStatus]),
				Provider: id(keyProvider), Practitioner: id(keyPractitioner), Restricted: d.restricted(values[keyRestricted]),
			}
		} else {
			fields[i].Name = d.idOf(keyName, entry)
		}
		if d.err != nil {
			d.err = inField(i, d.err)
			return nil
		}
	}
	return fields
}

func (d *Decoder) warnOfIgnored(typ Type) {
	if d.OnUnknownKey == nil {
		return
	}
	warn := func(written, lower []byte) {
		if typ != TypeAccess || denialSignOf(lower) == neverDenial {
			d.warn(written, lower)
		}
	}
	unknown := &d.scanner.unknown
	for _, k := range unknown.keys {
		warn(unknown.text[k.start:k.lower], unknown.text[k.lower:k.end])
	}
	for unused := d.scanner.event.has &^ d.used; unused != 0; unused &= unused - 1 {
		name := []byte(keyNames[bits.TrailingZeros64(uint64(unused))])
		warn(name, name)
	}
}

// The methods below take one value of the event at hand. One that is absent,
// null or blank gives the zero value, which is for Validate to judge.

func (d *Decoder) take(k key) value {
	d.used.add(k)
	return d.scanner.event.values[k]
}

func (d *Decoder) word(k key) string { return d.wordOf(k, d.take(k)) }

func (d *Decoder) wordOf(k key, v value) string {
	if v.kind == '{' || v.kind == '[' {
		d.fail(refuse(CauseInvalid, "%q must not hold an object or a list", k))
	}
	return trim(d.text[v.start:v.end])
}

// trim also removes the zero bytes with which a program in C, or a column of fixed
// width, pads a text. They would make another patient or indicator of it.
func trim(text string) string {
	if text = strings.TrimSpace(text); text != "" && text[len(text)-1] == 0 {
		return strings.TrimRightFunc(text, func(r rune) bool { return r == 0 || unicode.IsSpace(r) })
	}
	return text
}

func (d *Decoder) id(k key) string { return d.idOf(k, d.take(k)) }

// idOf takes an integer's digits as they stand, however many. It refuses 1e21
// and 12.0, which are what is left of an id after a trip through a float.
func (d *Decoder) idOf(k key, v value) string {
	id := d.wordOf(k, v)
	if v.kind == 't' || v.kind == 'f' || v.kind == '0' && strings.ContainsAny(id, ".eE") {
		d.fail(refuse(CauseInvalid, "%q must be a string or an integer", k))
	}
	return id
}

func (d *Decoder) list(k key) []value {
	v := d.take(k)
	return d.scanner.entries[v.start:v.end]
}

// ids leaves out blank entries.
func (d *Decoder) ids(k key) []string {
	entries := d.list(k)
	ids := make([]string, 0, len(entries))
	for _, entry := range entries {
		if id := d.idOf(k, entry); id != "" {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return ids
}

func (d *Decoder) flag(k key) bool {
	return parse(d, k, func(s string) (bool, error) { return ParseFlag(k.String(), s) })
}

func (d *Decoder) time(k key, edge DayEdge) time.Time {
	s := d.word(k)
	if s == "" {
		return time.Time{}
	}
	t, zoneless, err := ParseTime(k.String(), s, d.Location, edge)
	d.fail(err)
	d.zoneless = d.zoneless || zoneless && d.Location == nil
	d.local = d.local || zoneless && d.Location != nil && k == keyTime
	return t
}

func parse[T any](d *Decoder, k key, read func(string) (T, error)) (v T) {
	if s := d.word(k); s != "" {
		var err error
		v, err = read(s)
		d.fail(err)
	}
	return v
}

// grade reads an outcome, a level or a severity. A withdrawal needs none, so
// it is not refused for a level of 0 or a severity of "dismissed".
func grade[T any](d *Decoder, k key, withdrawn bool, read func(string) (T, error)) T {
	before := d.err
	v := parse(d, k, read)
	if withdrawn {
		d.err = before
	}
	return v
}
