package cli

import (
	"context"
	"errors"

	"github.com/credence-health/credence/producers"
)

type publishCommand struct {
	Paths []string `arg:"" name:"path" help:"Files, folders, or - for standard input."`
}

func (*publishCommand) Help() string {
	return `Reads what run reads and sends it, evidence before questions. It creates the topics that are missing and returns once Kafka has acknowledged everything. Publishing the same files again counts nothing twice.

	credence publish --brokers localhost:9092 examples/story`
}

func (c *publishCommand) Run(ctx context.Context, app *app) error {
	if err := app.needKafka(); err != nil {
		return err
	}
	reader, err := app.reader(true)
	if err != nil {
		return err
	}
	publisher, err := producers.NewPublisher(ctx, app.Kafka)
	if err != nil {
		return err
	}
	refusals := refusalPrinter{app: app} // of the reader and of the broker
	load := newLoad(c.Paths)
	err = publisher.PublishLoad(ctx, load, reader.Paths(ctx, c.Paths...), refusals.print)
	refusals.close()
	if err := errors.Join(err, publisher.Close()); err != nil {
		return err
	}
	read := reader.Summary()
	verb := "Published"
	if refusals.total > read.Refused {
		verb = "Read" // the counts include what the broker refused
	}
	read.Refused = refusals.total
	s := app.screenOn(app.Stderr)
	s.reading(verb, read)
	s.load(load, read)
	if err := s.Flush(); err != nil {
		return err
	}
	return outcome(read)
}
