package pack

import (
	"encoding/binary"
	"errors"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/credence-health/credence/internal/rapidseed"
)

func TestMain(m *testing.M) { rapidseed.Main(m) }

// A row has one value of each kind.
type row struct {
	Byte  byte
	Bool  bool
	Uint  uint64
	Int   int64
	Hash  uint64
	Text  string
	Texts []string
}

func (v row) packed() string {
	var w Writer
	w.Byte(v.Byte)
	w.Bool(v.Bool)
	w.Uint(v.Uint)
	w.Int(v.Int)
	w.Hash(v.Hash)
	w.Text(v.Text)
	w.Texts(v.Texts)
	return string(w)
}

func readRow(r *Reader) row {
	return row{r.Byte(), r.Bool(), r.Uint(), r.Int(), r.Hash(), r.Text(), r.Texts([]string{})}
}

// Stores keep these bytes, so they must never change.
func TestStoredForm(t *testing.T) {
	got := row{7, true, 300, -2, 0x0102, "é", []string{"a", ""}}.packed()
	if want := "\x07\x01\xac\x02\x03\x02\x01\x00\x00\x00\x00\x00\x00\x02é\x02\x01a\x00"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestReadsWhatWasWrittenAndNoLess(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.Make[row]().Draw(t, "row")
		data := want.packed()
		r := NewReader(data)
		if got := readRow(r); !reflect.DeepEqual(got, want) || r.More() || r.Err() != nil {
			t.Fatalf("got %+v, more %v, %v", got, r.More(), r.Err())
		}
		for n := range len(data) {
			r := NewReader(data[:n])
			if readRow(r); !errors.Is(r.Err(), ErrCorrupt) || r.More() {
				t.Fatalf("%d of %d bytes read without a fault", n, len(data))
			}
		}
	})
}

func TestTimes(t *testing.T) {
	for _, in := range []time.Time{
		{},
		time.Date(1, 1, 1, 0, 0, 0, 1e6, time.UTC),
		time.Date(1969, 12, 31, 23, 59, 59, 999_999_999, time.FixedZone("", -3600)),
		time.Date(9999, 12, 31, 23, 59, 59, 999_999_999, time.UTC),
	} {
		var w Writer
		w.Time(in)
		got := NewReader(string(w)).Time()
		if !got.Equal(in.Truncate(time.Microsecond)) || got.IsZero() != in.IsZero() || got.Location() != time.UTC {
			t.Errorf("%v came back as %v", in, got)
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte(row{Text: "a", Texts: []string{"b"}}.packed()))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if want, n := binary.Uvarint(data); n > 0 && NewReader(string(data)).Uint() != want {
			t.Fatalf("did not read the varint %d", want)
		}
		if n := NewReader(string(data)).Len(); n < 0 || n > len(data) {
			t.Fatalf("a count of %d in %d bytes", n, len(data))
		}
		r := NewReader(string(data))
		if v := readRow(r); r.Err() == nil && !reflect.DeepEqual(readRow(NewReader(v.packed())), v) {
			t.Fatalf("%+v changed when written again", v)
		}
	})
}
