package payload

import (
	"strings"
	"time"

	"github.com/credence-health/credence/schemas"
)

// debeziumOps are by the value of "op".
var debeziumOps = map[string]Op{"c": Put, "r": Put, "u": Update, "d": Delete, "t": Truncate, "m": Remark}

var errNoAfter = schemas.Refusal(schemas.CauseMalformed, `the change has no row under "after": only Debezium's connectors for relational databases are read`)

// changeOf reads Debezium's envelope, or a row that may have been flattened out of one.
func changeOf(o object) (Change, error) {
	word, _ := o["op"].(string)
	op, known := debeziumOps[word]
	source, hasSource := o["source"].(object)
	_, hasBefore := o["before"]
	_, hasAfter := o["after"]
	if !known || !hasSource && !hasBefore && !hasAfter {
		return flattened(o), nil
	}
	change := Change{Op: op, Captured: true, Time: firstTime(source["ts_ms"], o["ts_ms"])}
	switch op {
	case Delete:
		change.Row, _ = o["before"].(object)
	case Put, Update:
		if change.Row, _ = o["after"].(object); change.Row == nil {
			return Change{}, errNoAfter
		}
	}
	return change, nil
}

// flattened reads the columns that Debezium's ExtractNewRecordState can add to a row, and takes them out.
func flattened(o object) Change {
	word, _ := o["__op"].(string)
	op, named := debeziumOps[word]
	deleted, marked := o["__deleted"]
	change := Change{Op: op, Row: o, Time: firstTime(o["__source_ts_ms"], o["__ts_ms"])}
	if change.Captured = named || marked || !change.Time.IsZero(); deleted == "true" || deleted == true {
		change.Op = Delete
	}
	for column := range o {
		if change.Captured && strings.HasPrefix(column, "__") {
			delete(o, column)
		}
	}
	return change
}

// firstTime passes over a 0, which some connectors give for the rows of a snapshot.
func firstTime(millis ...value) time.Time {
	for _, v := range millis {
		if n, _ := integerOf(v); n > 0 {
			return moment{n, Unit{time.Millisecond, instant}}.time()
		}
	}
	return time.Time{}
}
