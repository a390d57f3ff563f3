package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/credence-health/credence/internal/auth"
	"github.com/credence-health/credence/internal/ledger"
	"github.com/credence-health/credence/internal/web"
)

type tokenCommand struct {
	Create createTokenCommand `cmd:"" help:"Make a token and print it, this once."`
	Link   linkTokenCommand   `cmd:"" help:"Print a link that signs a browser in, once."`
	List   listTokensCommand  `cmd:"" help:"List the tokens, without their secrets."`
	Revoke revokeTokenCommand `cmd:"" help:"End a token at once, on every worker."`
}

// withTokens leaves the pipeline's store alone, which a server may be holding.
func (a *app) withTokens(do func(*auth.Tokens) error) error {
	if a.Data == "" && len(a.Kafka.Brokers) == 0 {
		return usagef("say where the tokens are: --data DIR or --brokers HOST:PORT, as for serve")
	}
	embedded, err := a.embedded()
	if err != nil {
		return err
	}
	store := ledger.Folder(a.Data)
	if !embedded {
		if store, err = ledger.Kafka(a.Kafka); err != nil {
			return usageError{err}
		}
	}
	defer store.Close()
	return do(auth.NewTokens(store))
}

type grantFlags struct {
	Name    string `once:"" placeholder:"TEXT" help:"Who will use it, as the log of reads will show. By default the role."`
	Patient string `once:"" placeholder:"ID" help:"The patient whom the role patient is bound to."`

	Practitioner string `once:"" placeholder:"ID" help:"The practitioner whom a clinician confirms entries as. Without it they confirm none."`
}

func (f grantFlags) grant(role auth.Role, lifetime time.Duration) (auth.Grant, error) {
	g := auth.Grant{Name: f.Name, Role: role, Patient: f.Patient, Practitioner: f.Practitioner, Lifetime: lifetime}
	if g.Name == "" {
		g.Name = string(role)
	}
	if err := g.Validate(); err != nil {
		return g, usageError{err}
	}
	return g, nil
}

type createTokenCommand struct {
	Role    auth.Role     `once:"" placeholder:"ROLE" help:"ingest, clinician, officer, patient or admin."`
	Grant   grantFlags    `embed:""`
	Expires time.Duration `once:"" default:"2160h" help:"How long it works; 0 for no end. The default is 90 days."`
}

func (*createTokenCommand) Help() string {
	return `Only the token goes to standard output, and only its hash is kept. It works at once on a running server.

	TOKEN=$(credence token create --data DIR --role ingest --name "Lab export")`
}

func (c *createTokenCommand) Run(ctx context.Context, app *app) error {
	grant, err := c.Grant.grant(c.Role, c.Expires)
	if err != nil {
		return err
	}
	return app.withTokens(func(tokens *auth.Tokens) error {
		token, secret, err := tokens.Create(ctx, grant)
		if err != nil {
			return err
		}
		app.notef("made the %s token %s, which expires: %s", token.Role, token.ID, expiry(token))
		_, err = fmt.Fprintln(app.Stdout, secret)
		return err
	})
}

type linkTokenCommand struct {
	Role  auth.Role  `once:"" default:"officer" help:"officer, clinician, patient or admin."`
	Grant grantFlags `embed:""`
	// The link points at where serve is found with the same settings.
	Listen string `name:"listen" default:"127.0.0.1:8480" placeholder:"HOST:PORT" help:"Address of the server, as for serve."`
	Cert   string `name:"http.tls.cert" placeholder:"FILE" help:"As for serve. If set, the link is https."`
	URL    string `name:"http.url" placeholder:"URL" help:"Where browsers reach Credence. By default --listen tells."`
}

func (c *linkTokenCommand) Run(ctx context.Context, app *app) error {
	grant, err := c.Grant.grant(c.Role, 0)
	if err != nil {
		return err
	}
	return app.withTokens(func(tokens *auth.Tokens) error {
		_, secret, err := tokens.CreateLink(ctx, grant)
		if err != nil {
			return err
		}
		app.notef("this link works once, within %.0f minutes", auth.LinkLifetime.Minutes())
		_, err = fmt.Fprintln(app.Stdout, web.Options{Listen: c.Listen, Cert: c.Cert, URL: c.URL}.Link(secret))
		return err
	})
}

type listTokensCommand struct {
	All bool `once:"" help:"Also list those that have expired or were revoked."`
}

func (c *listTokensCommand) Run(ctx context.Context, app *app) error {
	return app.withTokens(func(tokens *auth.Tokens) error {
		list, err := tokens.List(ctx)
		if err != nil {
			return err
		}
		list = slices.DeleteFunc(list, func(t auth.Token) bool { return !c.All && t.Check(time.Now()) != nil })
		if app.wantsTable() {
			g := newGrid("ID", "Name", "Role", "Patient", "Kind", "Expires")
			for _, t := range list {
				g.add(t.ID, t.Name, strings.Trim(fmt.Sprint(t.Roles()), "[]"), t.Patient, string(t.Kind), expiry(t))
			}
			return g.write(app.screen())
		}
		for _, t := range list {
			if err := app.printJSON(t); err != nil {
				return err
			}
		}
		return nil
	})
}

func expiry(t auth.Token) string {
	switch {
	case !t.Revoked.IsZero():
		return "revoked"
	case t.Expires.IsZero():
		return "never"
	}
	return t.Expires.Format("2006-01-02 15:04 MST")
}

type revokeTokenCommand struct {
	ID string `arg:"" help:"The token's id, as list shows it."`
}

func (c *revokeTokenCommand) Run(ctx context.Context, app *app) error {
	return app.withTokens(func(tokens *auth.Tokens) error {
		if err := tokens.Revoke(ctx, c.ID); err != nil {
			return err
		}
		app.notef("revoked the token %s", c.ID)
		return nil
	})
}
