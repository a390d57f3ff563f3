package auditrec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/credence-health/credence/internal/pack"
)

// A saved part is
//
//	checksum | format | number of the part | item...
//
// where each item starts with one of the tags below. Logs are copied as they
// are, so names come first and in the order of their numbers.
const (
	totalsItem byte = iota
	doctorItem
	indicatorItem
	logItem // a patient's log or, if that is long, the next piece of it
)

const (
	saveFormat = 1
	partBytes  = 2 << 20
)

var errNotNew = errors.New("it must be loaded into a new history, in order")

// Save passes the stored accesses to emit in parts of a few MiB, and stops at
// the first error. Each part is overwritten once emit returns. Derived accesses,
// commands and display texts are left out.
func (h *History) Save(emit func(part []byte) error) error {
	s := saver{emit: emit}
	w := s.item(totalsItem)
	w.Uint(uint64(h.stored))
	w.Int(int64(h.storedSpan.first))
	w.Int(int64(h.storedSpan.last))
	for d := unknown + 1; int(d) < h.doctors.ids.Len(); d++ {
		w := s.item(doctorItem)
		w.Text(h.doctors.ids.At(d))
		w.Text(h.doctors.names[d])
	}
	for j := range h.names.indicators {
		w := s.item(indicatorItem)
		w.Text(h.names.folded.At(uint32(j)))
		w.Text(h.names.indicators[j].stored)
	}
	for k := 0; k < len(h.charts) && s.err == nil; k++ {
		for piece := range slices.Chunk(h.charts[k].log, partBytes) {
			w := s.item(logItem)
			w.Text(h.patients.At(uint32(k)))
			w.Len(len(piece))
			*w = append(*w, piece...)
		}
	}
	s.flush()
	return s.err
}

type saver struct {
	emit  func([]byte) error
	part  pack.Writer
	parts uint64
	err   error
}

// item starts an item, in a new part if the present one is full.
func (s *saver) item(tag byte) *pack.Writer {
	if len(s.part) >= partBytes {
		s.flush()
	}
	if len(s.part) == 0 {
		s.part = append(s.part, make([]byte, crc32.Size)...)
		s.part.Byte(saveFormat)
		s.part.Uint(s.parts)
	}
	s.part.Byte(tag)
	return &s.part
}

func (s *saver) flush() {
	if s.err == nil {
		binary.LittleEndian.PutUint32(s.part, crc32.ChecksumIEEE(s.part[crc32.Size:]))
		s.err = s.emit(s.part)
	}
	s.part, s.parts = s.part[:0], s.parts+1
}

// Load takes one part that [History.Save] emitted, and keeps no reference to
// it. All parts must be loaded in order before anything else is done with the
// history. After an error the history must be discarded.
//
// The checksum stands in for unpacking each access, which would take several
// times as long as the copy.
func (h *History) Load(part string) error {
	if err := h.load(part); err != nil {
		return fmt.Errorf("load part %d of the access history: %w", h.loaded, err)
	}
	h.loaded++
	return nil
}

func (h *History) load(part string) error {
	h.packed = append(h.packed[:0], part...)
	if len(part) < crc32.Size || binary.LittleEndian.Uint32(h.packed) != crc32.ChecksumIEEE(h.packed[crc32.Size:]) {
		return pack.ErrCorrupt
	}
	r := pack.NewReader(part[crc32.Size:])
	if format := r.Byte(); format != saveFormat {
		return fmt.Errorf("it has format %d, and this version reads format %d", format, saveFormat)
	}
	used := h.loaded == 0 && h.patients.Len()+h.names.folded.Len() > 0
	if r.Uint() != uint64(h.loaded) || used || h.index != nil || h.staff != nil {
		return errNotNew
	}
	for r.More() {
		h.loadItem(r)
	}
	return r.Err()
}

func (h *History) loadItem(r *pack.Reader) {
	switch r.Byte() {
	case totalsItem:
		h.stored, h.storedSpan = int(r.Uint()), span{moment(r.Int()), moment(r.Int())}
	case doctorItem:
		h.doctors.number(r.Text(), r.Text())
	case indicatorItem:
		j := h.names.number(r.Text())
		keepLeast(&h.names.indicators[j].stored, r.Text())
	case logItem:
		k := h.patient(r.Text())
		c := &h.charts[k]
		if c.empty() {
			h.accessed++
		}
		c.log, c.latest = append(c.log, r.Text()...), h.storedSpan.last
	default:
		r.Fail()
	}
}
