package publisher

import (
	"strconv"

	"github.com/credence-health/credence/schemas"
)

// An Origin is a place in the input.
type Origin struct {
	Path string
	Line int // from 1, or 0 for a file as a whole
}

// String returns "path:line", or the path alone for a whole file.
func (o Origin) String() string {
	if o.Line == 0 {
		return o.Path
	}
	return o.Path + ":" + strconv.Itoa(o.Line)
}

// An Item is either a valid event or the reason that some input was refused.
type Item struct {
	Event  schemas.Event
	Origin Origin
	Err    *schemas.InvalidError
}
