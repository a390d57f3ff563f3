package table

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/credence-health/credence/schemas"
)

// The ids made here are stored. Changing how they are made would count every
// file that was imported before a second time. That is why they come from the
// cells as written, before fillers are dropped and Unicode is normalised.

type digest [12]byte

func digestOf(parts ...string) digest {
	data := make([]byte, 0, 256)
	for _, part := range parts {
		data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return digest(sum[:len(digest{})])
}

// contentIDs gives ids to the evidence of one file that has none. Equal rows are
// numbered, so they count twice within a file and once across imports.
type contentIDs map[digest]uint32

// A contentID is the digest of a row, and its number among the rows with that digest.
type contentID struct {
	digest digest
	number uint32 // from 1
}

func (id contentID) String() string {
	return "row-" + hex.EncodeToString(id.digest[:]) + "-" + strconv.Itoa(int(id.number))
}

// rowID makes the id of a row of evidence whose time is t.
func (b *builder) rowID(t time.Time) string {
	// The time as written, so that a corrected --timezone does not count the row again.
	if written, _, err := b.dates.parse(keyTime, b.whenText(), nil, schemas.StartOfDay); err == nil {
		t = written
	}
	c := b.cells
	d := digestOf(string(b.layout.eventType), t.Format(time.RFC3339Nano), c[keyProvider], c[keyPractitioner], c[keyRater], b.grade.source)
	given := b.sheet.ids
	switch {
	case b.heldNumber == 0:
		given[d]++
		b.content = contentID{d, given[d]}
	case b.overlap.subjects[b.subject()].otherList:
		given[d] = max(given[d], b.Earlier.ids[d]) + 1
		b.content = contentID{d, given[d]}
	default:
		b.content = contentID{d, b.heldNumber}
	}
	return b.content.String()
}

// caseID is shared by the actions of one of a subject's cases, which makes them
// versions of one report: the latest counts, whatever the order of the rows and
// even if they come in different files. An accusation's case has no name.
func (b *builder) caseID(name string) string {
	parts := []string{b.cells[keyProvider], b.cells[keyPractitioner]}
	if name != "" {
		parts = append(parts, name)
	}
	d := digestOf(parts...)
	return "case-" + hex.EncodeToString(d[:])
}
