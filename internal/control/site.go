package control

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/admin"
	"github.com/credence-health/credence/schemas"
)

// A [Client] is an [admin.Site]: each method is one call of the same at the server.

type nothing struct{}

func handleSite(mux *http.ServeMux, site admin.Site) {
	answer(mux, "/loads", func(ctx context.Context, _ nothing) ([]consumers.Load, error) { return site.Loads(ctx) })
	answer(mux, "/holds", func(ctx context.Context, _ nothing) ([]consumers.Hold, error) { return site.Holds(ctx) })
	answer(mux, "/holdings", site.Holdings)
	answer(mux, "/swept", func(ctx context.Context, _ nothing) (bool, error) { return site.Swept(ctx) })
	answer(mux, "/orders", func(ctx context.Context, o schemas.Order) (nothing, error) { return nothing{}, site.Give(ctx, o) })
}

func answer[In, Out any](mux *http.ServeMux, path string, do func(context.Context, In) (Out, error)) {
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var in In
		var out Out
		err := json.UnmarshalRead(r.Body, &in)
		if err == nil {
			out, err = do(r.Context(), in)
		}
		if err == nil {
			err = json.MarshalWrite(w, out)
		}
		fail(w, err)
	})
}

func ask[Out, In any](ctx context.Context, c *Client, path string, in In) (out Out, err error) {
	text, err := json.Marshal(in)
	if err == nil {
		text, err = c.call(ctx, path, text)
	}
	if err == nil {
		err = json.Unmarshal(text, &out)
	}
	return out, err
}

// Loads is [consumers.View.Loads].
func (c *Client) Loads(ctx context.Context) ([]consumers.Load, error) {
	return ask[[]consumers.Load](ctx, c, "/loads", nothing{})
}

// Holds is [consumers.View.Holds].
func (c *Client) Holds(ctx context.Context) ([]consumers.Hold, error) {
	return ask[[]consumers.Hold](ctx, c, "/holds", nothing{})
}

// Holdings is [consumers.View.Holdings].
func (c *Client) Holdings(ctx context.Context, patient string) (consumers.Holdings, error) {
	return ask[consumers.Holdings](ctx, c, "/holdings", patient)
}

// Swept is [consumers.View.Swept].
func (c *Client) Swept(ctx context.Context) (bool, error) {
	return ask[bool](ctx, c, "/swept", nothing{})
}

// Give returns once an order is durable.
func (c *Client) Give(ctx context.Context, order schemas.Order) error {
	_, err := ask[nothing](ctx, c, "/orders", order)
	return err
}
