package producers

import (
	"context"
	"iter"

	"github.com/credence-health/credence/producers/internal/wallclock"
)

// HL7 reads one HL7 v2 message, such as a frame of MLLP. It yields all its records or
// one refusal, and never takes data for another format. Name is the path in each [Origin].
func (r *Reader) HL7(ctx context.Context, name string, data []byte) iter.Seq2[Item, error] {
	return r.message(ctx, name, data, (*file).takeHL7)
}

// ATNA is [Reader.HL7] for one audit message, which may follow a syslog header. All
// messages of one Reader are one log: two that are equal, in the hour that repeats
// when the clocks go back, are two reads.
func (r *Reader) ATNA(ctx context.Context, name string, data []byte) iter.Seq2[Item, error] {
	return r.message(ctx, name, data, (*file).takeATNA)
}

// maxRepeatedMessages bounds what a feed remembers of the hour that repeats, since a feed has no end.
const maxRepeatedMessages = 100_000

func (r *Reader) message(ctx context.Context, name string, data []byte, take func(f *file, line int, data []byte)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		if r.feedHour.Len() >= maxRepeatedMessages {
			r.feedHour = wallclock.RepeatedHour{}
		}
		f := &file{Reader: r, ctx: ctx, path: name, yield: yield, now: r.Now(), repeatedHour: &r.feedHour}
		if take(f, 0, data); f.err != nil && !f.stopped {
			yield(Item{}, f.err)
		}
	}
}
