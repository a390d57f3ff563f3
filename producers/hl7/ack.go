package hl7

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// An Ack answers one message.
type Ack struct {
	// Err is nil if the message is stored. A [*schemas.InvalidError] is a fault of the
	// message. Any other error is one of ours, and its text is not sent.
	Err       error
	ControlID string
	Time      time.Time
}

// A condition is a row of table 0357, with the codes of table 0008 that go with it
// in the original and in the enhanced mode.
type condition struct{ code, text, application, commit string }

var (
	accepted           = condition{"0", "Message accepted", "AA", "CA"}
	segmentError       = condition{"100", "Segment sequence error", "AE", "CE"}
	missingField       = condition{"101", "Required field missing", "AE", "CE"}
	dataError          = condition{"102", "Data type error", "AE", "CE"}
	tooLong            = condition{"104", "Value too long", "AE", "CE"}
	unsupportedType    = condition{"200", "Unsupported message type", "AR", "CR"}
	unsupportedVersion = condition{"203", "Unsupported version id", "AR", "CR"}
	unknownKey         = condition{"204", "Unknown key identifier", "AE", "CE"}
	internalError      = condition{"207", "Application internal error", "AR", "CE"}
)

func conditionOf(err error) (c condition, detail string) {
	invalid, ok := errors.AsType[*schemas.InvalidError](err)
	switch {
	case err == nil:
		return accepted, ""
	case !ok:
		return internalError, "the message could not be stored: send it again"
	case invalid == errVersion:
		c = unsupportedVersion
	case invalid == errNoHeader, invalid == errTwoHeaders:
		c = segmentError
	case invalid.Cause == schemas.CauseUnknownType:
		c = unsupportedType
	case invalid.Cause == schemas.CauseMissing:
		c = missingField
	case invalid.Cause == schemas.CauseAmbiguous:
		c = unknownKey
	case invalid.Cause == schemas.CauseLimit:
		c = tooLong
	default:
		c = dataError
	}
	return c, string(invalid.Cause) + ": " + invalid.Detail
}

// maxHeaderBytes is how much of a message is looked at to answer it.
const maxHeaderBytes = 4 << 10

// To returns the acknowledgement of a message, of which the start is enough. It
// is a commit acknowledgement if MSH-15 asks for one, and otherwise an application
// acknowledgement. Expected reports whether the header asks for either. A message
// that is itself an acknowledgement gets none.
func (a Ack) To(message []byte) (ack []byte, expected bool) {
	header, err := headerOf(string(message[:min(len(message), maxHeaderBytes)]))
	if err != nil {
		header = segment{`MSH|^~\&`, &usualSyntax}
	}
	if header.field(9).code() == "ACK" {
		return nil, false
	}
	s := header.syntax
	echo := func(n int) string { return header.field(n).raw }
	join := func(separator byte, parts ...string) string {
		return strings.TrimRight(strings.Join(parts, string(separator)), string(separator))
	}

	c, detail := conditionOf(a.Err)
	onCommit, onApplication := header.field(15).code(), header.field(16).code()
	code := c.application
	if asks(onCommit, a.Err) {
		code = c.commit
	}
	version := cmp.Or(header.field(12).component(1).raw, "2.5.1")
	messageType := join(s.component, "ACK", header.field(9).component(2).raw)
	if version >= "2.3.1" { // which added the name of the structure
		messageType = join(s.component, "ACK", header.field(9).component(2).raw, "ACK")
	}
	segments := []string{
		join(s.field, "MSH", echo(2), cmp.Or(echo(5), "Credence"), echo(6), echo(3), echo(4), a.Time.UTC().Format("20060102150405-0700"),
			"", messageType, a.ControlID, cmp.Or(echo(11), "P"), version, "", "", "", "", "", echo(18)),
		join(s.field, "MSA", code, echo(10), s.escaped(detail)),
	}
	switch {
	case a.Err == nil:
	case version >= "2.5":
		segments = append(segments, join(s.field, "ERR", "", "", join(s.component, c.code, c.text, "HL70357"), "E", "", "", "", s.escaped(detail)))
	default:
		segments = append(segments, join(s.field, "ERR", join(s.component, "", "", "", c.code)))
	}
	expected = onCommit == "" && onApplication == "" || asks(onCommit, a.Err) || asks(onApplication, a.Err)
	return []byte(framing.Replace(strings.Join(segments, "\r") + "\r")), expected
}

// framing drops MLLP's marks from what is echoed, where they would end the answer early.
var framing = strings.NewReplacer("\x0b", "", "\x1c", "")

// asks reports whether a code of table 0155 asks for an acknowledgement: always, on error, or on success.
func asks(when string, err error) bool {
	return when == "AL" || when == "ER" && err != nil || when == "SU" && err == nil
}
