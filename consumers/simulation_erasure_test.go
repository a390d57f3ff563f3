package consumers

import (
	"fmt"
	"math"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/shard"
	"github.com/credence-health/credence/internal/store"
	"github.com/credence-health/credence/schemas"
)

// leaver is the patient who may be erased amid the faults.
const leaver = "patient5"

func isLeavers(event schemas.Event) bool {
	text, _ := schemas.AppendEvent(nil, event)
	return strings.Contains(string(text), leaver)
}

func (sim *simulation) erase() {
	sim.erased = true
	sim.faults["erasure"]++
	sim.append("orders", 0, kgo.Record{Value: fmt.Appendf(nil, `{"order":"erase","patients":[%q],"logs":"erase","by":"olive"}`, leaver)})
}

// checkErasure wants the leaver's texts in no shard, and a notice that outranks all their records' results.
func (sim *simulation) checkErasure() {
	if !sim.erased {
		return
	}
	ctx, tables := sim.t.Context(), &simStore{&process{world: sim.world, instant: true}, sim.redis.journal.generation}
	shards := shard.NewReader(tables, new([store.Shards]shard.Progress), new(shard.HeadCache))
	sim.check(shards.Keys(ctx, "", func(keys []store.Scan) error {
		rows, err := shards.Rows(ctx, keys)
		for i := range rows {
			for _, row := range rows[i] {
				// A repeat of a read that names only a resource no longer leads to anybody.
				nobodys := strings.Contains(row.Value, "AuditEvent") && !strings.Contains(row.Value, "Patient")
				if strings.Contains(row.Value, noteOn(leaver)) && !nobodys || keys[i].Key[1:] == leaver {
					sim.t.Errorf("not forgotten: the key %q has %q", keys[i].Key, row)
				}
			}
		}
		return err
	}))

	firstNotice, lastResult := int64(math.MaxInt64), int64(0)
	for p, log := range sim.logs {
		for i := 0; i < len(log) && p.Topic == "reliability"; i++ {
			switch result, _ := schemas.DecodeResult(log[i].Value); r := result.(type) {
			case *schemas.Erasure:
				firstNotice = min(firstNotice, r.Revision)
			case *schemas.Reliability:
				if r.Patient == leaver && !r.Withdrawn {
					lastResult = max(lastResult, r.Revision)
				}
			}
		}
	}
	if firstNotice == math.MaxInt64 || lastResult > firstNotice {
		sim.t.Errorf("not forgotten: the first notice has revision %d, and a result %d", firstNotice, lastResult)
	}
}
