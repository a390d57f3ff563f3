package accesslog

import (
	"context"
	"iter"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/schemas"
)

// A Chart is what a patient's records add to their log. Each field may be nil.
type Chart struct {
	Joined   []string                  // the patient's other ids, whose logs are theirs too
	Displays iter.Seq2[string, string] // each field's name and display text
	// Hidden, unless nil, says that a proxy asks. It has the records' restricted fields, and gains what the log restricts.
	Hidden *auditrec.Restrictions
}

// visible returns the part of the chart's log that the asker may learn of, and the display texts for that.
func (c Chart) visible(log auditrec.Log) (auditrec.Log, auditrec.Displays) {
	if c.Hidden == nil {
		return log, c.Displays
	}
	return c.Hidden.Filter(log), func(yield func(name, display string) bool) {
		if c.Displays != nil {
			c.Displays(func(name, display string) bool { return c.Hidden.Hides(name) || yield(name, display) })
		}
	}
}

// An Auditor lists accesses for one request, or for one round of them. It is not safe for concurrent use.
type Auditor struct {
	Heavy Heavy

	reader  *shard.Reader
	covered *auditrec.Period // nil until the first audit
}

// NewAuditor returns an auditor that has loaded nothing.
func NewAuditor(r *shard.Reader) *Auditor { return &Auditor{reader: r} }

// Audit answers a command as [auditrec.History.Audit] does.
func (a *Auditor) Audit(ctx context.Context, c *schemas.AuditCommand, chart Chart) (out *schemas.AuditResult, err error) {
	if a.covered == nil {
		totals, err := a.reader.Totals(ctx)
		if err != nil {
			return nil, err
		}
		a.covered = new(coveredOf(totals))
	}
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
	l := borrowLoader()
	defer returnLoader(l)
	if err := l.readJoined(ctx, a.reader, directories, func(log auditrec.Log) {
		log, displays := chart.visible(log)
		out = auditrec.Audit(&clean, log, *a.covered, displays)
	}); err != nil {
		return nil, err
	}
	return out, nil
}
