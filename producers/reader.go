package producers

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/credence-health/credence/producers/hl7"
	"github.com/credence-health/credence/producers/internal/table"
	"github.com/credence-health/credence/producers/internal/wallclock"
)

// A Reader turns files into events. Set its fields before reading. It is not
// safe for concurrent use.
type Reader struct {
	// Durable says that the events will be stored or published. An access whose
	// time zone is a guess is then refused, since patients would be shown it.
	Durable bool
	// Notice, if set, is told once about each assumption, unknown key and empty
	// file. The text may quote a key, a column's name or a path, never a value.
	Notice func(text string)
	// HideKeys keeps unknown keys and columns out of the notices, as a service's log needs.
	HideKeys bool
	// Progress, if set, is told how many bytes have been read. The total is 0
	// when a pipe is among the inputs.
	Progress func(bytes, total int64)
	// Stdin is what the path "-" reads: [os.Stdin] by default.
	Stdin io.Reader
	// Now is the clock that events dated too far ahead are judged by:
	// [time.Now] by default.
	Now func() time.Time
	// AdmitServer, if set, is asked whether the store takes FHIR from a base URL, before the first
	// resource from there is yielded. An error that is no [*schemas.InvalidError] ends the reading.
	AdmitServer func(base string) error
	// OnOtherIdentifier, if set, is as in [fhir.Decoder]. What it gets is patient data.
	OnOtherIdentifier func(system, value string)

	tables         table.Settings
	rows           *table.Rows // made at first use
	patientSystems []string
	hl7            hl7.Decoder
	encoding       encoding.Encoding
	summary        Summary
	noticed        map[string]bool
	sharedIDs      bool
	servers        servers
	feedHour       wallclock.RepeatedHour // of the messages that come one at a time
	position       Origin
	done, total    int64
}

// NewReader returns a Reader, or an error that names the faulty setting.
func NewReader(o Options) (*Reader, error) {
	r := &Reader{Stdin: os.Stdin, Now: time.Now, summary: newSummary(), noticed: map[string]bool{}}
	if err := r.SetOptions(o); err != nil {
		return nil, err
	}
	return r, nil
}

// SetOptions replaces the options for the input that follows. The [Summary] counts on.
func (r *Reader) SetOptions(o Options) error {
	r.encoding = encoding.Nop // the UTF-8 decoder would hide bad bytes, and so merge ids
	r.patientSystems = o.PatientSystems
	r.hl7, r.rows, r.sharedIDs = hl7.Decoder{}, nil, o.SharedIDs
	if o.Encoding != "" {
		named, err := htmlindex.Get(o.Encoding)
		if err != nil {
			return fmt.Errorf("--encoding %q is not known: try windows-1252, iso-8859-2 or utf-16le", o.Encoding)
		}
		if named != unicode.UTF8 {
			r.encoding, r.hl7.Encoding = named, named
		}
	}
	var err error
	if r.tables, err = o.tables(); err != nil {
		return err
	}
	r.hl7.Authorities, r.hl7.Location, r.hl7.OnOtherAuthority = o.Authorities, r.tables.Location, r.noteAuthority
	return nil
}

// Paths reads files, folders and "-", in the order given. A folder is read
// recursively and by name, passing over hidden files and files of other kinds,
// and is refused if it gives nothing.
// An error means that reading cannot go on, and is the last thing yielded; a
// path that does not exist gives one before anything is read.
func (r *Reader) Paths(ctx context.Context, paths ...string) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		listings, err := r.list(ctx, paths)
		if err != nil {
			yield(Item{}, err)
			return
		}
		if len(listings) > 1 || len(listings) == 1 && len(listings[0].files) > 1 {
			r.tables.Earlier = new(table.Earlier)
			defer func() { r.tables.Earlier = nil }()
		}
		for _, l := range listings {
			if !r.readListing(ctx, l, yield) {
				return
			}
		}
	}
}

// readListing sees to it that a path which gives nothing does not pass in silence.
func (r *Reader) readListing(ctx context.Context, l *listing, yield func(Item, error) bool) bool {
	for _, path := range l.unread {
		r.notice(fmt.Sprintf("files such as %q are not read from a folder: name them to have them read", path))
	}
	answered := r.summary.answered()
	for _, path := range l.files {
		if !r.readPath(ctx, path, yield) {
			return false
		}
	}
	switch {
	case r.summary.answered() > answered, l.overlaps:
	case l.isFolder:
		r.summary.Refused++
		return yield(Item{Err: l.whyNothing(), Origin: Origin{Path: l.path}}, nil)
	default:
		r.noticeEmpty(l.path)
	}
	return true
}

func (r *Reader) readPath(ctx context.Context, path string, yield func(Item, error) bool) bool {
	if path == stdinPath {
		return r.read(ctx, stdinName, r.Stdin, yield)
	}
	in, err := os.Open(path)
	if err != nil {
		yield(Item{}, err)
		return false
	}
	defer in.Close()
	return r.read(ctx, path, in, yield)
}

// Stream reads one input, such as the body of a request. Its content tells the
// format; name is a hint, and the path in each [Origin].
func (r *Reader) Stream(ctx context.Context, name string, in io.Reader) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		r.done, r.total = 0, 0
		r.read(ctx, name, in, yield)
	}
}

// Position returns the [Origin] of the event last yielded, for a caller that is
// handed the events without their items.
func (r *Reader) Position() (file string, line int) { return r.position.Path, r.position.Line }

func (r *Reader) notice(text string) {
	if r.Notice != nil && !r.noticed[text] {
		r.noticed[text] = true
		r.Notice(text)
	}
}

func (r *Reader) noticeEmpty(path string) { r.notice(fmt.Sprintf("%q holds no events", path)) }

func (r *Reader) unknownKey(name string) {
	name = shorten(name)
	if known := &r.summary.UnknownKeys; len(*known) < maxNames && !slices.Contains(*known, name) {
		if *known = append(*known, name); !r.HideKeys {
			r.notice(fmt.Sprintf("ignoring the unknown key or column %q", name))
		}
	}
}

func (r *Reader) assumeUTC() {
	r.notice("times with no zone are read as UTC: set --timezone if they are local")
}

func (r *Reader) noteAuthority(name string) {
	count(r.summary.OtherAuthorities, cmp.Or(name, otherNames), 1)
	r.notice("some patients are filed as authority|id: if your other data has the id alone, name its authority with --patient-authority")
}
