package producers

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const stdinPath = "-"

// A listing is the files that a set of paths stands for.
type listing struct {
	files   []string
	bytes   int64
	unsized bool            // a pipe is among the files
	folders map[string]bool // by real path, since links can form a loop
	skipped map[string]int
}

// list expands folders, and sets the total that progress is measured against.
func (r *Reader) list(ctx context.Context, paths []string) ([]string, error) {
	l := listing{folders: map[string]bool{}, skipped: r.summary.Skipped}
	for _, path := range paths {
		if path == stdinPath {
			l.files, l.unsized = append(l.files, path), true
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if err := l.add(ctx, path, info); err != nil {
			return nil, err
		}
	}
	r.done, r.total = 0, l.bytes
	if l.unsized {
		r.total = 0
	}
	return l.files, nil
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
	if err != nil || l.folders[target] {
		return err
	}
	l.folders[target] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if hidden(entry.Name()) {
			l.skipped["hidden file"]++
			continue
		}
		path := filepath.Join(folder, entry.Name())
		known := formatByName(path) != formatUnknown
		info, err := os.Stat(path)
		switch {
		case err == nil && (info.IsDir() || known && info.Mode().IsRegular()):
			err = l.add(ctx, path, info)
		case err == nil || !known:
			l.skipped["file of another kind"]++
			err = nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hidden includes the lock file that Excel keeps beside an open workbook, and
// the folder that macOS adds to archives.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "__MACOSX"
}
