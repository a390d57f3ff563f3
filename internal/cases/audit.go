package cases

import (
	"context"
	"maps"
	"slices"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/readrules"
	"github.com/credence-health/credence/schemas"
)

// A read is an access that is to be shown, with its patient.
type read struct {
	*schemas.AuditedAccess
	patient string
}

func (r read) show(f readrules.Finding) {
	if r.Unusual, r.Reasons = new(f.Unusual), f.Reasons; !f.Judged {
		r.Judged = new(false)
	}
}

// Introduce adds to an audit what the staff feed says of each reader.
func (j *Judge) Introduce(ctx context.Context, audit *schemas.AuditResult) error {
	for _, list := range [][]schemas.AuditedAccess{audit.Accesses, audit.OtherAccesses, audit.WithdrawnAccesses} {
		if err := j.loadStaff(ctx, distinct(list, func(a schemas.AuditedAccess) string { return a.Doctor })); err != nil {
			return err
		}
		for i := range list {
			if a := &list[i]; auditrec.IsPerson(a.Doctor) {
				p := j.position(a.Doctor, a.DoctorName)
				a.DoctorName, a.Role, a.Department = p.DoctorName, p.Role, p.Department
			}
		}
	}
	return nil
}

// Review says of each read in an audit whether it is unusual, and why or why not.
func (j *Judge) Review(ctx context.Context, audit *schemas.AuditResult) error {
	reads := make([]read, len(audit.Accesses))
	for i := range reads {
		reads[i] = read{&audit.Accesses[i], audit.Patient}
	}
	return j.review(ctx, reads)
}

func (j *Judge) review(ctx context.Context, reads []read) error {
	byDay := map[day]map[string][]read{}
	for _, r := range reads {
		if !auditrec.IsPerson(r.Doctor) {
			r.show(readrules.OfNobody(r.Doctor))
			continue
		}
		d := dayOf(auditrec.MomentOf(r.Time))
		if byDay[d] == nil {
			byDay[d] = map[string][]read{}
		}
		byDay[d][r.Doctor] = append(byDay[d][r.Doctor], r)
	}
	days := slices.Sorted(maps.Keys(byDay))
	for i, d := range days {
		if i == 0 || !j.days.Holds(d) {
			end, _ := slices.BinarySearch(days, d+monthDays)
			j.days = span{From: d, To: days[end-1]}
		}
		if err := j.judge(ctx, d, slices.Sorted(maps.Keys(byDay[d])), func(reader string, findings []finding) error {
			return j.describe(ctx, byDay[d][reader], findings)
		}); err != nil {
			return err
		}
	}
	return nil
}

// describe gives some of a reader's reads on one day their findings. A chart that was opened
// under two ids has a finding for each, and is unusual if either is.
func (j *Judge) describe(ctx context.Context, reads []read, findings []finding) error {
	return j.eachHistory(ctx, distinct(reads, func(r read) string { return r.patient }), func(patient string, h *history) {
		var worst *finding
		for i := range findings {
			if f := &findings[i]; slices.Contains(h.ids, f.id) && (worst == nil || f.Risk > worst.Risk) {
				worst = f
			}
		}
		if worst == nil { // the read came so lately that its reader's timeline lacks it
			return
		}
		reviews := make([]*readrules.Review, len(h.reviews))
		for i := range h.reviews {
			reviews[i] = &h.reviews[i].Review
		}
		if state, _ := worst.Reviewed(reviews); worst.Unusual && state == schemas.CaseProper {
			worst.Clear()
		}
		for _, r := range reads {
			if r.patient == patient {
				r.show(worst.Finding)
			}
		}
	})
}
