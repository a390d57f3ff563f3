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

	// These are read for what they mean. Only a restriction is written.
	Tag       many[*conceptJSON] `json:"tag,omitzero"`
	Security  many[*conceptJSON] `json:"security,omitzero"`
	Extension extensionsJSON     `json:"extension,omitzero"`
	Deleted   bool               `json:"deleted,omitzero"` // which is not FHIR, but must not be ignored
}

const azureDeletedState = "http://azurehealthcareapis.com/data-extensions/deleted-state"

// saysDeleted reports whether the resource only stands for its own deletion.
func (j metaJSON) saysDeleted() bool { return j.Deleted || j.Extension.has(azureDeletedState) }

// saysSecondHand reports US Core's tag for what a patient wrote, or HL7's label
// for what a patient or their substitute decision maker asserted or reported.
func (j metaJSON) saysSecondHand() bool {
	return anyHas(j.Tag, "patient-supplied") || anyHas(j.Security, "PATAST", "PATRPT", "SDMAST", "SDMRPT")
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
			// A search with _summary or _elements leaves out authors, and must not replace the whole of the same version.
			if anyHas(j.Tag, "SUBSETTED") {
				t = t.Add(-time.Microsecond)
			}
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
	if r.restricted {
		j.Security = many[*conceptJSON]{restrictedLabel()}
	}
	if r.made.Micros != 0 {
		j.LastUpdated = r.made.Time().Format(time.RFC3339Nano)
	}
	return j
}
