package producers

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/credence-health/credence/schemas"
)

const (
	stdinPath = "-"
	stdinName = "stdin"
)

// A listing is the files that one path stands for.
type listing struct {
	path       string
	isFolder   bool
	overlaps   bool // it holds a folder that another path has listed
	files      []string
	bytes      int64
	unsized    bool     // a pipe is among the files
	passedOver int      // files of other kinds
	unread     []string // of those that may well hold data, the first with each ending

	folders map[string]*listing // who listed each, by real path, since links can form a loop
	skipped map[string]int
}

// list expands folders, and sets the total that progress is measured against.
func (r *Reader) list(ctx context.Context, paths []string) (listings []*listing, err error) {
	folders := map[string]*listing{}
	for _, path := range paths {
		if path == stdinPath {
			listings = append(listings, &listing{path: stdinName, files: []string{path}, unsized: true})
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		l := &listing{path: path, isFolder: info.IsDir(), folders: folders, skipped: r.summary.Skipped}
		if err := l.add(ctx, path, info); err != nil {
			return nil, err
		}
		listings = append(listings, l)
	}
	r.done, r.total = 0, 0
	if !slices.ContainsFunc(listings, func(l *listing) bool { return l.unsized }) {
		for _, l := range listings {
			r.total += l.bytes
		}
	}
	return listings, nil
}

func (l *listing) add(ctx context.Context, path string, info fs.FileInfo) error {
	if info.IsDir() {
		return l.addFolder(ctx, path)
	}
	l.files = append(l.files, path)
	l.bytes += info.Size()
	l.unsized = l.unsized || !info.Mode().IsRegular()
	return nil
}

func (l *listing) addFolder(ctx context.Context, folder string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return err
	}
	if first := l.folders[target]; first != nil {
		l.overlaps = l.overlaps || first != l
		return nil
	}
	l.folders[target] = l
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return byNameAndAge(a.Name(), b.Name()) })
	for _, entry := range entries {
		if hidden(entry.Name()) {
			l.skipped["hidden file"]++
			continue
		}
		path := filepath.Join(folder, entry.Name())
		known := formatByName(path) != formatUnknown
		info, err := os.Stat(path)
		switch {
		case err == nil && (info.IsDir() || info.Mode().IsRegular() && (known || holdsHealthData(path))):
			err = l.add(ctx, path, info)
		case err == nil || !known:
			l.passOver(path)
			err = nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// whyNothing explains a folder that gave neither an event nor a refusal.
func (l *listing) whyNothing() *schemas.InvalidError {
	switch {
	case len(l.files) > 0:
		return malformed("no file in this folder holds an event: each is empty, or has only what the summary lists as skipped")
	case l.passedOver > 0:
		return malformed("no file in this folder holds HL7 v2 or ATNA, or ends in .jsonl, .ndjson, .json, .csv, .tsv, .tab, .xlsx or .xlsm, " +
			"with or without .gz: name a file to have it read by its content")
	}
	return malformed("this folder is empty, or holds only hidden files")
}

var (
	dataEndings = []string{".txt", ".log", ".dat", ".psv", ".xls", ".xlsb", ".ods", ".zip", ".tar", ".tgz", ".zst", ".bz2", ".xz", ".parquet", ".avro"}
	aboutFolder = regexp.MustCompile(`(?i)^(readme|licen[cs]e|notice|notes)\b`)
)

func (l *listing) passOver(path string) {
	l.skipped["file of another kind"]++
	l.passedOver++
	if oftenHoldsData(path) && !slices.ContainsFunc(l.unread, func(other string) bool { return ending(other) == ending(path) }) {
		l.unread = append(l.unread, path)
	}
}

func oftenHoldsData(path string) bool {
	return slices.Contains(dataEndings, ending(path)) && !aboutFolder.MatchString(filepath.Base(path))
}

// holdsHealthData reports whether a file with an ending that tells nothing holds events, HL7 v2
// or ATNA, which are logged under any name. FHIR in XML is listed too, to be refused
// by name, since passing over it would lose data.
func holdsHealthData(path string) bool {
	source, err := os.Open(path)
	if err != nil {
		return false
	}
	defer source.Close()
	var in io.Reader = source
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		if in, err = gzip.NewReader(source); err != nil {
			return false
		}
	}
	in = transform.NewReader(in, unicode.BOMOverride(transform.Nop))
	head, _ := io.ReadAll(io.LimitReader(in, headBytes)) // what came before a failure serves
	return startsAsHL7(head) || startsAsATNA(head) || ending(path) == ".xml" && fhirXML.Match(head) ||
		oftenHoldsData(path) && (holdsHL7(head) || startsWithEvent(head))
}

// startsWithEvent tells a log of events or FHIR resources from a program's own log in JSON.
func startsWithEvent(head []byte) bool {
	line, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	decoder := schemas.Decoder{AllowZonelessAccess: true}
	_, err := decoder.Decode(line, "")
	return err == nil || errors.Is(err, schemas.ErrResource)
}

// hidden includes the lock file that Excel keeps beside an open workbook, and
// the folder that macOS adds to archives.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "__MACOSX"
}
