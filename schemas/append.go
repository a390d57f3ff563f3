package schemas

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// appendReliability writes by hand the one result that there is for every
// record. A property test holds its bytes to those that the struct tags give.
func appendReliability(dst []byte, r *Reliability) ([]byte, error) {
	if !r.finite() {
		return dst, fmt.Errorf("encode %T: %w", r, errNotFinite)
	}
	dst = appendString(append(dst, `{"type":"reliability","id":`...), r.ID)
	dst = appendString(append(dst, `,"patient":`...), r.Patient)
	dst = strconv.AppendInt(append(dst, `,"revision":`...), r.Revision, 10)
	if !r.Time.IsZero() {
		dst = appendTime(append(dst, `,"time":`...), r.Time)
	}
	dst = appendScore(append(dst, `,"score":`...), r.Score)
	dst = appendString(append(dst, `,"verdict":`...), string(r.Verdict))
	dst = appendOptional(dst, `,"previous_verdict":`, string(r.PreviousVerdict))
	if r.Withdrawn {
		dst = append(dst, `,"withdrawn":true`...)
	}
	dst = append(appendFields(append(dst, `,"fields":[`...), r.Fields), ']')
	if r.Part != 0 {
		dst = strconv.AppendInt(append(dst, `,"part":`...), int64(r.Part), 10)
	}
	if r.Parts != 0 {
		dst = strconv.AppendInt(append(dst, `,"parts":`...), int64(r.Parts), 10)
	}
	return append(dst, '}'), nil
}

// appendFields copies the reasons of the field before where they are the same,
// as they are whenever two fields have the same sources.
func appendFields(dst []byte, fields []FieldReliability) []byte {
	var start, end int // of the last reasons written
	for i := range fields {
		f := &fields[i]
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(append(dst, `{"name":`...), f.Name)
		dst = appendOptional(dst, `,"display":`, f.Display)
		dst = appendOptional(dst, `,"status":`, f.Status)
		dst = appendSource(append(dst, `,"provider":`...), f.Provider)
		dst = appendOptional(dst, `,"provider_name":`, f.ProviderName)
		dst = appendOptional(dst, `,"provider_from":`, string(f.ProviderFrom))
		dst = appendSource(append(dst, `,"practitioner":`...), f.Practitioner)
		dst = appendOptional(dst, `,"practitioner_name":`, f.PractitionerName)
		dst = appendOptional(dst, `,"practitioner_from":`, string(f.PractitionerFrom))
		dst = appendScore(append(dst, `,"score":`...), f.Score)
		dst = appendScore(append(dst, `,"fused_score":`...), f.FusedScore)
		dst = appendString(append(dst, `,"verdict":`...), string(f.Verdict))
		dst = strconv.AppendBool(append(dst, `,"rated":`...), f.Rated)
		if c := f.Confirmed; c != nil {
			dst = appendString(append(dst, `,"confirmed":{"practitioner":`...), c.Practitioner)
			dst = appendOptional(dst, `,"name":`, c.Name)
			dst = append(appendTime(append(dst, `,"time":`...), c.Time), '}')
		}
		dst = append(dst, `,"reasons":[`...)
		if i > 0 && slices.Equal(f.Reasons, fields[i-1].Reasons) {
			dst = append(dst, dst[start:end]...)
		} else {
			start = len(dst)
			dst = appendReasons(dst, f.Reasons)
			end = len(dst)
		}
		dst = append(dst, "]}"...)
	}
	return dst
}

func appendReasons(dst []byte, reasons []Reason) []byte {
	for i, reason := range reasons {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendString(append(dst, `{"code":`...), reason.Code)
		dst = append(appendString(append(dst, `,"text":`...), reason.Text), '}')
	}
	return dst
}

func appendOptional(dst []byte, prefix, s string) []byte {
	if s == "" {
		return dst
	}
	return appendString(append(dst, prefix...), s)
}

func appendTime(dst []byte, t time.Time) []byte {
	return append(t.UTC().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
}

func appendSource(dst []byte, id SourceID) []byte {
	if id == "" {
		return append(dst, "null"...)
	}
	return appendString(dst, string(id))
}

func appendString(dst []byte, s string) []byte {
	if isPlain(s) {
		return append(append(append(dst, '"'), s...), '"')
	}
	dst, _ = jsontext.AppendQuote(dst, s) // it only reports the U+FFFD that it put in
	return dst
}

// isPlain reports whether s is ASCII that needs no escape. Reasons are most of
// a result's bytes, so it tests eight at a time: subtracting n from every byte
// of a word sets a high bit if some byte is under n, and a byte equal to c is
// under 1 once c is XORed out of it.
func isPlain(s string) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; len(s) >= 8; s = s[8:] {
		w := binary.LittleEndian.Uint64([]byte(s[:8]))
		if (w|(w-' '*ones)|((w^'"'*ones)-ones)|((w^'\\'*ones)-ones))&highs != 0 {
			return false
		}
	}
	for _, c := range []byte(s) {
		if c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func appendScore(dst []byte, score *float64) []byte {
	if score == nil {
		return append(dst, "null"...)
	}
	return appendNumber(dst, *score)
}

// appendNumber writes a finite f to nine decimals, less trailing zeros. Scores
// go through integers, which costs a fraction of formatting a float.
func appendNumber(dst []byte, f float64) []byte {
	const scale = 1e9
	if n := math.Round(f * scale); 0 <= n && n < scale {
		point := len(dst) + 1
		dst = strconv.AppendInt(dst, 10*scale+int64(n), 10) // "10", then nine decimals
		dst[point-1], dst[point] = '0', '.'
	} else {
		dst = strconv.AppendFloat(dst, f, 'f', 9, 64)
	}
	return bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
}

func (r *Reliability) finite() bool {
	finite := func(score *float64) bool { return score == nil || isFinite(*score) }
	for i := range r.Fields {
		if !finite(r.Fields[i].Score) || !finite(r.Fields[i].FusedScore) {
			return false
		}
	}
	return finite(r.Score)
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }
