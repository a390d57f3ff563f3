package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/control"
	"github.com/credence-health/credence/internal/store"
)

// withFolder lends out the pipeline of --data or, while serve holds that folder, the server.
func (a *app) withFolder(ctx context.Context, opened func(*consumers.Embedded) error, served func(*control.Client) error) error {
	if !store.PebbleExists(a.Data) {
		return fmt.Errorf("%s holds no Credence store", a.Data)
	}
	pipeline, err := consumers.Open(ctx, a.Data, a.pipelineSettings())
	if errors.Is(err, consumers.ErrLocked) {
		if server, absent := control.Dial(a.Data); absent == nil {
			return served(server)
		}
	}
	if err != nil {
		return err
	}
	return cmp.Or(opened(pipeline), pipeline.Close())
}
