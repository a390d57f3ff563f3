package accesslog

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/schemas"
)

// A Chart is what a patient's records add to their log. Each field may be nil.
type Chart struct {
	Joined   []string                  // the patient's other ids, whose logs are theirs too
	Wrote    func(doctor string) bool  // whether a doctor wrote in the records
	Displays iter.Seq2[string, string] // each field's name and display text
}

const (
	// maxCacheBytes is how much an Auditor keeps from one batch of reads to the next.
	maxCacheBytes = 64 << 20
	// samplesAtOnce is the size of such a batch, whose samples are loaded together.
	samplesAtOnce = 32
)

// An Auditor answers audits for one request, or for one round of them. It keeps what
// it has loaded of other patients and of readers, and may not see later changes to
// those. It is not safe for concurrent use.
type Auditor struct {
	Heavy Heavy

	reader  *shard.Reader
	params  auditrec.Params
	covered *auditrec.Period // nil until the first audit

	loader    loader
	outliner  auditrec.Outliner
	outlines  map[string]*auditrec.Outline // by patient
	timelines timelineCache
	bytes     int // of the outlines
}

// NewAuditor returns an auditor that has loaded nothing.
func NewAuditor(r *shard.Reader, p auditrec.Params) *Auditor {
	return &Auditor{reader: r, params: p, outlines: map[string]*auditrec.Outline{}}
}

// Audit answers a command as [auditrec.History.Audit] does. Trim, if not nil, may cut
// the result's lists down to a page, and only the reads that it leaves are judged.
func (a *Auditor) Audit(ctx context.Context, c *schemas.AuditCommand, chart Chart, trim func(*schemas.AuditResult)) (*schemas.AuditResult, error) {
	if a.covered == nil {
		totals, err := a.reader.Totals(ctx)
		if err != nil {
			return nil, err
		}
		a.covered = new(coveredOf(totals))
	}
	a.makeRoom()
	clean := *c
	clean.Patient = schemas.CleanID(c.Patient)
	directories, err := logsOf(ctx, a.reader, clean.Patient, chart.Joined)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(directories, func(d directory) bool { return d.isLong() }) {
		leave, err := a.Heavy.enter(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
	}
	var out *schemas.AuditResult
	var review *auditrec.Review
	if err := a.loader.readJoined(ctx, a.reader, directories, func(log auditrec.Log) {
		out, review = auditrec.Audit(a.params, &clean, log, *a.covered, chart.Displays, chart.Wrote)
	}); err != nil {
		return nil, err
	}
	if trim != nil {
		trim(out)
	}

	for reads := out.Accesses; len(reads) > 0; {
		// The reads of one opening of a chart share a sample.
		batch := map[opening][]*schemas.AuditedAccess{}
		for ; len(reads) > 0 && len(batch) < samplesAtOnce; reads = reads[1:] {
			if read := &reads[0]; !review.Explain(read) {
				at := opening{read.Doctor, auditrec.MomentOf(read.Time).Tick()}
				batch[at] = append(batch[at], read)
			}
		}
		if err := a.judge(ctx, clean.Patient, chart.Joined, review, batch); err != nil {
			return nil, err
		}
		a.makeRoom()
	}
	return out, nil
}

// An opening is a place on a reader's timeline.
type opening struct {
	reader string
	tick   auditrec.Tick
}

func (a *Auditor) makeRoom() {
	if a.bytes+a.timelines.bytes+a.loader.codec.names.bytes > maxCacheBytes {
		a.outlines, a.bytes, a.timelines, a.loader.codec.names = map[string]*auditrec.Outline{}, 0, timelineCache{}, indicatorCache{}
	}
}

// judge takes each sample from what is loaded, notes what was missing, loads that for
// all samples at once, and tries again.
func (a *Auditor) judge(ctx context.Context, patient string, joined []string, review *auditrec.Review, batch map[opening][]*schemas.AuditedAccess) error {
	var missing []string
	outline := func(patient string) *auditrec.Outline {
		if slices.Contains(joined, patient) {
			return auditrec.LongOutline // which has no part in a sample
		}
		o := a.outlines[patient]
		if o == nil {
			missing = append(missing, patient)
		}
		return o
	}
	for a.timelines.stalls = 0; len(batch) > 0; {
		missing = missing[:0]
		for at, reads := range batch {
			patients, pages := len(missing), len(a.timelines.missing)
			sample := a.timelines.walk(at).Sample(patient, outline)
			if len(a.timelines.missing) > pages {
				missing = missing[:patients] // nearer patients may be on those pages
			} else if len(missing) == patients {
				for _, read := range reads {
					review.Judge(read, sample)
				}
				delete(batch, at)
			}
		}
		if err := a.timelines.load(ctx, a.reader); err != nil {
			return err
		}
		slices.Sort(missing)
		if err := a.loadOutlines(ctx, slices.Compact(missing)); err != nil {
			return err
		}
	}
	return nil
}

func (a *Auditor) loadOutlines(ctx context.Context, patients []string) error {
	loaded := make(map[string]*auditrec.Outline, len(patients)) // an error leaves the last one incomplete
	if err := a.loader.many(ctx, a.reader, patients, allTime, func(i int, log auditrec.Log) {
		o := auditrec.LongOutline
		if log != nil {
			o = a.outliner.Outline(log)
		}
		loaded[strings.Clone(patients[i])] = o
		a.bytes += o.Bytes() + len(patients[i])
	}); err != nil {
		return err
	}
	maps.Copy(a.outlines, loaded)
	return ctx.Err()
}
