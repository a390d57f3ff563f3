package producers

import (
	"bytes"
	"context"
	"iter"
	"regexp"

	"github.com/credence-health/credence/producers/internal/lookahead"
)

// HL7 reads one HL7 v2 message, such as a frame of MLLP. It yields all its records or
// one refusal, and never takes data for another format. Name is the path in each [Origin].
func (r *Reader) HL7(ctx context.Context, name string, data []byte) iter.Seq2[Item, error] {
	return r.single(ctx, name, func(f *file) { f.takeHL7(0, data) })
}

// ATNA is [Reader.HL7] for one audit message, which may follow a syslog header. All
// messages of one Reader are one log: two that are equal, in the hour that repeats
// when the clocks go back, are two reads.
func (r *Reader) ATNA(ctx context.Context, name string, data []byte) iter.Seq2[Item, error] {
	return r.single(ctx, name, func(f *file) { f.takeATNA(0, data) })
}

var (
	syslogPriority = regexp.MustCompile(`^<\d{1,3}>`)
	errNoFormat    = malformed("the message is not a JSON object, HL7 v2 or ATNA")
)

// Message is [Reader.HL7] for the value of a Kafka message, whose content tells its format:
// HL7 v2 alone or in a batch, ATNA, or one JSON object with an event or FHIR.
func (r *Reader) Message(ctx context.Context, name string, data []byte) iter.Seq2[Item, error] {
	return r.single(ctx, name, func(f *file) {
		switch text := bytes.TrimLeft(data, " \t\r\n\uFEFF"); {
		case bytes.HasPrefix(text, []byte("{")):
			f.takeObject(0, f.newObjectDecoder().decode(text))
		case startsAsHL7(text):
			f.readHL7(lookahead.Of(text))
		case startsAsATNA(text):
			f.readATNA(lookahead.Of(text))
		case syslogPriority.Match(text):
			f.takeATNA(0, text) // which counts it as skipped
		default:
			f.refuse(0, errNoFormat)
		}
	})
}

// single reads one message of a feed.
func (r *Reader) single(ctx context.Context, name string, read func(*file)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		r.feedHour.Bound()
		f := &file{Reader: r, ctx: ctx, path: name, yield: yield, now: r.Now(), repeatedHour: &r.feedHour}
		if read(f); f.err != nil && !f.stopped {
			yield(Item{}, f.err)
		}
	}
}
