package web

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/sheet"
	"github.com/credence-health/credence/schemas"
)

type recordsPage struct {
	Records []result `json:"records"`
	Digest  string   `json:"digest,omitzero"`
	Next    string   `json:"next,omitzero"`

	listed []*schemas.Reliability
}

func (p recordsPage) rows() ([][]string, string) { return sheet.Records(p.listed), p.Next }

func (s *Server) listRecords(ctx context.Context, c *call) (any, error) {
	p, err := c.page()
	if err != nil {
		return nil, err
	}
	withDigest, err := c.flag("digest")
	if err != nil {
		return nil, err
	}
	view, err := s.backend.View(ctx)
	if err != nil {
		return nil, err
	}
	var (
		out     recordsPage
		records []*schemas.Reliability
		more    bool
	)
	if withDigest && p.after == "" {
		// One look gives both, so that the digest is that of these very records.
		records, out.Digest, err = digestRecords(ctx, view, c.patient)
		records, more = records[:min(p.limit, len(records))], len(records) > p.limit
	} else {
		records, more, err = view.Records(ctx, c.patient, p.after, p.limit)
	}
	if err != nil {
		return nil, err
	}
	out.listed = records
	for _, record := range records {
		out.Records = append(out.Records, result{record})
	}
	if more {
		out.Next = cursor(records[len(records)-1].ID)
	}
	return out, nil
}

// digestRecords assesses all of a patient's records, and sums up what a reader acts on.
//
// A result is revised only when a verdict flips, so a client that waits for
// revisions misses a serious report on a doctor who stays uncertain. It compares
// digests instead. They leave out what moves with every piece of evidence in the
// hospital, which is a score's third decimal and the counts in a reliable field's
// reasons, because each reload adds an entry to the log of reads.
func digestRecords(ctx context.Context, view *consumers.View, patient string) (records []*schemas.Reliability, digest string, err error) {
	if records, _, err = view.Records(ctx, patient, "", math.MaxInt); err != nil {
		return nil, "", err
	}
	sum := sha256.New()
	for _, r := range records {
		for _, f := range r.Fields {
			fmt.Fprintf(sum, "%q", []string{
				r.ID, f.Name, f.Display, f.Status, string(f.Verdict),
				string(f.Provider), f.ProviderName, string(f.Practitioner), f.PractitionerName,
			})
			fmt.Fprint(sum, r.Time.UnixMicro(), f.Rated, f.Confirmed)
			if f.Score != nil {
				fmt.Fprintf(sum, "%.2f", *f.Score)
			}
			if f.Verdict != schemas.Reliable {
				fmt.Fprintf(sum, "%q", f.Reasons)
			}
		}
	}
	return records, hex.EncodeToString(sum.Sum(nil)[:16]), nil
}
