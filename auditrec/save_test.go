package auditrec_test

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"reflect"
	"testing"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/schemas"
)

func partsOf(tb testing.TB, h *auditrec.History) (parts []string) {
	tb.Helper()
	if err := h.Save(func(part []byte) error { parts = append(parts, string(part)); return nil }); err != nil {
		tb.Fatal(err)
	}
	return parts
}

func TestLongLogIsSavedInPieces(t *testing.T) {
	const accesses = 450_000
	h := auditrec.NewHistory()
	for i := range accesses {
		h.Add(read(day(0).Add(time.Duration(i)*time.Second), "ng", "ann", "a", "b"))
	}
	parts := partsOf(t, h)
	if len(parts) < 2 {
		t.Fatalf("got %d parts", len(parts))
	}
	if err := auditrec.NewHistory().Load(parts[1]); err == nil {
		t.Error("the second part was taken first")
	}
	full, emitted := errors.New("full"), 0
	if err := h.Save(func([]byte) error { emitted++; return full }); !errors.Is(err, full) || emitted != 1 {
		t.Errorf("a failing emit gives %v after %d parts", err, emitted)
	}

	loaded, last := reloaded(t, h), day(0).Add((accesses-1)*time.Second)
	command := &schemas.AuditCommand{Patient: "ann", From: last}
	wrote := func(string) bool { return true }
	if got, want := loaded.Audit(defaults, command, wrote), h.Audit(defaults, command, wrote); len(got.Accesses) != 1 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if patients, n := loaded.Size(); patients != 1 || n != accesses {
		t.Errorf("size = %d, %d", patients, n)
	}
}

func TestLoadRefusesDamage(t *testing.T) {
	h := auditrec.NewHistory()
	h.Add(read(day(0), "ng", "ann", "sugar"))
	part := partsOf(t, h)[0]
	for i := range len(part) {
		flipped := []byte(part)
		flipped[i] ^= 1
		if auditrec.NewHistory().Load(string(flipped)) == nil || auditrec.NewHistory().Load(part[:i]) == nil {
			t.Errorf("damage at byte %d went unnoticed", i)
		}
	}
	if h.Load(part) == nil {
		t.Error("a history that is in use took a part")
	}
}

func TestSavedSize(t *testing.T) {
	s := newHospital(t, 1000, 0)
	for i := range s.stored {
		a := &s.stored[i]
		a.Indicators = a.Indicators[:min(3, len(a.Indicators))]
	}
	if perAccess := float64(len(partsOf(t, s.history())[0])) / float64(len(s.stored)); perAccess > 16 {
		t.Errorf("an access takes %.1f bytes, want at most 16", perAccess)
	}
}

// FuzzLoad gives each input a good checksum, so that it gets past that.
func FuzzLoad(f *testing.F) {
	h := auditrec.NewHistory()
	for n, patient := range []string{"ann", "bea", "cy", "di", "ed", "flo"} {
		h.Add(read(day(n), "ng", patient, "sugar", "pulse"))
		h.Add(read(day(n), patient, "ann"))
	}
	f.Add([]byte(partsOf(f, h)[0][crc32.Size:]))
	f.Fuzz(func(t *testing.T, body []byte) {
		h := auditrec.NewHistory()
		if h.Load(string(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(body)))+string(body)) != nil {
			return
		}
		again := reloaded(t, h)
		for _, h := range []*auditrec.History{h, again} {
			h.AddCommand(&schemas.AuditCommand{Time: day(9), Patient: "bea", Indicators: []string{"sugar"}})
		}
		if !reflect.DeepEqual(auditOf(h, "ann"), auditOf(again, "ann")) || !reflect.DeepEqual(adviceFor(h, "ann"), adviceFor(again, "ann")) {
			t.Error("saving and loading again changed a result")
		}
	})
}
