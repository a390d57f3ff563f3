package accesslog

import (
	"fmt"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/schemas"
)

// logPageBytes is the usual size of a log's page. Most are from 3 to 9 KiB.
const logPageBytes = 6 << 10

// An entry is what a log stores of one form of an access. The published forms, one for
// each load, are first, and the derived ones follow in the order of their texts.
type entry struct {
	auditrec.Entry
	// What it takes to settle a published form against a withdrawal that may come. Of the
	// stamp only the millisecond is kept, since the rest would make logs half as large again.
	published int64
	recorded  int64 // as versions.Made has it
	load      schemas.LoadKey
	contest   *contest // nil for an access with one version that is no withdrawal
}

// A page of a log is
//
//	counts | readers' ids | their names | indicators | their descriptions | the readers' uses | entry...
//
// and an entry is
//
//	flags | rare flags? | time | reader? | count? | indicator... | load? | published? | recorded? | contest?
//
// Times count from the entry before, and texts are numbers in the page's lists.
const (
	countMask       = 3 // of the indicators; at the mask itself, the count follows
	sameReaderBit   = 1 << 2
	wholeSecondsBit = 1 << 3
	afterLastBit    = 1 << 4 // published counts from that of the entry before, as in a load
	afterTimeBit    = 1 << 5 // it counts from the access's time; with neither, it is the same as before
	// Both of those together say that the load is not that of the entry before. The load is
	// then followed by a byte that has what the two bits would have been.
	otherLoadBits = afterLastBit | afterTimeBit
	derivedBit    = 1 << 6
	rareFlagsBit  = 1 << 7

	// Among the rare flags, beside the kind, withdrawnBit and recordedBit.
	repeatBit  = 1 << 6
	contestBit = 1 << 7
)

// A pageReader is listed once on its page.
type pageReader struct {
	id, name string
	use      use
}

func readerOf(e *entry) pageReader { return pageReader{e.Doctor, e.DoctorName, useOf(&e.Entry)} }

// A logCodec packs and unpacks logs' pages, and reuses its memory. The zero value is ready.
type logCodec struct {
	names indicatorCache

	readerNumbers    map[pageReader]uint64
	indicatorNumbers map[*auditrec.Indicator]uint64
	lists            [5]pack.TextList  // in the order of a page
	loads            []schemas.LoadKey // of the page so far
	body, page       pack.Writer

	texts      []string
	indicators []*auditrec.Indicator
}

func (*logCodec) Time(e *entry) int64 { return int64(e.Time) }

func (*logCodec) Compare(a, b *entry) int { return a.Compare(&b.Entry) }

func (*logCodec) Describe(ref *pageRef, entries []entry) {
	for i := range entries {
		ref.summary.Add(&entries[i].Entry)
	}
}

// Pack keeps the forms of an access on one page.
func (c *logCodec) Pack(entries []entry) (page string, n int) {
	c.readerNumbers, c.indicatorNumbers, c.body = emptied(c.readerNumbers), emptied(c.indicatorNumbers), c.body[:0]
	l := &c.lists
	for i := range l {
		l[i].Reset()
	}
	var last *entry
	var published entry // the last published form
	references := 0
	c.loads = append(c.loads[:0], 0)
	for ; n < len(entries); n++ {
		e, bytes := &entries[n], len(c.body)+l[0].Bytes()+l[1].Bytes()+l[2].Bytes()+l[3].Bytes()+l[4].Bytes()
		if !e.Repeat && isFull(bytes, logPageBytes, n, len(entries)-n) {
			break
		}
		c.packEntry(e, last, &published)
		last, references = e, references+len(e.Indicators)
	}

	w := c.page[:0]
	for _, count := range [...]int{n, references, l[0].Len(), l[2].Len()} {
		w.Len(count)
	}
	for i := range l {
		l[i].Write(&w)
	}
	w = append(w, c.body...)
	c.page = w
	return string(c.page), n
}

func (c *logCodec) packEntry(e, last, published *entry) {
	w, elapsed, sameReader := &c.body, int64(e.Time), false
	if last != nil {
		elapsed, sameReader = int64(e.Time-last.Time), readerOf(e) == readerOf(last)
	}
	rare := byte(e.Kind) | pack.Bit(e.Withdrawn, withdrawnBit) | pack.Bit(e.recorded != 0, recordedBit) |
		pack.Bit(e.Repeat, repeatBit) | pack.Bit(e.contest != nil, contestBit)
	flags := byte(min(len(e.Indicators), countMask)) | pack.Bit(sameReader, sameReaderBit) |
		pack.Bit(e.Derived, derivedBit) | pack.Bit(rare != 0, rareFlagsBit)
	if elapsed%1000 == 0 {
		flags, elapsed = flags|wholeSecondsBit, elapsed/1000
	}
	var delay int64
	var after byte
	if !e.Derived && e.published != published.published {
		afterLast, afterTime := e.published-published.published, e.published-e.Time.UnixMilli()
		if published.published = e.published; max(afterLast, -afterLast) <= max(afterTime, -afterTime) {
			after, delay = afterLastBit, afterLast
		} else {
			after, delay = afterTimeBit, afterTime
		}
	}
	otherLoad := !e.Derived && e.load != published.load
	flags |= after | pack.Bit(otherLoad, otherLoadBits)

	if w.Byte(flags); rare != 0 {
		w.Byte(rare)
	}
	if w.Uint(uint64(elapsed)); !sameReader {
		w.Uint(c.readerNumber(e))
	}
	if len(e.Indicators) >= countMask {
		w.Len(len(e.Indicators))
	}
	for _, j := range e.Indicators {
		w.Uint(c.indicatorNumber(j))
	}
	if otherLoad {
		published.load = e.load
		c.packLoad(e.load)
		w.Byte(after)
	}
	if after != 0 {
		w.Int(delay)
	}
	if e.recorded != 0 {
		w.Int(e.recorded - microsOf(e.Time))
	}
	if e.contest != nil {
		e.contest.write(w)
	}
}

