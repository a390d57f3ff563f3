package payload

import (
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/credence-health/credence/producers"
	"github.com/credence-health/credence/schemas"
)

// A Row is the columns of a message.
type Row object

// unavailable is what Debezium writes for a large value that a change has left as it was.
const unavailable = "__debezium_unavailable_value"

// Cells lists the columns by name. Those of a nested row are named like doctor.npi.
func (r Row) Cells() []producers.Cell { return appendCells(make([]producers.Cell, 0, len(r)), "", r) }

func appendCells(cells []producers.Cell, prefix string, o object) []producers.Cell {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		column := prefix + name
		if len(column) > schemas.MaxNameBytes { // or one long name could be repeated for each value under it
			continue
		}
		if nested, isObject := o[name].(object); isObject {
			cells = appendCells(cells, column+".", nested)
		} else {
			cells = append(cells, cellOf(column, o[name]))
		}
	}
	return cells
}

func cellOf(column string, v value) producers.Cell {
	cell := producers.Cell{Column: column}
	switch v := v.(type) {
	case bool:
		cell.Text = strconv.FormatBool(v)
	case number:
		cell.Text, cell.Kind = string(v), producers.NumberCell
	case moment:
		cell.Text = v.String()
	case string:
		cell.Text = v
	case []byte:
		if cell.Text = unavailable; string(v) != unavailable {
			cell.Text = hex.EncodeToString(v)
		}
	case list:
		items := make([]string, len(v))
		for i, item := range v {
			part := cellOf("", item)
			items[i], cell.Kind = part.Text, max(cell.Kind, part.Kind)
		}
		cell.Text = strings.Join(items, ";")
	}
	if cell.Text == unavailable {
		cell.Text, cell.Kind = "", producers.WithheldCell
	}
	return cell
}

// HasFieldObjects reports whether a row is a record as JSON has it, which no spreadsheet could hold.
func (r Row) HasFieldObjects() bool {
	fields, _ := r["fields"].(list)
	return slices.ContainsFunc(fields, func(v value) bool {
		_, isObject := v.(object)
		return isObject
	})
}

// JSON returns the row as an object, with its times as text.
func (r Row) JSON() ([]byte, error) {
	data, err := json.Marshal(object(r), json.Deterministic(true))
	if err != nil {
		return nil, schemas.Refusal(schemas.CauseMalformed, "the row holds text that is not UTF-8")
	}
	return data, nil
}

// MarshalJSONTo implements [json.MarshalerTo].
func (n number) MarshalJSONTo(e *jsontext.Encoder) error { return e.WriteValue(jsontext.Value(n)) }

// Text returns the whole message that one column holds, as in an outbox table.
func (r Row) Text(column string) ([]byte, error) {
	for name, v := range r {
		if !strings.EqualFold(name, column) {
			continue
		}
		if nested, isObject := v.(object); isObject {
			return Row(nested).JSON()
		}
		if text, isText := textOf(v); isText && string(text) != unavailable {
			return text, nil
		}
	}
	return nil, schemas.Refusal(schemas.CauseMissing, "the row has no message in the column %q", column)
}
