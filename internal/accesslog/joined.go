package accesslog

import (
	"context"
	"slices"
	"time"

	"github.com/credence-health/credence/auditrec"
	"github.com/credence-health/credence/internal/shard"
)

// logsOf fetches the directories of a patient's logs: under one id, and under the others that are joined to it.
func logsOf(ctx context.Context, r shard.Source, patient string, joined []string) ([]directory, error) {
	if patient == "" { // that log has the reads of patients who are not known
		return []directory{{table: logs}}, nil
	}
	found, err := logs.get(ctx, r, append([]string{patient}, joined...))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found, func(d directory) bool { return d.owner != patient && d.empty() }), nil
}

// readJoined lets use go once through some logs as if they were one. What it makes of that is void after an error.
func (l *loader) readJoined(ctx context.Context, r shard.Source, directories []directory, use func(auditrec.Log)) error {
	if len(directories) == 1 {
		return l.read(ctx, r, &directories[0], nil, use)
	}
	var all []auditrec.Entry
	for i := range directories {
		if err := l.walk(ctx, r, &directories[i], nil, func(e *auditrec.Entry) bool { all = append(all, *e); return true }); err != nil {
			return err
		}
	}
	use(auditrec.LogOf(all))
	return nil
}

// EachTime visits the time of each access that is logged under some ids, withdrawn ones included.
func EachTime(ctx context.Context, r shard.Source, patients []string, visit func(time.Time)) error {
	directories, err := logsOf(ctx, r, patients[0], patients[1:])
	if err != nil {
		return err
	}
	return new(loader).readJoined(ctx, r, directories, func(log auditrec.Log) {
		for e := range log {
			if !e.Repeat {
				visit(e.Time.Time())
			}
		}
	})
}
