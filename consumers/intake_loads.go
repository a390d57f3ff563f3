package consumers

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/internal/versions"
	"github.com/credence-health/credence/schemas"
)

// A namedLoad is the one that the batch's last message named. The next most often names it too.
type namedLoad struct {
	id    string
	key   schemas.LoadKey // 0 if it is past undoing
	tally *state.Load
}

// joinLoad puts the load that a message names, if any, in its stamp and in the batch.
func (in *intake) joinLoad(m *kgo.Record, stamp *schemas.Stamp) error {
	var id, name, sender []byte
	for _, h := range m.Headers {
		switch h.Key {
		case schemas.HeaderLoad:
			id = h.Value
		case schemas.HeaderLoadName:
			name = h.Value
		case schemas.HeaderLoadSender:
			sender = h.Value
		}
	}
	if id == nil {
		return nil
	}
	last := in.load
	if last.id == "" || last.id != string(id) || last.key != 0 && (name != nil || sender != nil || stamp.Millis < last.tally.Time.UnixMilli()) {
		load := schemas.Load{ID: string(id), Name: string(name), Sender: string(sender)}.Shortened()
		if err := schemas.CheckLoadID(load.ID); err != nil {
			return err
		}
		in.load = namedLoad{id: load.ID}
		// A rebuild meets loads that are past undoing. Their events need no key, unless they were undone.
		if _, undone := in.undone[load.Key()]; undone || !versions.Expired(stamp.Millis, time.Now().UnixMilli()) {
			in.load.key, in.load.tally = load.Key(), in.batch.Load(load, time.UnixMilli(stamp.Millis).UTC())
		}
	}
	stamp.Load = in.load.key
	if ordered, undone := in.undone[stamp.Load]; undone && stamp.Millis > ordered {
		return &schemas.InvalidError{Cause: schemas.CauseInvalid, Detail: "its load has been undone: send it again with another " + schemas.HeaderLoad}
	}
	return nil
}
