package auditrec

import (
	"cmp"
	"slices"
)

// A row holds one patient's last read of each indicator by each doctor, latest
// first. So the part inside any window is a prefix, and B(k, j) of Eq. 1 is the
// number of cells for indicator j in it.
//
// Cells of one time are ordered by name, which makes each sum over a row
// independent of arrival order to the last bit.
type row []cell

type cell struct {
	time      moment
	indicator uint32
	// step is what the cell adds to the square of B(k, j): 1, 3, 5...
	step uint32
}

// A reading is a cell while its row is being built.
type reading struct {
	time moment
	pair uint64 // the indicator, then the doctor
}

// row returns patient k's row for windows with the given end.
func (x *index) row(k uint32, until moment) row {
	if long := x.longChart(k); long != nil && until == endOfTime {
		if long.row == nil {
			long.readings = slices.Clone(lastReadings(long.readings)) // frees the rest
			long.row = x.rowOf(long.readings)
		}
		return long.row
	}
	readings := x.readings[:0]
	for c := x.h.read(x.h.logs(k)); c.next(); {
		if c.isRead() && c.time <= until {
			readings = appendReadings(readings, &c.access)
		}
	}
	if len(readings) <= x.h.longLog { // or it would hold a long log's worth of memory
		x.readings = readings
	}
	return x.rowOf(lastReadings(readings))
}

func appendReadings(readings []reading, a *access) []reading {
	for _, j := range a.indicators {
		readings = append(readings, reading{a.time, uint64(j)<<32 | uint64(a.doctor)})
	}
	return readings
}

// lastReadings keeps the latest reading of each indicator by each doctor.
func lastReadings(readings []reading) []reading {
	slices.SortFunc(readings, func(a, b reading) int {
		if a.pair != b.pair {
			return cmp.Compare(a.pair, b.pair)
		}
		return cmp.Compare(b.time, a.time)
	})
	return slices.CompactFunc(readings, func(a, b reading) bool { return a.pair == b.pair })
}

func (x *index) rowOf(last []reading) row {
	r := make(row, len(last))
	for i, read := range last {
		r[i] = cell{time: read.time, indicator: uint32(read.pair >> 32)}
	}
	slices.SortFunc(r, func(a, b cell) int {
		if a.time != b.time {
			return cmp.Compare(b.time, a.time)
		}
		return x.h.names.compare(a.indicator, b.indicator)
	})
	x.doctorCounts.reset()
	for i := range r {
		doctors := x.doctorCounts.at(r[i].indicator)
		r[i].step = 2*(*doctors) + 1
		*doctors++
	}
	return r
}

// readTimes returns the times of patient k's reads in order. The list is good
// until the next call.
func (x *index) readTimes(k uint32) []moment {
	if long := x.longChart(k); long != nil {
		return long.times.merge()
	}
	x.times = x.times[:0]
	for c := x.h.read(x.h.logs(k)); c.next(); {
		if c.isRead() {
			x.times = append(x.times, c.time)
		}
	}
	slices.Sort(x.times)
	return x.times
}

// A longChart keeps what went into the row of a long log, so that only the new
// part is read when the log has grown.
type longChart struct {
	extent
	times    tally[moment]
	readings []reading
	row      row // nil if there are new readings
}

// longChart returns nil if patient k's logs are short.
func (x *index) longChart(k uint32) *longChart {
	stored, derived := x.h.logs(k)
	if len(stored)+len(derived) <= x.h.longLog {
		return nil
	}
	long := x.longCharts[k]
	if long == nil {
		long = new(longChart)
		x.longCharts[k] = long
	}
	for c := x.h.read(long.advance(stored, derived)); c.next(); {
		if c.isRead() {
			long.times.add(c.time)
			long.readings, long.row = appendReadings(long.readings, &c.access), nil
		}
	}
	return long
}
