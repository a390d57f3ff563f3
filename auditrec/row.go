package auditrec

import (
	"encoding/binary"

	"github.com/credence-health/credence/internal/pack"
)

// A row is an auditor's [Profile], still packed as it came in a roster. That takes a fifth
// of the memory, and a search decodes only the part in its window of the few that it compares.
type row struct {
	part
	numbers []uint32 // the index's number for each of the roster's names
}

// A cell is a reading with its indicator numbered.
type cell struct {
	time      Moment
	indicator uint32
	// step is what the cell adds to the square of B(k, j): 1, 3, 5...
	step uint32
}

// spread puts a row's indicators in x.held.
func (x *Index) spread(r *row) {
	x.held.reset()
	for list := pack.NewReader(r.indicators); list.More(); {
		x.held.at(r.numbers[list.Uint()])
	}
}

// cells returns a row's cells from a moment on, latest first. They are good until the next call.
func (x *Index) cells(r *row, from Moment) []cell {
	cells, next := x.decoded[:0], x.nextCells[:0]
	list, data, time := pack.NewReader(r.indicators), pack.NewReader(r.data), EndOfTime
	for data.More() {
		head := data.Uint()
		if head&1 == 1 {
			time -= Moment(data.Uint())
		}
		place := head >> 1
		if place == uint64(len(next)) && list.More() {
			next = append(next, cell{indicator: r.numbers[list.Uint()], step: 1})
		}
		if time < from || place >= uint64(len(next)) {
			break
		}
		c := &next[place]
		cells = append(cells, cell{time, c.indicator, c.step})
		c.step += 2
	}
	x.decoded, x.nextCells = cells, next
	return cells
}

// readAfter reports whether the row has readings after a moment, which hide those before.
func (r *row) readAfter(m Moment) bool {
	if m == EndOfTime || r.data == "" {
		return false
	}
	data := pack.NewReader(r.data)
	return data.Uint()&1 == 0 || EndOfTime-Moment(data.Uint()) > m
}

// A numberList is a list of auditors' numbers. It packs their differences, which are
// mostly a byte each. The zero value is empty.
type numberList struct {
	packed pack.Writer
	count  int
	last   uint32
}

func (l *numberList) add(n uint32) {
	l.packed.Int(int64(n) - int64(l.last))
	l.count, l.last = l.count+1, n
}

func (l *numberList) all(yield func(uint32) bool) {
	var n int64
	for rest := l.packed; len(rest) > 0; {
		difference, size := binary.Varint(rest)
		if n, rest = n+difference, rest[size:]; !yield(uint32(n)) {
			return
		}
	}
}
