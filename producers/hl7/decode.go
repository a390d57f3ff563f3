package hl7

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"github.com/credence-health/credence/schemas"
)

// A Decoder reads messages. The zero value is ready to use.
type Decoder struct {
	Authorities
	// Location is the zone of a time that has no offset, if MSH-7 has none either. Nil is UTC.
	Location *time.Location
	// Encoding is that of a message which is not UTF-8 and names no character set in MSH-18.
	Encoding encoding.Encoding
	// OnOtherAuthority, if set, gets the [Identifier.Choice] of each patient who is filed as authority|id.
	OnOtherAuthority func(choice string)
}

// A Message is what Credence takes of one. Each of its events is valid.
type Message struct {
	Type       string // such as ORU^R01
	Records    []*schemas.Record
	Encounters []*schemas.Encounter
	Merges     []*schemas.Alias
	Skipped    map[string]int // the parts that give no event, by cause

	AssumedUTC bool     // a time had no offset, and the Decoder no Location
	Notices    []string // of other assumptions; they quote nothing
}

// Events lists all that the message gives.
func (m Message) Events() (events []schemas.Event) {
	for _, merge := range m.Merges {
		events = append(events, merge)
	}
	for _, encounter := range m.Encounters {
		events = append(events, encounter)
	}
	for _, record := range m.Records {
		events = append(events, record)
	}
	return events
}

// The causes for which a part of a message is skipped.
const (
	skippedNoVisit     = "HL7 PV1 that tells of no visit"
	skippedNoStart     = "HL7 visit with no start in PV1-44"
	skippedNoMerge     = "HL7 MRG that merges no patients"
	skippedNoRetired   = "HL7 MRG with no other id of the patient"
	skippedNoResult    = "HL7 OBX with no result"
	skippedStatusOnly  = "HL7 OBX that only changes a status"
	skippedDetail      = "HL7 OBX outside a result message"
	skippedUnnamed     = "HL7 entry with no code or text"
	skippedContinued   = "HL7 further line of an entry"
	skippedNoVaccine   = "HL7 RXA for no vaccine"
	skippedOtherDose   = "HL7 RXA outside a VXU"
	skippedEmptyPrefix = "HL7 message with no entry: "
)

var (
	errType    = schemas.Refusal(schemas.CauseUnknownType, "MSH-9 must hold the type of the message, such as ORU^R01")
	errVersion = schemas.Refusal(schemas.CauseUnknownType, "MSH-12 must hold a version of HL7 v2, such as 2.5.1")
)

// Decode reads one message, and does not retain data. The error is a [*schemas.InvalidError].
// A message that is refused has only its type, if even that could be read.
func (d Decoder) Decode(data []byte) (Message, error) {
	if len(data) > schemas.MaxMessageBytes {
		return Message{}, ErrTooLarge
	}
	text := string(data)
	header, err := headerOf(text)
	if err != nil {
		return Message{}, err
	}
	s := header.syntax
	s.charset = cmp.Or(declaredCharset(header), d.Encoding)
	segments, err := segmentsOf(toUTF8(text, s.charset), s)
	if err != nil {
		return Message{}, err
	}
	r := reading{Decoder: d, header: segments[0]}
	if err = r.readHeader(); err == nil {
		err = r.readBody(segments)
	}
	if err != nil {
		return Message{Type: r.Type}, err
	}
	return r.Message, nil
}

// A reading is one message while it is being read.
type reading struct {
	Decoder
	Message

	header      segment
	code, event string // MSH-9.1 and MSH-9.2
	sent        time.Time
	occurred    time.Time // the trigger event, by EVN
	zone        *time.Location
	sender      source
	// messageID stands in for the id of an entry that has none. It is the same when the
	// message is resent. It has MSH-7 as well as MSH-10, since senders repeat the latter.
	messageID string

	// These hold from their segment until the next patient's.
	pid      segment
	afterPID []segment // to the end of the message
	patient  string    // chosen when an entry first needs it
	visit    string
	order    order

	byID   map[recordKey]*schemas.Record
	visits int
}

func (r *reading) readHeader() error {
	r.code, r.event = r.header.field(9).code(), r.header.field(9).component(2).code()
	if code, event, joined := strings.Cut(r.code, "_"); joined { // the name of a structure, such as ORU_R01
		r.code, r.event = code, event
	}
	if !isName(r.code) {
		return errType
	}
	if r.Type = r.code; isName(r.event) {
		r.Type += "^" + r.event
	}
	if version := r.header.field(12).code(); version != "" && !strings.HasPrefix(strings.TrimPrefix(version, "V"), "2") {
		return errVersion
	}
	r.readMessageTime()
	r.messageID = r.header.field(7).component(1).text() + "-" + r.header.field(10).text()
	r.sender = sourceIn("MSH-4", r.header.field(4), func(hd value) string { return r.facility(hd.component) })
	r.pid = segment{syntax: r.header.syntax}
	return nil
}

func (r *reading) readBody(segments []segment) error {
	for i, s := range segments {
		if err := r.readSegment(s, segments[i+1:]); err != nil {
			return inSegment(i+1, s.name(), err)
		}
	}
	if len(r.Events()) == 0 && len(r.Skipped) == 0 {
		r.skip(skippedEmptyPrefix + r.code)
	}
	return nil
}

func (r *reading) readSegment(s segment, following []segment) error {
	switch s.name() {
	case "EVN":
		if r.code == "ADT" {
			r.occurred = cmp.Or(r.timeOf(s.field(6)), r.timeOf(s.field(2)))
		}
	case "PID":
		r.pid, r.afterPID, r.patient, r.visit, r.order = s, following, "", "", order{}
	case "PV1":
		if r.visit = s.field(19).component(1).text(); schemas.IsFiller(r.visit) {
			r.visit = ""
		}
		if r.code == "ADT" {
			return r.readVisit(s)
		}
	case "MRG":
		return r.readMerge(s)
	case "ORC":
		r.readCommonOrder(s)
	case "OBR":
		r.readRequest(s, participantsIn(following))
	case "OBX":
		return r.readResult(s, participantsIn(following))
	case "TXA":
		return r.readDocument(s)
	case "RXA":
		return r.readVaccination(s, participantsIn(following))
	case "DG1":
		return r.readDiagnosis(s)
	case "AL1":
		return r.readAllergy(s)
	case "IAM":
		return r.readAdverseReaction(s)
	}
	return nil
}

func (r *reading) skip(cause string) {
	if r.Skipped == nil {
		r.Skipped = map[string]int{}
	}
	r.Skipped[cause]++
}

func (r *reading) notice(text string) {
	if !slices.Contains(r.Notices, text) {
		r.Notices = append(r.Notices, text)
	}
}
