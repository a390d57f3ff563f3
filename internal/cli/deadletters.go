package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/credence-health/credence/consumers/deadletter"
	"github.com/credence-health/credence/schemas"
)

type deadLettersCommand struct {
	List   listLettersCommand   `cmd:"" help:"List refused messages with their causes."`
	Resend resendLettersCommand `cmd:"" help:"Send refused messages to their topics again."`
}

type letterFilter struct {
	Cause  []schemas.Cause `once:"" placeholder:"CODE" help:"Only these causes, such as future_time."`
	Topic  []string        `once:"" placeholder:"NAME" help:"Only messages from these topics, such as ratings."`
	Origin []string        `once:"" placeholder:"ORIGIN" help:"Only these messages, such as credence.ratings/2@17."`
}

// letters yields the whole dead letters that the filter lets through.
func (f letterFilter) letters(ctx context.Context, app *app) (iter.Seq2[deadletter.Letter, error], error) {
	for _, cause := range f.Cause {
		if !slices.Contains(schemas.Causes(), cause) {
			return nil, usagef("no cause %q: choose from %s", cause, schemas.Causes())
		}
	}
	topics := make([]string, len(f.Topic))
	for i, name := range f.Topic {
		var err error
		if topics[i], err = app.topic(name, schemas.InputTopics()); err != nil {
			return nil, err
		}
	}
	return func(yield func(deadletter.Letter, error) bool) {
		for d, err := range deadletter.All(ctx, app.Kafka) {
			if incomplete, ok := errors.AsType[*deadletter.UnreadableError](err); ok {
				app.notef("%v", incomplete)
				continue
			}
			wanted := err != nil || allows(f.Cause, d.Cause) && allows(topics, d.Topic) && allows(f.Origin, d.Origin())
			if wanted && !yield(d, err) {
				return
			}
		}
	}, app.needKafka()
}

func allows[T comparable](only []T, value T) bool {
	return len(only) == 0 || slices.Contains(only, value)
}

type listLettersCommand struct {
	Filter letterFilter `embed:""`
}

func (*listLettersCommand) Help() string {
	return `Lists each refused message once, with its parts joined. The table leaves out the content, which can be patient data; json has it.

	credence dead-letters list --topic ratings`
}

func (c *listLettersCommand) Run(ctx context.Context, app *app) error {
	letters, err := c.Filter.letters(ctx, app)
	if err != nil {
		return err
	}
	if app.wantsTable() {
		return showLetters(app.screen(), letters)
	}
	out := app.jsonLines()
	for d, err := range letters {
		if err == nil {
			err = out.marshal(showDeadLetter(d))
		}
		if err != nil {
			return errors.Join(err, out.close())
		}
	}
	return out.close()
}

func showLetters(s *screen, letters iter.Seq2[deadletter.Letter, error]) error {
	const shown = 50
	g, causes, total := newGrid("Origin", "Cause", "Size"), map[schemas.Cause]int{}, 0
	for d, err := range letters {
		if err != nil {
			return err
		}
		causes[d.Cause]++
		if total++; total <= shown {
			g.add(d.Origin(), string(d.Cause), counted(len(d.Value), "byte")).note = d.Detail
		}
	}
	text := counted(total, "dead letter")
	for _, cause := range mostFirst(causes) {
		text += fmt.Sprintf(", %s %s", number(causes[cause]), cause)
	}
	if total > shown {
		text += fmt.Sprintf(". The first %d are shown: narrow them with --cause or --topic, or use --format json", shown)
	}
	if total > 0 {
		g.layOut(s)
		s.line("")
	}
	s.prose(plain, 0, text+".")
	return s.Flush()
}

type resendLettersCommand struct {
	Filter letterFilter `embed:""`
}

func (*resendLettersCommand) Help() string {
	return `Sends each original key, value and headers to the topic that it came from. That helps once the cause is gone, as when a date is no longer in the future; otherwise the message is refused again. The letters stay until they expire. A resent message keeps the place of its first publication among the versions of its event.

	credence dead-letters resend --cause future_time`
}

func (c *resendLettersCommand) Run(ctx context.Context, app *app) error {
	letters, err := c.Filter.letters(ctx, app)
	if err != nil {
		return err
	}
	refused := false
	sent, err := deadletter.Resend(ctx, app.Kafka, letters, func(d deadletter.Letter, why error) {
		refused = true
		app.notef("%s was not resent: %v", d.Origin(), why)
	})
	app.notef("resent %s", counted(sent, "message"))
	if err == nil && refused {
		return errRefused
	}
	return err
}
