package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/store"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var someCell = store.Cell{Shard: 7, Key: "k", Field: "f"}

// sample returns an export with some blocks of filler between two values of one cell.
func sample(t testing.TB, fillers int) []byte {
	var export bytes.Buffer
	w, err := NewWriter(&export, Header{ID: "sample", StoreFormat: store.Format})
	check(t, err)
	check(t, errors.Join(w.Part("part"), w.Row(someCell, "later"), w.Row(store.Cell{Shard: 8, Key: "new"}, "later")))
	for i := range fillers {
		check(t, w.Row(store.Cell{Key: "filler", Field: fmt.Sprint(i)}, strings.Repeat("x", blockBytes)))
	}
	heads := make([]string, store.Shards)
	heads[0], heads[7] = "zero", "seven"
	check(t, errors.Join(w.Row(someCell, "saved"), w.Row(store.Cell{Shard: 8, Key: "new"}, ""), w.Heads(heads), w.End()))
	return export.Bytes()
}

func TestTheLastValueOfACellIsRestored(t *testing.T) {
	for _, fillers := range []int{0, restoreBytes / blockBytes} { // in one commit, and in two
		r, err := NewReader(bytes.NewReader(sample(t, fillers)))
		check(t, err)
		tables := new(store.Memory)
		check(t, errors.Join(r.RestoreShards(t.Context(), tables), r.End()))
		values, _ := tables.Get(t.Context(), []store.Cell{someCell, {Shard: 8, Key: "new"}}, nil)
		heads, _ := tables.Heads(t.Context(), []store.Shard{0, 7, 8})
		if got := slices.Concat(values, heads); !slices.Equal(got, []string{"saved", "", "zero", "seven", ""}) {
			t.Errorf("with %d fillers the values and heads are %q", fillers, got)
		}
	}
}

func TestEveryCutAndEveryChangedByteIsRefused(t *testing.T) {
	export := sample(t, 0)
	for at := range export {
		changed := slices.Clone(export)
		changed[at] ^= 1 << (at % 8)
		for how, damaged := range map[string][]byte{"cut": export[:at], "changed": changed} {
			if _, err := Verify(bytes.NewReader(damaged)); err == nil {
				t.Fatalf("an export that was %s at byte %d of %d was taken", how, at, len(export))
			}
		}
	}
}

func TestARefusalNamesTheCause(t *testing.T) {
	export := sample(t, 3)
	line := bytes.IndexByte(export, '\n') + 1
	var blocks [][]byte
	for rest := export[line:]; len(rest) > 0; {
		end := 4 + binary.BigEndian.Uint32(rest) + sha256.Size
		blocks, rest = append(blocks, rest[:end]), rest[end:]
	}
	var later bytes.Buffer
	w, err := NewWriter(&later, Header{StoreFormat: store.Format + 1})
	check(t, errors.Join(err, w.End()))
	for want, damaged := range map[string][]byte{
		"it is empty":                         nil,
		"compressed or encrypted":             slices.Concat([]byte("\x1f\x8b"), export),
		"copied as text":                      bytes.ReplaceAll(export, []byte("\n"), []byte("\r\n")),
		"has format 2":                        bytes.Replace(export, []byte("format 1"), []byte("format 2"), 1),
		"of a store of format":                later.Bytes(),
		"cut short in block 4":                export[:len(export)-len(blocks[3])],
		"block 2 does not match its checksum": slices.Concat(export[:line], blocks[0], blocks[2], blocks[3]),
		"block 3 does not match its checksum": slices.Concat(export[:line], blocks[0], blocks[1], blocks[1], blocks[2], blocks[3]),
		"something follows its end":           slices.Concat(export, []byte("\n")),
	} {
		if _, err := Verify(bytes.NewReader(damaged)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}

// FuzzReader gives the records a right checksum, or the fuzzer would never get past that.
func FuzzReader(f *testing.F) {
	encoder, _ := zstd.NewWriter(nil)
	decoder, _ := zstd.NewReader(nil)
	line, block, _ := bytes.Cut(sample(f, 0), []byte("\n"))
	records, err := decoder.DecodeAll(block[4:len(block)-sha256.Size], nil)
	check(f, err)
	f.Add(records)
	f.Add(slices.Concat(records[:len(records)-5], []byte("\x05\x00\x05reads\x00\x02{}"), records[len(records)-5:]))
	f.Fuzz(func(t *testing.T, records []byte) {
		_, _ = Verify(bytes.NewReader(slices.Concat(line, []byte("\n"), records)))
		compressed := encoder.EncodeAll(records, nil)
		export := slices.Concat(line, []byte("\n"), binary.BigEndian.AppendUint32(nil, uint32(len(compressed))), compressed)
		sum := sha256.Sum256(export)
		r, err := NewReader(bytes.NewReader(append(export, sum[:]...)))
		if err != nil {
			return
		}
		restored := r.RestoreShards(t.Context(), new(store.Memory))
		_ = r.MergeLedgers(t.Context(), ledger.Memory())
		if restored != nil && r.End() == nil {
			t.Errorf("an export that is whole could not be restored: %v", restored)
		}
	})
}
