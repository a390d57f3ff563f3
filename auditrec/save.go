package auditrec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/versions"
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
	spellingItem
	nameItem
	chartItem // the rest of what is stored of the patient of the last logItem
	contestItem
)

const (
	saveFormat = 2
	partBytes  = 2 << 20
)

var errNotNew = errors.New("it must be loaded into a new history, in order")

// Save passes the stored accesses to emit in parts of a few MiB, and stops at
// the first error. Each part is overwritten once emit returns. Derived accesses
// and commands are left out.
func (h *History) Save(emit func(part []byte) error) error {
	s := saver{emit: emit}
	h.saveNames(&s)
	for k := uint32(0); int(k) < len(h.charts) && s.err == nil; k++ {
		h.saveChart(&s, k)
	}
	for at, history := range h.contested {
		for _, v := range history {
			w := s.item(contestItem)
			w.Text(h.patients.At(at.patient))
			w.Uint(uint64(at.trailer))
			w.Bool(bool(v.Content))
			v.Write(w)
		}
	}
	s.flush()
	return s.err
}

func (h *History) saveNames(s *saver) {
	h.logSpan() // brings h.covered up to date
	w := s.item(totalsItem)
	w.Uint(uint64(h.stored))
	w.Int(int64(h.covered.first))
	w.Int(int64(h.covered.last))
	w.Int(h.added)
	s.table(doctorItem, &h.doctors.ids)
	s.table(nameItem, &h.doctors.names)
	s.table(indicatorItem, &h.names.folded)
	s.table(spellingItem, &h.names.written)
}

func (h *History) saveChart(s *saver, k uint32) {
	c := &h.charts[k]
	if len(c.log) == 0 {
		return
	}
	for piece := range slices.Chunk(c.log, partBytes) {
		w := s.item(logItem)
		w.Text(h.patients.At(k))
		w.Len(len(piece))
		*w = append(*w, piece...)
	}
	w := s.item(chartItem)
	w.Int(int64(c.latest))
	w.Len(len(c.texts))
	var previous text
	for _, t := range c.texts {
		w.Uint(uint64(t - previous))
		previous = t
	}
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

func (s *saver) table(tag byte, t *pack.Table) {
	for n := range uint32(t.Len()) {
		s.item(tag).Text(t.At(n))
	}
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
	loadItem := h.loadItem
	switch format := r.Byte(); format {
	case saveFormat:
	case 1:
		loadItem = h.loadFormat1Item
	default:
		return fmt.Errorf("it has format %d, and this version reads formats up to %d", format, saveFormat)
	}
	used := h.loaded == 0 && h.patients.Len()+h.names.folded.Len() > 0
	if r.Uint() != uint64(h.loaded) || used || h.index != nil || h.staff != nil {
		return errNotNew
	}
	for r.More() {
		loadItem(r)
	}
	return r.Err()
}

func (h *History) loadItem(r *pack.Reader) {
	switch r.Byte() {
	case totalsItem:
		h.stored, h.covered.span, h.added = int(r.Uint()), span{moment(r.Int()), moment(r.Int())}, r.Int()
	case doctorItem:
		h.doctors.number(r.Text())
	case nameItem:
		h.doctors.names.Add(r.Text())
	case indicatorItem:
		h.names.number(r.Text())
	case spellingItem:
		h.names.spelling(r.Text())
	case logItem:
		c := &h.charts[h.patient(r.Text())]
		if c.empty() {
			h.accessed++
		}
		c.log = append(c.log, r.Text()...)
	case chartItem:
		h.loadChart(r)
	case contestItem:
		at := place{h.patient(r.Text()), int(r.Uint())}
		h.contested[at] = append(h.contested[at], versions.Read(withdrawal(r.Bool()), r))
	default:
		r.Fail()
	}
}

func (h *History) loadChart(r *pack.Reader) {
	if len(h.charts) == 0 {
		r.Fail()
		return
	}
	c := &h.charts[len(h.charts)-1]
	c.latest, c.texts = moment(r.Int()), make([]text, r.Len())
	h.last = max(h.last, c.latest)
	var t text
	for i := range c.texts {
		if t += text(r.Uint()); !h.knows(t) {
			r.Fail()
			return
		}
		c.texts[i] = t
	}
}
