package broker

import (
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A recordPool is a [kgo.PoolRecords]. A record takes more memory than most of our
// messages do, so fresh ones for each batch would be most of a worker's garbage.
//
// Pool n has slices with room for 2^n records, so a small batch never holds a large one.
type recordPool [bits.UintSize]sync.Pool

func (p *recordPool) GetRecords(n int) []kgo.Record {
	class := bits.Len(uint(max(n, 1) - 1))
	if records, pooled := p[class].Get().(*[]kgo.Record); pooled {
		return (*records)[:0]
	}
	return make([]kgo.Record, 0, 1<<class)
}

func (p *recordPool) PutRecords(records []kgo.Record) {
	p[bits.Len(uint(cap(records)))-1].Put(&records)
}

// Recycle gives back the memory of a run's records, which must not be used again.
func (run Run) Recycle() {
	for _, m := range run.Records {
		m.Recycle()
	}
}
