package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrLocked means that another process has the folder open.
var ErrLocked = errors.New("another Credence process is using this folder")

// ErrClosed is what a call gets that comes after [Pebble.Close].
var ErrClosed = errors.New("the folder has been closed")

// Pebble is a [Store] and its [Tables] in a folder, for one process at a time.
//
// Once a write has failed, as on a full disk, so does every later one, until the
// folder is opened again. It then holds all that was acknowledged.
type Pebble struct {
	dir   string
	lock  *pebble.Lock // outlasts db, which is opened again to get rid of old files
	db    *pebble.DB
	disk  *failStopFS
	fatal func(error)

	inUse  sync.RWMutex // held for reading while db is used, which panics once it is closed
	closed bool

	written atomic.Int64 // bytes since the folder was opened
	pacedAt atomic.Int64 // written, when compaction was last seen to keep up

	mu   sync.Mutex
	head pebbleHead

	tablesMu   sync.Mutex // apart from mu, so that a checkpoint holds up no commit
	shardHeads [Shards]string
}

// pebbleHead is written in one batch with whatever changes it.
type pebbleHead struct {
	Last, Floor, Checkpoint Position
	Generation              uint64
	Size                    struct{ Journal, Checkpoint int64 }
}

const (
	formatKey       = "format"
	headKey         = "head"
	entryPrefix     = 'J' // then the sequence number; the value is the token and the data
	partPrefix      = 'P' // then the generation and the part's number
	shardHeadPrefix = 'S' // then the shard
	cellPrefix      = 'T' // see appendCell

	databaseFolder = "store"
	noteFile       = "progress.json"
)

var formatValue = fmt.Append(nil, Format)

// OpenPebble opens the store in dir, creating it if need be.
//
// Pebble calls fatal, which must not return, if it finds a bug in itself. A fault
// of the disk is an ordinary error.
func OpenPebble(dir string, fatal func(error)) (*Pebble, error) {
	return openPebble(dir, privateFS{vfs.Default}, fatal)
}

