package atna

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/credence-health/credence/schemas"
)

// MaxMessageBytes is the size of the largest message. Parsing XML takes many times its size in memory.
const MaxMessageBytes = 1 << 20

// A message is what is used of an AuditMessage.
type message struct {
	time, action, outcome string
	eventID               string
	eventTypes, purposes  []string
	participants          []participant
	objects               []object
}

// A participant is an ActiveParticipant: a person or a program that took part.
type participant struct {
	id, idType          string
	alternativeID, name string
	requestor           bool
	roles               []string
}

// An object is a ParticipantObjectIdentification: a patient, some data or a query.
type object struct {
	id, idType, kind, role string
	name, query            string
	sensitivity            string
}

var (
	// ErrTooLarge refuses a message of over [MaxMessageBytes].
	ErrTooLarge = schemas.Refusal(schemas.CauseLimit, "the audit message is over the limit of %d MiB", MaxMessageBytes>>20)
	// ErrCutShort refuses a message that has no end.
	ErrCutShort = schemas.Refusal(schemas.CauseMalformed, "the audit message is cut short: </AuditMessage> is missing")

	errDoctype  = schemas.Refusal(schemas.CauseMalformed, "an audit message may not have a DOCTYPE or declare entities")
	errDeep     = schemas.Refusal(schemas.CauseLimit, "the audit message is nested deeper than the limit of %d", schemas.MaxDepth)
	errItems    = schemas.Refusal(schemas.CauseLimit, "the audit message is over the limit of %d participants and objects", schemas.MaxItems)
	errCharset  = schemas.Refusal(schemas.CauseMalformed, "the audit message is not UTF-8, and its XML declaration names no other encoding that is known")
	errNoEvent  = schemas.Refusal(schemas.CauseMissing, "the audit message has no EventIdentification")
	errTwoInOne = schemas.Refusal(schemas.CauseMalformed, "a second audit message follows the first: send each by itself")
)

// parse reads XML that holds one AuditMessage, perhaps inside other elements.
func parse(data []byte) (*message, error) {
	dec := xml.NewDecoder(bytes.NewReader(data))
	dec.CharsetReader = charset.NewReaderLabel
	if utf8.Valid(data) { // whatever it declares: an editor or a relay may have converted it
		dec.CharsetReader = func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	}
	var (
		m     message
		depth int     // within the AuditMessage, which is at 1
		outer int     // elements that were opened before it
		text  *[]byte // where the text of the element at hand goes, if it is used
		name  []byte  // of the object at hand, like its query
		query []byte
		event bool
	)
	for {
		token, err := dec.Token()
		if err != nil {
			return nil, worded(err, data)
		}
		switch t := token.(type) {
		case xml.Directive:
			return nil, errDoctype
		case xml.CharData:
			if text != nil {
				*text = append(*text, t...)
			}
		case xml.StartElement:
			if depth == 0 && t.Name.Local != root {
				outer++
			} else {
				depth++
				m.open(t)
			}
			switch text = nil; t.Name.Local {
			case "EventIdentification":
				event = true
			case "ParticipantObjectName":
				text = &name
			case "ParticipantObjectQuery":
				text = &query
			}
			if outer+depth > schemas.MaxDepth {
				return nil, errDeep
			}
			if len(m.participants)+len(m.objects) > schemas.MaxItems {
				return nil, errItems
			}
		case xml.EndElement:
			if text = nil; t.Name.Local == objectElement && len(m.objects) > 0 {
				m.objects[len(m.objects)-1].close(string(name), string(query))
				name, query = name[:0], query[:0]
			}
			switch {
			case depth == 0:
				outer--
			case depth > 1:
				depth--
			case !event:
				return nil, errNoEvent
			default:
				return &m, nil
			}
		}
	}
}

const (
	root          = "AuditMessage"
	objectElement = "ParticipantObjectIdentification"
)

// open takes the attributes of an element.
func (m *message) open(e xml.StartElement) {
	attribute := func(names ...string) string {
		for _, name := range names {
			for _, a := range e.Attr {
				if a.Name.Local == name {
					return strings.TrimSpace(a.Value)
				}
			}
		}
		return ""
	}
	code := func() string { return attribute("csd-code", "code") } // DICOM's, and RFC 3881's
	switch e.Name.Local {
	case "EventIdentification":
		m.time, m.action, m.outcome = attribute("EventDateTime"), attribute("EventActionCode"), attribute("EventOutcomeIndicator")
	case "EventID":
		m.eventID = code()
	case "EventTypeCode":
		m.eventTypes = append(m.eventTypes, code())
	case "PurposeOfUse":
		m.purposes = append(m.purposes, code())
	case "ActiveParticipant":
		requestor := attribute("UserIsRequestor") // true if absent, by RFC 3881
		m.participants = append(m.participants, participant{
			id: attribute("UserID"), alternativeID: attribute("AlternativeUserID"), name: attribute("UserName"),
			requestor: !strings.EqualFold(requestor, "false") && requestor != "0",
		})
	case "RoleIDCode":
		if n := len(m.participants); n > 0 {
			m.participants[n-1].roles = append(m.participants[n-1].roles, code())
		}
	case "UserIDTypeCode":
		if n := len(m.participants); n > 0 {
			m.participants[n-1].idType = code()
		}
	case objectElement:
		m.objects = append(m.objects, object{
			id: attribute("ParticipantObjectID"), name: attribute("ParticipantObjectName"),
			kind: attribute("ParticipantObjectTypeCode"), role: attribute("ParticipantObjectTypeCodeRole"),
			sensitivity: attribute("ParticipantObjectSensitivity", "ParticipantObjectSensistity"), // as DICOM's schema once spelled it
		})
	case "ParticipantObjectIDTypeCode":
		if n := len(m.objects); n > 0 {
			m.objects[n-1].idType = code()
		}
	}
}

func (o *object) close(name, query string) {
	if name = strings.TrimSpace(name); name != "" {
		o.name = name
	}
	o.query = strings.Join(strings.Fields(query), "") // base64 may be wrapped and indented
}

// worded replaces the parser's error, whose text would quote the input.
func worded(err error, data []byte) error {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF), ok && strings.Contains(syntax.Msg, "unexpected EOF"):
		return ErrCutShort
	case ok && strings.Contains(syntax.Msg, "entity"):
		return schemas.Refusal(schemas.CauseMalformed, "line %d of the audit message has an entity that XML does not define: write & as &amp;", syntax.Line)
	case !utf8.Valid(data) && (!ok || strings.Contains(syntax.Msg, "UTF-8")):
		return errCharset
	case ok:
		return schemas.Refusal(schemas.CauseMalformed, "line %d of the audit message is not well-formed XML", syntax.Line)
	}
	return schemas.Refusal(schemas.CauseMalformed, "the audit message is not XML 1.0")
}
