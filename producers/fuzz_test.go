package producers_test

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

var fuzzOptions = producers.Options{Words: map[string]string{
	"Accusation Filed": "low", "Dismissed": "withdrawn", "Name Change": "skip",
	"Petition Filed": "low", "Petition to Revoke Probation Withdrawn": "withdrawn", "Citation": "low", "Citation Vacated": "withdrawn",
}}

// readAnything holds a reader to what it promises for any bytes: no failure,
// and only events that come back the same from their own JSON.
func readAnything(t *testing.T, name string, data []byte) outcome {
	out := readNamed(t, fuzzOptions, name, bytes.NewReader(data))
	if out.err != nil {
		t.Fatalf("content caused a failure: %v", out.err)
	}
	var decoder schemas.Decoder
	for _, text := range out.events {
		if strings.HasPrefix(text, `{"resourceType"`) {
			continue
		}
		event, err := decoder.Decode([]byte(text), "")
		if err != nil {
			t.Fatalf("%s is not valid: %v", text, err)
		}
		if again, err := schemas.AppendEvent(nil, event); err != nil || string(again) != text {
			t.Fatalf("%s came back as %s, %v", text, again, err)
		}
	}
	return out
}

func FuzzJSON(f *testing.F) {
	a := experience("a")
	for _, seed := range []string{
		a + "\n" + a[:40] + "\n" + a, pretty(f, "["+a+",null,"+observation("1")+"]"), gzipped(a), "\xff\xfe{\x00}\x00",
		`{"resourceType":"Bundle","entry":[{"resource":` + observation("1") + `}]}`,
		`{"type":"record","id":1,"patient":"p","fields":[{"name":"x"}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		readAnything(t, "in.json", data)
		// Whatever one line holds, the lines around it count.
		line := strings.NewReplacer("\n", "", "\r", "", "\x00", "").Replace(string(data))
		first, next, last := experience("first"), experience("next"), experience("last")
		events := readAnything(t, "in.jsonl", []byte(first+"\n"+line+"\n"+next+"\n"+last+"\n")).events
		if !slices.Contains(events, first) || !slices.Contains(events, next) || !slices.Contains(events, last) {
			t.Fatalf("the line %q cost its neighbours: %q", line, events)
		}
	})
}

func FuzzCSV(f *testing.F) {
	examples, _ := filepath.Glob("../examples/csv/*.csv")
	exports, _ := filepath.Glob("testdata/exports/*/*.csv")
	for _, path := range append(examples, exports...) {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte("id\tdate\ttime\tkind\tsame_as\nx\tTue, 3rd Mar 26\t9:30 PM +01\tprovider\t\"a|\nb\"\n"))
	f.Add([]byte("id,patient,field,recorded,is_deleted\nr,Patient/p,x,2026-01-01,0\nr,p,x,2026-01-02,1\n"))
	f.Add([]byte("id;patient;from;to;limit\n=\"01\";'02;20260301T0930Z;46085,5;5\n"))
	f.Fuzz(func(t *testing.T, data []byte) { readAnything(t, "in.csv", data) })
}

// FuzzXLSX changes one part of a workbook at a time and packs it again, since
// few changes to the packed bytes would get past the archive's checksums.
func FuzzXLSX(f *testing.F) {
	archive, err := zip.OpenReader("testdata/openpyxl.xlsx")
	if err != nil {
		f.Fatal(err)
	}
	defer archive.Close()
	var names []string
	var parts [][]byte
	for _, file := range archive.File {
		if strings.Contains(file.Name, "theme") || strings.HasPrefix(file.Name, "docProps") {
			continue
		}
		in, err := file.Open()
		if err != nil {
			f.Fatal(err)
		}
		data, err := io.ReadAll(in)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(len(parts)), data)
		names, parts = append(names, file.Name), append(parts, data)
	}
	f.Fuzz(func(t *testing.T, changed uint8, data []byte) {
		var packed bytes.Buffer
		w := zip.NewWriter(&packed)
		for i, part := range parts {
			if i == int(changed)%len(parts) {
				part = data
			}
			out, err := w.CreateHeader(&zip.FileHeader{Name: names[i], Method: zip.Store})
			if err == nil {
				_, err = out.Write(part)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		w.Close()
		readAnything(t, "in.xlsx", packed.Bytes())
		readAnything(t, "in.xlsx", append([]byte("PK\x03\x04"), data...))
	})
}
