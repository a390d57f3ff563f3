package auditrec

import (
	"encoding/binary"
	"slices"

	"github.com/credence-health/credence/internal/pack"
)

// A row is an auditor's [Profile]. It stays packed as it came in a roster until a search
// first compares it, so loading an index costs little for each reading.
type row struct {
	cells []cell // nil until then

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

// list returns a part's indicators by the index's numbers. They are good until the next call.
func (x *Index) list(p part, numbers []uint32) (_ []uint32, err error) {
	x.listed, err = p.appendIndicators(x.listed[:0], len(numbers))
	for i, name := range x.listed {
		x.listed[i] = numbers[name]
	}
	return x.listed, err
}

// spread puts a row's indicators in x.held.
func (x *Index) spread(r *row) {
	indicators, _ := x.list(r.part, r.numbers) // it was checked as it was loaded
	x.held.fill(indicators, len(x.indicators))
}

// cells returns a row's cells, latest first, and keeps them for the next search.
func (x *Index) cells(r *row) []cell {
	if r.cells == nil {
		r.cells = slices.Clone(x.decode(r))
	}
	return r.cells
}

// decode returns cells that are good until its next call.
func (x *Index) decode(r *row) []cell {
	if r.cells != nil {
		return r.cells
	}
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
		if place >= uint64(len(next)) {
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