// packLoad writes a load's number on the page, and its key after that the first time.
func (c *logCodec) packLoad(load schemas.LoadKey) {
	if n := slices.Index(c.loads, load); n >= 0 {
		c.body.Len(n)
		return
	}
	c.body.Len(len(c.loads))
	c.body.Hash(uint64(load))
	c.loads = append(c.loads, load)
}

func unpackLoad(r *pack.Reader, loads *[]schemas.LoadKey) schemas.LoadKey {
	n := int(r.Number(len(*loads) + 1))
	if n == len(*loads) {
		*loads = append(*loads, schemas.LoadKey(r.Hash()))
	}
	return (*loads)[n]
}

func (c *logCodec) readerNumber(e *entry) uint64 {
	reader := readerOf(e)
	n, known := c.readerNumbers[reader]
	if !known {
		n = c.lists[0].Add(e.Doctor)
		c.lists[1].Add(e.DoctorName)
		c.lists[4].Add(reader.use.pack())
		c.readerNumbers[reader] = n
	}
	return n
}

func (c *logCodec) indicatorNumber(j *auditrec.Indicator) uint64 {
	n, known := c.indicatorNumbers[j]
	if !known {
		n = c.lists[2].Add(j.Written())
		c.lists[3].Add(j.Description)
		c.indicatorNumbers[j] = n
	}
	return n
}

// Unpack returns entries that share no memory with the page.
func (c *logCodec) Unpack(to []entry, page string) ([]entry, error) {
	if page == "" {
		return to, nil
	}
	r := pack.NewReader(page)
	n, references, readers, indicators := r.Len(), r.Len(), r.Len(), r.Len()
	c.texts, c.indicators = c.texts[:0], c.indicators[:0]
	for _, count := range [...]int{readers, readers, indicators, indicators, readers} {
		c.texts = r.TextList(c.texts, count)
	}
	for i, rest := 0, c.texts[2*readers:]; i < indicators; i++ {
		c.indicators = append(c.indicators, c.names.get(rest[i], rest[indicators+i]))
	}

	start, lists := len(to), make([]*auditrec.Indicator, references)
	to = slices.Grow(to, n)[:start+n]
	var at auditrec.Moment
	var published int64
	var reader int
	var load schemas.LoadKey
	c.loads = append(c.loads[:0], 0)
	for i := range to[start:] {
		e, flags, rare := &to[start+i], r.Byte(), byte(0)
		if flags&rareFlagsBit != 0 {
			rare = r.Byte()
		}
		elapsed := auditrec.Moment(r.Uint())
		if flags&wholeSecondsBit != 0 {
			elapsed *= 1000
		}
		if at += elapsed; flags&sameReaderBit == 0 {
			reader = int(r.Number(readers))
		}
		count := int(flags & countMask)
		if count == countMask {
			count = r.Len()
		}
		if elapsed < 0 || at < 1 || at > auditrec.EndOfTime || reader >= readers || count > len(lists) || count > 0 && indicators == 0 {
			r.Fail()
			break
		}
		*e = entry{Entry: auditrec.Entry{
			Time: at, Doctor: c.texts[reader], DoctorName: c.texts[readers+reader], Indicators: lists[:count:count],
			Kind: auditrec.Kind(rare & kindMask), Derived: flags&derivedBit != 0, Withdrawn: rare&withdrawnBit != 0, Repeat: rare&repeatBit != 0,
		}}
		u := unpackUse(c.texts[2*(readers+indicators)+reader])
		e.Purpose, e.Restricted = u.purpose, u.restricted
		for k := range count {
			lists[k] = c.indicators[r.Number(indicators)]
		}
		after := flags & otherLoadBits
		if lists = lists[count:]; after == otherLoadBits {
			load, after = unpackLoad(r, &c.loads), r.Byte()
		}
		switch after {
		case afterLastBit:
			published += r.Int()
		case afterTimeBit:
			published = at.UnixMilli() + r.Int()
		}
		if !e.Derived {
			e.published, e.load = published, load
		}
		if rare&recordedBit != 0 {
			e.recorded = microsOf(at) + r.Int()
		}
		if rare&contestBit != 0 {
			e.contest = readContest(r)
		}
	}
	if r.More() || r.Err() != nil {
		return to[:start], fmt.Errorf("read a page of a log: %w", pack.ErrCorrupt)
	}
	return to, nil
}
