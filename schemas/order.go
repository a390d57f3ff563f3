package schemas

import "github.com/go-json-experiment/json"

// An Order changes what Credence holds in a way that no producer may. It is no
// event: it comes only from its command, its route, or the [OrderTopic].
type Order struct {
	Action OrderAction `json:"order"`
	Load   string      `json:"load"` // its id
	By     string      `json:"by"`   // who gave it
}

// An OrderAction is what an order asks for.
type OrderAction string

// OrderUndo takes back a load.
const OrderUndo OrderAction = "undo"

// DecodeOrder reads a message of the [OrderTopic]. An error is an [*InvalidError].
func DecodeOrder(message []byte) (o Order, err error) {
	if json.Unmarshal(message, &o, json.RejectUnknownMembers(true)) != nil {
		return o, refuse(CauseMalformed, `an order is a JSON object with the keys "order", "load" and "by"`)
	}
	return o, o.Validate()
}

// Validate returns an [*InvalidError] for an order that cannot be carried out.
func (o Order) Validate() error {
	switch {
	case o.Action != OrderUndo:
		return refuse(CauseUnknownType, `"order" must be %q`, OrderUndo)
	case o.By == "" || len(o.By) > MaxNameBytes:
		return refuse(CauseMissing, `"by" must say who gave the order, in at most %d bytes`, MaxNameBytes)
	}
	return CheckLoadID(o.Load)
}
