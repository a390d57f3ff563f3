package table

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strconv"
)

// The ids made here are stored. Changing how they are made would count every
// file that was imported before a second time.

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

func (ids contentIDs) next(content ...string) string {
	d := digestOf(content...)
	ids[d]++
	return "row-" + hex.EncodeToString(d[:]) + "-" + strconv.Itoa(int(ids[d]))
}

// caseID is shared by a subject's accusation, its amendments and its dismissal,
// which makes them versions of one report: the latest counts, whatever the
// order of the rows and even if they come in different files.
func caseID(provider, practitioner string) string {
	d := digestOf(provider, practitioner)
	return "case-" + hex.EncodeToString(d[:])
}
