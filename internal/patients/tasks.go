package patients

import (
	"cmp"
	"context"
	"slices"

	"github.com/credence-health/credence/internal/pack"
	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
)

// A task is a reason to look whether some results are needed. Doing one twice is harmless.
type task struct {
	kind  taskKind
	cell  store.Cell // without a field, where the task is about a whole key
	order int64      // in which tasks arose
	list  *taskList
	done  bool
}

// The values of a taskKind are stored.
type taskKind byte

const (
	answerRecord   taskKind = iota // that has a new version
	answerQuestion                 // that was asked
	reviseAudit                    // whose past accesses an undo or late FHIR has changed
	recheckRecord                  // whose newest result is out of date
	recheckPatient                 // some of whose records are by an agent whose verdict flipped
	recheckAgent                   // whose verdict flipped
	tellErasure                    // of a patient, with what the notice says as the field
)

// A taskList is the tasks that arose in one shard between two commits. Most are
// done by then. The rest are stored as one row, which is deleted when they all are.
type taskList struct {
	shard  store.Shard
	tasks  []*task // until it is stored
	number int64   // once it is
	left   int     // tasks that are not done; -1 while they are in the store alone
}

// maxQueued bounds each queue. Further tasks wait in the store alone.
const maxQueued = 100_000

// A taskBoard has an owner's tasks. Those of each kind are done in order.
type taskBoard struct {
	records, questions, rechecks queue

	shards   [store.Shards]shardTasks
	unqueued int // tasks in the lists that no queue had room for
	unloaded int // stored lists whose tasks are in no queue
	order    int64
	changed  shard.Set // whose lists must be written or deleted
}

type shardTasks struct {
	queued, unqueued *taskList // since the last commit
	notices          *taskList // likewise, and apart so that no other task keeps an erased id in the store
	stored           []*taskList
}

func (b *taskBoard) queueOf(kind taskKind) *queue {
	switch kind {
	case answerRecord, tellErasure:
		return &b.records
	case answerQuestion, reviseAudit:
		return &b.questions
	default:
		return &b.rechecks
	}
}

func (b *taskBoard) add(kind taskKind, cell store.Cell) {
	b.order++
	t, q, list := &task{kind: kind, cell: cell, order: b.order}, b.queueOf(kind), &b.shards[cell.Shard].queued
	switch {
	case kind == tellErasure:
		list = &b.shards[cell.Shard].notices
		q.push(t)
	case q.len() < maxQueued:
		q.push(t)
	default:
		list = &b.shards[cell.Shard].unqueued
		b.unqueued++
	}
	if *list == nil {
		*list = &taskList{shard: cell.Shard}
	}
	t.list = *list
	t.list.tasks, t.list.left = append(t.list.tasks, t), t.list.left+1
	b.changed.Add(cell.Shard)
}

func (b *taskBoard) finish(t *task) {
	if t.done {
		return
	}
	t.done = true
	if t.list.left--; t.list.left == 0 {
		b.changed.Add(t.list.shard)
	}
}

// waiting reports whether any task has yet to be begun.
func (b *taskBoard) waiting() bool {
	return b.records.len()+b.questions.len()+b.rechecks.len()+b.unqueued+b.unloaded > 0
}

// write stores the new lists that have tasks left, and deletes the old ones that have none.
func (b *taskBoard) write(tx *shard.Tx) {
	for s := range b.changed.Each() {
		lists := &b.shards[s]
		lists.stored = slices.DeleteFunc(lists.stored, func(l *taskList) bool {
			if l.left == 0 {
				tx.Set(numberedCell(s, tasksKey, l.number), "")
			}
			return l.left == 0
		})
		for _, l := range []*taskList{lists.notices, lists.queued, lists.unqueued} {
			if l != nil && l.left > 0 {
				l.store(tx)
				lists.stored = append(lists.stored, l)
			}
		}
		if lists.unqueued != nil {
			lists.unqueued.left = -1
			b.unloaded++
		}
		lists.notices, lists.queued, lists.unqueued = nil, nil, nil
		first := tx.Head(s).NextTaskList
		if len(lists.stored) > 0 {
			first = lists.stored[0].number
		}
		if first != tx.Head(s).FirstTaskList {
			tx.Change(s).FirstTaskList = first
		}
	}
	b.changed, b.unqueued = shard.Set{}, 0
}

// packTasks packs those that are not done.
func packTasks(tasks []*task) string {
	var w pack.Writer
	var order int64
	for _, t := range tasks {
		if !t.done {
			w.Byte(byte(t.kind))
			w.Text(t.cell.Key)
			w.Text(t.cell.Field)
			w.Int(t.order - order)
			order = t.order
		}
	}
	return string(w)
}

func (l *taskList) store(tx *shard.Tx) {
	head, row := tx.Change(l.shard), packTasks(l.tasks)
	l.tasks, l.number = nil, head.NextTaskList
	head.NextTaskList++
	tx.Set(numberedCell(l.shard, tasksKey, l.number), row)
}

// adopt notes the lists that an earlier owner left in a shard.
func (b *taskBoard) adopt(s store.Shard, head shard.Head) {
	for number := head.FirstTaskList; number < head.NextTaskList; number++ {
		b.shards[s].stored = append(b.shards[s].stored, &taskList{shard: s, number: number, left: -1})
		b.unloaded++
	}
}

// load queues the tasks of stored lists, the oldest of each shard first, while there is room.
func (b *taskBoard) load(ctx context.Context, tx *shard.Tx) error {
	var loaded []*task
	for b.unloaded > 0 && b.records.len()+b.questions.len()+b.rechecks.len()+len(loaded) < maxQueued/2 {
		var lists []*taskList
		var cells []store.Cell
		for s := range b.shards {
			if i := slices.IndexFunc(b.shards[s].stored, func(l *taskList) bool { return l.left < 0 }); i >= 0 {
				l := b.shards[s].stored[i]
				lists, cells = append(lists, l), append(cells, numberedCell(l.shard, tasksKey, l.number))
			}
		}
		rows, err := tx.Get(ctx, cells)
		if err != nil {
			return err
		}
		for i, l := range lists {
			if loaded, err = l.unpack(loaded, rows[i]); err != nil {
				return err
			}
			if b.unloaded--; l.left == 0 {
				b.changed.Add(l.shard)
			}
		}
	}
	slices.SortFunc(loaded, func(t, u *task) int { return cmp.Compare(t.order, u.order) })
	for _, t := range loaded {
		b.queueOf(t.kind).push(t)
		b.order = max(b.order, t.order)
	}
	return nil
}

func (l *taskList) unpack(tasks []*task, row string) ([]*task, error) {
	r := pack.NewReader(row)
	var order int64
	for l.left = 0; r.More(); l.left++ {
		t := &task{kind: taskKind(r.Byte()), cell: store.Cell{Shard: l.shard, Key: r.Text(), Field: r.Text()}, list: l}
		order += r.Int()
		t.order, tasks = order, append(tasks, t)
	}
	return tasks, r.Err()
}

// A queue is first in, first out. The zero value is empty.
type queue struct{ tasks []*task }

func (q *queue) len() int { return len(q.tasks) }

func (q *queue) push(t *task) { q.tasks = append(q.tasks, t) }

// pop takes up to n tasks.
func (q *queue) pop(n int) []*task {
	n = min(n, len(q.tasks))
	taken := slices.Clone(q.tasks[:n])
	clear(q.tasks[:n])
	q.tasks = q.tasks[n:]
	return taken
}
