package schemas

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"time"
	"unicode/utf8"
)

// A Load is events that were sent together, such as by one command or one request,
// and that can be taken back together.
type Load struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitzero"`   // such as the paths of its files
	Sender string `json:"sender,omitzero"` // as the sender has it: Kafka does not vouch for that
}

// UndoWindow is how long a load can be undone, from its first event on.
const UndoWindow = 90 * 24 * time.Hour

// MaxLoadIDBytes bounds a load's id, and [MaxNameBytes] its name and sender.
const MaxLoadIDBytes = 128

// NewLoad returns a load with an id of its own, which begins with today's date.
func NewLoad(name, sender string) Load {
	id := time.Now().UTC().Format("20060102-") + strings.ToLower(rand.Text()[:12])
	return Load{ID: id, Name: name, Sender: sender}.Shortened()
}

// Shortened cuts the name and the sender to their limit, and makes them valid UTF-8.
func (l Load) Shortened() Load {
	for _, text := range []*string{&l.Name, &l.Sender} {
		*text = strings.ToValidUTF8((*text)[:min(len(*text), MaxNameBytes)], "")
	}
	return l
}

// CheckLoadID refuses an id that could not be listed and typed back.
func CheckLoadID(id string) error {
	if id == "" || len(id) > MaxLoadIDBytes || !utf8.ValidString(id) || id != CleanID(id) {
		return refuse(CauseInvalid, "the id of a load must be UTF-8 of 1 to %d bytes, with no space around it", MaxLoadIDBytes)
	}
	return nil
}

// A LoadKey stands for a load in the store. That of no load is 0.
type LoadKey uint64

// Key returns the digest of the load's id. Stores depend on it.
func (l Load) Key() LoadKey {
	if l.ID == "" {
		return 0
	}
	sum := sha256.Sum256([]byte(l.ID))
	return LoadKey(binary.BigEndian.Uint64(sum[:]) | 1)
}
