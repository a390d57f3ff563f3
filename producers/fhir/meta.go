package fhir

import (
	"strconv"
	"time"

	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// metaJSON is what a resource says of its own version.
type metaJSON struct {
	VersionID   token  `json:"versionId,omitzero"`
	LastUpdated string `json:"lastUpdated,omitzero"`
}

// read dates r. A time with no zone is read in loc: all versions of a resource
// come from one server, so a wrong guess does not reorder them.
func (j metaJSON) read(r *Resource, loc *time.Location) error {
	r.made = versions.Made{}
	if j.LastUpdated != "" {
		t, _, err := schemas.ParseTime("meta.lastUpdated", j.LastUpdated, loc, schemas.StartOfDay)
		if err != nil {
			return err
		}
		if t.Year() > 1 { // which databases write for no date
			r.made = versions.At(t)
		}
	}
	// Some servers count versions from 0, and a rank of 0 does not say.
	if n, err := strconv.ParseUint(string(j.VersionID), 10, 62); err == nil {
		r.made.Rank = int64(n) + 1
	}
	if r.IsRecord() && !r.withdrawn {
		r.version = schemas.CleanID(string(j.VersionID))
	}
	return nil
}

func (r *Resource) meta() metaJSON {
	j := metaJSON{VersionID: token(r.version)}
	if r.version == "" && r.made.Rank != 0 {
		j.VersionID = token(strconv.FormatInt(r.made.Rank-1, 10))
	}
	if r.made.Micros != 0 {
		j.LastUpdated = r.made.Time().Format(time.RFC3339Nano)
	}
	return j
}