func openPebble(dir string, disk vfs.FS, fatal func(error)) (*Pebble, error) {
	path := filepath.Join(dir, databaseFolder)
	if err := makeFolder(disk, path); err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	p := &Pebble{dir: dir, disk: newFailStopFS(disk), fatal: fatal}
	var err error
	if p.lock, err = pebble.LockDirectory(path, p.disk); err != nil {
		if errors.Is(err, syscall.EAGAIN) {
			err = ErrLocked
		}
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	if err := p.openDatabase(); err != nil {
		return nil, errors.Join(cmp.Or(p.Err(), fmt.Errorf("open %s: %w", dir, err)), p.lock.Close())
	}
	if err := p.readHead(); err != nil || p.Err() != nil {
		return nil, errors.Join(cmp.Or(p.Err(), fmt.Errorf("open %s: %w", dir, err)), p.db.Close(), p.lock.Close())
	}
	return p, nil
}

// makeFolder is MkdirAll for folders that must outlast a crash.
func makeFolder(disk vfs.FS, path string) error {
	if _, err := disk.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if err := cmp.Or(makeFolder(disk, parent), disk.MkdirAll(path, 0o700)); err != nil {
		return err
	}
	return syncFolder(disk, parent)
}

func syncFolder(disk vfs.FS, path string) error {
	folder, err := disk.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (p *Pebble) openDatabase() (err error) {
	options := pebbleOptions(p.disk, p.fatal)
	options.Lock = p.lock
	p.db, err = pebble.Open(filepath.Join(p.dir, databaseFolder), options)
	return err
}

// Err returns the failure that has ended all writing, if there has been one.
func (p *Pebble) Err() error {
	switch err := p.disk.failure(); {
	case err == nil:
		return nil
	case pebble.IsCorruptionError(err):
		return fmt.Errorf("%s is damaged: %w; restore it from a copy", p.dir, err)
	default:
		return fmt.Errorf("cannot write to %s: %w; what was stored before is safe. Make room and run again", p.dir, err)
	}
}

// PebblePath returns where in dir the store is. The ledgers lie beside that.
func PebblePath(dir string) string { return filepath.Join(dir, databaseFolder) }

// PebbleExists reports whether dir holds a store.
func PebbleExists(dir string) bool {
	_, err := os.Stat(PebblePath(dir))
	return err == nil
}

func (p *Pebble) readHead() error {
	format, err := p.get([]byte(formatKey))
	if errors.Is(err, pebble.ErrNotFound) {
		return p.commit(new(pebble.Batch), pebbleHead{})
	}
	if err != nil {
		return err
	}
	if err := checkFormat(format); err != nil {
		return err
	}
	head, err := p.get([]byte(headKey))
	if err != nil {
		return err
	}
	if _, err := binary.Decode([]byte(head), binary.BigEndian, &p.head); err != nil {
		return err
	}
	return p.readShardHeads()
}

// enter takes inUse for reading, unless it fails. Calls must not nest.
func (p *Pebble) enter() error {
	if p.inUse.RLock(); p.closed {
		p.inUse.RUnlock()
		return ErrClosed
	}
	return nil
}

func (p *Pebble) get(key []byte) (string, error) {
	if err := p.enter(); err != nil {
		return "", err
	}
	defer p.inUse.RUnlock()
	value, closer, err := p.db.Get(key)
	if err != nil {
		return "", err
	}
	text := string(value)
	return text, closer.Close()
}

// commit makes batch, head and the [Format] durable together. Adding to a batch
// that has no index cannot fail, so callers ignore those errors.
func (p *Pebble) commit(batch *pebble.Batch, head pebbleHead) error {
	packed, err := binary.Append(nil, binary.BigEndian, head)
	if err != nil {
		return err
	}
	_ = batch.Set([]byte(headKey), packed, nil)
	_ = batch.Set([]byte(formatKey), formatValue, nil)
	if err := p.write(batch, pebble.Sync); err != nil {
		return err
	}
	p.head = head
	return nil
}

// write applies a batch and closes it. The batch must belong to no database, since a purge may have opened ours again meanwhile.
func (p *Pebble) write(batch *pebble.Batch, options *pebble.WriteOptions) error {
	defer batch.Close()
	if err := p.enter(); err != nil {
		return err
	}
	defer p.inUse.RUnlock()
	p.written.Add(int64(batch.Len()))
	p.disk.try(func() error { return p.db.Apply(batch, options) })
	return p.Err()
}

func key(prefix byte, numbers ...uint64) []byte {
	k := []byte{prefix}
	for _, n := range numbers {
		k = binary.BigEndian.AppendUint64(k, n)
	}
	return k
}

func decodeEntry(seq uint64, value string) Entry {
	return Entry{Position{Seq: seq, Token: binary.BigEndian.Uint64([]byte(value[:8]))}, value[8:]}
}

// mustHold returns [ErrDiverged] unless the journal holds at.
func (p *Pebble) mustHold(at Position) error {
	if err := p.Err(); err != nil {
		return err // the database may show an entry that the disk lacks
	}
	if at == p.head.Last || at == p.head.Floor {
		return nil
	}
	value, err := p.get(key(entryPrefix, at.Seq))
	if errors.Is(err, pebble.ErrNotFound) || err == nil && decodeEntry(at.Seq, value).Position != at {
		return ErrDiverged
	}
	return err
}

// Append implements [Store].
func (p *Pebble) Append(_ context.Context, after Position, data []byte) (Position, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.mustHold(after); err != nil {
		return Position{}, err
	}
	head := p.head
	head.Last = Position{Seq: head.Last.Seq + 1, Token: newToken()}
	head.Size.Journal += int64(len(data))
	batch := new(pebble.Batch)
	_ = batch.Set(key(entryPrefix, head.Last.Seq), append(binary.BigEndian.AppendUint64(nil, head.Last.Token), data...), nil)
	return head.Last, p.commit(batch, head)
}

// scan visits the values from one key up to another until visit returns false.
func (p *Pebble) scan(from, to []byte, visit func(value string) bool) error {
	if err := p.enter(); err != nil {
		return err
	}
	defer p.inUse.RUnlock()
	it, err := p.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return err
	}
	for ok := it.First(); ok; ok = it.Next() {
		if !visit(string(it.Value())) {
			break
		}
	}
	return it.Close()
}

func (p *Pebble) scanEntries(after uint64, visit func(Entry) bool) error {
	return p.scan(key(entryPrefix, after+1), key(entryPrefix, math.MaxUint64), func(value string) bool {
		after++
		return visit(decodeEntry(after, value))
	})
}

// Read implements [Store].
func (p *Pebble) Read(_ context.Context, after Position) (entries []Entry, more bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.mustHold(after); err != nil {
		return nil, false, err
	}
	room := readBytes
	err = p.scanEntries(after.Seq, func(e Entry) bool {
		entries = append(entries, e)
		room -= len(e.Data)
		return room > 0
	})
	return entries, after.Seq+uint64(len(entries)) < p.head.Last.Seq, err
}

// Save implements [Store].
func (p *Pebble) Save(_ context.Context, at Position, write func(emit func([]byte) error) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.mustHold(at); err != nil || at.Seq <= p.head.Checkpoint.Seq {
		return err
	}
	head := p.head
	head.Checkpoint, head.Generation = at, head.Generation+1
	head.Size.Journal, head.Size.Checkpoint = 0, 0
	var parts uint64
	err := write(func(part []byte) error {
		parts++
		head.Size.Checkpoint += int64(len(part))
		batch := new(pebble.Batch)
		_ = batch.Set(key(partPrefix, head.Generation, parts), part, nil)
		return p.write(batch, pebble.NoSync)
	})
	if err != nil {
		return err
	}
	err = p.scanEntries(at.Seq, func(e Entry) bool {
		head.Size.Journal += int64(len(e.Data))
		return true
	})
	if err != nil {
		return err
	}
	batch := new(pebble.Batch)
	_ = batch.DeleteRange(key(partPrefix), key(partPrefix, head.Generation), nil)
	// An attempt that crashed may have left more parts in this generation.
	_ = batch.DeleteRange(key(partPrefix, head.Generation, parts+1), key(partPrefix, head.Generation+1), nil)
	return p.commit(batch, head)
}

// Load implements [Store].
func (p *Pebble) Load(_ context.Context, read func(part string) error) (Position, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var readErr error
	err := p.scan(key(partPrefix, p.head.Generation), key(partPrefix, p.head.Generation+1), func(part string) bool {
		readErr = read(part)
		return readErr == nil
	})
	return p.head.Checkpoint, errors.Join(readErr, err)
}

// Trim implements [Store].
func (p *Pebble) Trim(context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	head := p.head
	head.Floor = head.Checkpoint
	batch := new(pebble.Batch)
	_ = batch.DeleteRange(key(entryPrefix), key(entryPrefix, head.Floor.Seq+1), nil)
	return p.commit(batch, head)
}

// Size implements [Store].
func (p *Pebble) Size(context.Context) (Size, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.enter(); err != nil {
		return Size{}, err
	}
	defer p.inUse.RUnlock()
	tables, err := p.db.EstimateDiskUsage(key(cellPrefix), key(cellPrefix+1))
	return Size{p.head.Size.Journal, p.head.Size.Checkpoint, int64(tables)}, err
}

// SetNote implements [Store]. The note is a file beside the database, so that
// it can be read while the database is locked.
func (p *Pebble) SetNote(_ context.Context, _ string, note []byte) error {
	path := filepath.Join(p.dir, noteFile)
	if p.disk.try(func() error { return os.WriteFile(path+".new", note, 0o600) }) {
		p.disk.try(func() error { return os.Rename(path+".new", path) })
	}
	return p.Err()
}

// PebbleNotes returns the last note left in dir, if there is one.
func PebbleNotes(dir string) ([]string, error) {
	note, err := os.ReadFile(filepath.Join(dir, noteFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return []string{string(note)}, err
}

// Close implements [Store]. It releases the folder even after a failure, which it returns.
func (p *Pebble) Close() error {
	p.inUse.Lock()
	defer p.inUse.Unlock()
	if p.closed {
		return ErrClosed
	}
	p.closed = true
	var err error
	if p.written.Load() < tidyBytes || p.Err() != nil {
		err = p.db.Close()
	} else {
		err = p.closeTidily()
	}
	return cmp.Or(p.Err(), err, p.lock.Close())
}

// tidyBytes is how much must have been written for tidying up to be worth its time.
const tidyBytes = 4 << 20

// closeTidily gives back the space of trimmed entries, old checkpoints and write-ahead
// logs, and leaves nothing for the next start to replay. Its cost follows the size of
// the journal and the checkpoint, and not that of the tables.
func (p *Pebble) closeTidily() error {
	// It waits its turn behind other compactions, which may be long or failing.
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	err := p.db.Compact(ctx, key(entryPrefix), key(partPrefix+1), false)
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	if err := errors.Join(err, p.db.Close()); err != nil || p.Err() != nil {
		return err
	}
	// Pebble keeps its old logs for reuse, and deletes them only as it opens.
	if err := p.openDatabase(); err != nil {
		return err
	}
	return p.db.Close()
}
