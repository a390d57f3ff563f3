package producers

import (
	"context"
	"iter"
)

// HL7 reads one HL7 v2 message, such as a frame of MLLP. It yields all its records or
// one refusal, and never takes data for another format. Name is the path in each [Origin].
func (r *Reader) HL7(ctx context.Context, name string, data []byte) iter.Seq2[Item, error] {
	return r.message(ctx, name, data, (*file).takeHL7)
}

// ATNA is [Reader.HL7] for one audit message, which may follow a syslog header.
func (r *Reader) ATNA(ctx context.Context, name string, data []byte) iter.Seq2[Item, error] {
	return r.message(ctx, name, data, (*file).takeATNA)
}

func (r *Reader) message(ctx context.Context, name string, data []byte, take func(f *file, line int, data []byte)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		f := &file{Reader: r, ctx: ctx, path: name, yield: yield, now: r.Now()}
		if take(f, 0, data); f.err != nil && !f.stopped {
			yield(Item{}, f.err)
		}
	}
}
