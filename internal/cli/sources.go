package cli

import (
	"context"
	"iter"

	"github.com/credence-health/credence/internal/sources"
	"github.com/credence-health/credence/producers"
)

// loadSources gives the sources the settings for files as their defaults, and finds any fault in them.
func (a *app) loadSources() ([]sources.Source, error) {
	a.Sources.Reading = a.Files
	list, err := a.Sources.Load(a.Kafka.Namespace)
	if err != nil {
		return nil, usageError{err}
	}
	return list, nil
}

// sampleSources yields the first events of each source, and says how many sources there are.
func (a *app) sampleSources(ctx context.Context, r *producers.Reader) (iter.Seq2[producers.Item, error], int, error) {
	if a.Sources.File == "" {
		return nil, 0, usagef("name a file, a folder or - for standard input, or give --sources")
	}
	list, err := a.loadSources()
	if err == nil {
		err = a.needKafka()
	}
	return sources.Sample(ctx, a.Kafka, list, r), len(list), err
}
