package patients

import (
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/producers/fhir"
	"github.com/credence-health/credence/schemas"
)

// A RecordVersion is one version of a record.
type RecordVersion = versions.Version[Content]

// A record is one row under a patient's key of records. In a rebuild it may have
// no version at first, when its receipt is read back ahead of it.
type record struct {
	cell      store.Cell
	row       string                    // as it was read
	versions  versions.History[Content] // of which at most one is from FHIR
	asks      asks                      // by record events
	published publication.Published

	confirmations []confirmation // by field and practitioner

	// Most records have one version, published once.
	versionRoom [1]RecordVersion
	stampRoom   [1]schemas.Stamp
}

// content returns the winning version's, or nil if there is none.
func (r *record) content() *Content {
	if len(r.versions) == 0 {
		return nil
	}
	return &r.versions[0].Content
}

func (r *record) live() bool { return len(r.versions) > 0 && !r.versions[0].Content.Withdrawn }

// codings returns those of its version from FHIR, if it has one.
func (r *record) codings() fhir.Codings {
	if i := slices.IndexFunc(r.versions, isFromFHIR); i >= 0 {
		return r.versions[i].Content.Codings
	}
	return ""
}

func isFromFHIR(v RecordVersion) bool { return v.Content.FromFHIR }

func (r *record) subject() publication.Subject {
	return publication.Subject{Kind: publication.Record, Owner: patientOf(r.cell), ID: r.cell.Field}
}

// result returns the start of its result. The revision is that of the newest one.
func (r *record) result() *schemas.Reliability {
	result := &schemas.Reliability{Patient: patientOf(r.cell), ID: r.cell.Field, Revision: r.published.Revision}
	if r.live() {
		result.Time = r.content().time()
	}
	return result
}

// latest returns the stamp of the last record event, or else of the resource.
func (r *record) latest() schemas.Stamp {
	if r.asks.any() || len(r.versions) == 0 {
		return r.asks.latest()
	}
	return r.versions[0].First
}

// add takes a version, and reports whether it is a new event's and has lost.
//
// A resource's home has settled its own versions, so what it gives replaces
// what it gave before. That still competes with record events that have the same id.
func (r *record) add(v RecordVersion, inheritedAsks uint64) (superseded bool) {
	if v.Content.FromFHIR {
		r.versions, _ = slices.DeleteFunc(r.versions, isFromFHIR).Add(v)
		return false
	}
	unseen := !slices.ContainsFunc(r.versions, v.Same)
	r.versions, superseded = r.versions.Add(v)
	// A version that is not kept cannot be told from its own refiling but by its stamp.
	isNew := r.asks.add(v.First, inheritedAsks, unseen && slices.ContainsFunc(r.versions, v.Same))
	return superseded && isNew
}

func (r *record) write(w *pack.Writer) {
	w.Len(len(r.versions))
	for i := range r.versions {
		r.versions[i].Content.write(w)
		r.versions[i].Write(w)
	}
	r.asks.write(w)
	r.published.Write(w)
	for _, c := range r.confirmations {
		c.write(w)
	}
}

// unpack takes a row, which is empty for a new record.
func (r *record) unpack(cell store.Cell, row string) error {
	*r = record{cell: cell, row: row}
	r.versions, r.asks.newest = r.versionRoom[:0], r.stampRoom[:0]
	if row == "" {
		return nil
	}
	in := pack.NewReader(row)
	for range in.Len() {
		r.versions = append(r.versions, versions.Read(readContent(in), in))
	}
	r.asks.read(in)
	r.published = publication.ReadPublished(in)
	for in.More() {
		r.confirmations = append(r.confirmations, readConfirmation(in))
	}
	return in.Err()
}

// unpackRecords uses the room of an old list, which may be nil.
func unpackRecords(old []record, cells []store.Cell, rows []string) ([]record, error) {
	clear(old)
	records := slices.Grow(old[:0], len(rows))[:len(rows)]
	for i, row := range rows {
		if err := records[i].unpack(cells[i], row); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// recordsUnder unpacks all rows of a key.
func recordsUnder(key store.Scan, rows []store.Row) ([]record, error) {
	cells, values := splitRows(key, rows)
	return unpackRecords(nil, cells, values)
}

// splitRows returns the cells and values of a key's rows.
func splitRows(key store.Scan, rows []store.Row) (cells []store.Cell, values []string) {
	cells, values = make([]store.Cell, len(rows)), make([]string, len(rows))
	for i, row := range rows {
		cells[i], values[i] = store.Cell{Shard: key.Shard, Key: key.Key, Field: row.Field}, row.Value
	}
	return cells, values
}
