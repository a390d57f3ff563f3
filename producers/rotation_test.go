package producers_test

import (
	"bytes"
	"compress/gzip"
	"testing"
)

func TestRotatedLogsAreReadOldestFirst(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(experience("a"))); err != nil || w.Close() != nil {
		t.Fatal("cannot pack the oldest file")
	}
	r, dir := newReader(t, none), writeFiles(t, map[string]string{
		"x.jsonl.10.gz": packed.String(), "x.jsonl.2": experience("b"), "x.jsonl.1": experience("c"), "x.jsonl": experience("d"),
		"y.ndjson-20260131": experience("e"), "y.ndjson-20260201": experience("f"), "y.ndjson": experience("g"),
		"z.log.1": experience("h"), "z.log": experience("i"), "zz.log": `{"level":"info","msg":"started"}`,
	})
	out := collect(t, r, r.Paths(t.Context(), dir))
	out.wantEvents(t, experience("a"), experience("b"), experience("c"), experience("d"), experience("e"), experience("f"), experience("g"),
		experience("h"), experience("i"))
	out.wantRefusals(t).wantNotices(t, "zz.log")
}
