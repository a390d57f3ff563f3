package shard

import (
	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/store"
)

// A Report is what an owner tells the journal after a commit.
type Report struct {
	Progress map[store.Shard]Progress
	// Sections have what filing has made for any shard. They are written apart from the rest.
	Sections []Section
	Origin   uint64 // as an [Entry] has it
}

// Write appends all but the sections.
func (r Report) Write(w *pack.Writer) {
	w.Uint(r.Origin)
	for s, p := range r.Progress {
		w.Byte(byte(s))
		p.Write(w)
	}
}

// ReadReport takes what [Report.Write] appended.
func ReadReport(r *pack.Reader) Report {
	report := Report{Origin: r.Uint(), Progress: map[store.Shard]Progress{}}
	for r.More() {
		s := store.Shard(r.Byte())
		report.Progress[s] = ReadProgress(r)
	}
	return report
}

// Take notes an owner's report, and returns whether it counts. One with sections does
// not if any of it comes late: it is a second copy, or its owner was paused, and
// its sections could replace newer ones. Otherwise a late word just changes nothing.
func (b *Backlog) Take(report Report) bool {
	for s, p := range report.Progress {
		if known := b.progress[s]; report.Origin != 0 && (p.Version <= known.Version || p.Filed.Seq < known.Filed.Seq) {
			return false
		}
	}
	for s, p := range report.Progress {
		known := &b.progress[s]
		known.Version, known.Folded = max(known.Version, p.Version), max(known.Folded, p.Folded)
		if p.Filed.Seq > known.Filed.Seq {
			known.Filed = p.Filed
		}
	}
	return true
}
