package schemas

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var (
	inUTC = json.MarshalToFunc(func(enc *jsontext.Encoder, t time.Time) error {
		b, err := t.UTC().AppendText(append(enc.AvailableBuffer(), '"'))
		if err != nil {
			return err
		}
		return enc.WriteValue(append(b, '"'))
	})
	rounded = json.MarshalToFunc(func(enc *jsontext.Encoder, f float64) error {
		if !isFinite(f) {
			return errNotFinite
		}
		return enc.WriteValue(appendNumber(enc.AvailableBuffer(), f))
	})

	eventOptions = json.WithMarshalers(inUTC)
	// A stray byte in a display text must not hold up a result: it becomes U+FFFD.
	resultOptions = json.JoinOptions(
		json.WithMarshalers(json.JoinMarshalers(inUTC, rounded)),
		json.Deterministic(true),
		jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true),
	)

	errNotFinite = errors.New("a number is not finite")
)

// AppendEvent appends an event's JSON, with "type" first and times in UTC. A
// FHIR resource has no "type" of ours and marshals itself. It does not validate.
func AppendEvent(dst []byte, e Event) ([]byte, error) {
	if e.Type() == TypeFHIR {
		return appendJSON(dst, e, eventOptions)
	}
	return appendTyped(dst, e.Type(), e, eventOptions)
}

// AppendResult appends a result's JSON, with "type" first, times in UTC and
// numbers to nine decimals. Equal results give equal bytes.
func AppendResult(dst []byte, r Result) ([]byte, error) {
	if r, ok := r.(*Reliability); ok {
		return appendReliability(dst, r)
	}
	return appendTyped(dst, r.Type(), r, resultOptions)
}

// DecodeResult reads a result, or one part of one. It ignores unknown keys,
// which later versions may add. The error is an [*InvalidError].
func DecodeResult(data []byte) (Result, error) {
	var head struct {
		Type Type `json:"type"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return nil, refuse(CauseMalformed, `a result must be a JSON object with a "type"`)
	}
	var r Result
	switch head.Type {
	case TypeReliability:
		r = new(Reliability)
	case TypeReputation:
		r = new(Reputation)
	case TypeAuditResult:
		r = new(AuditResult)
	case TypeRecommendation:
		r = new(Recommendation)
	case TypeCase:
		r = new(Case)
	case TypeErasure:
		r = new(Erasure)
	default:
		return nil, refuse(CauseUnknownType, `"type" must be reliability, reputation, audit_result, recommendation or case`)
	}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, refuse(CauseInvalid, "the JSON does not have the form of a result of type %s", head.Type)
	}
	return r, nil
}

// appendTyped appends v, a struct with at least one key, with "type" in front.
func appendTyped(dst []byte, typ Type, v any, options json.Options) ([]byte, error) {
	out := append(append(append(dst, `{"type":"`...), typ...), '"')
	brace := len(out)
	out, err := appendJSON(out, v, options)
	if err != nil {
		return dst, err
	}
	out[brace] = ','
	return out, nil
}

func appendJSON(dst []byte, v any, options json.Options) ([]byte, error) {
	buf := bytes.NewBuffer(dst)
	if err := json.MarshalWrite(buf, v, options); err != nil {
		// The outer errors give a path, which may run through an indicator.
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return dst, fmt.Errorf("encode %T: %w", v, err)
	}
	return buf.Bytes(), nil
}
