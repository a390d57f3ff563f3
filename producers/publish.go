package producers

import (
	"context"

	"github.com/credence-health/credence/producers/publisher"
	"github.com/credence-health/credence/schemas"
)

// These are the types of package [publisher], so that a program that reads files
// and publishes them needs one import.
type (
	// A Publisher sends events to Credence's topics.
	Publisher = publisher.Publisher
	// A RefusedError lists the events that could not be published.
	RefusedError = publisher.RefusedError
	// A Refusal is an event that could not be published.
	Refusal = publisher.Refusal

	// An Item is either a valid event or the reason that some input was refused.
	Item = publisher.Item
	// An Origin is a place in the input.
	Origin = publisher.Origin

	// Kafka says how a [Publisher] and [Tail] reach the brokers.
	Kafka = publisher.Kafka
	// TLS turns on encryption.
	TLS = publisher.TLS
	// SASL logs in.
	SASL = publisher.SASL
	// Secret is a string that prints masked.
	Secret = publisher.Secret
)

// NewPublisher is [publisher.New].
func NewPublisher(ctx context.Context, k Kafka) (*Publisher, error) { return publisher.New(ctx, k) }

// Rounds is [publisher.Rounds].
const Rounds = publisher.Rounds

// RoundOf is [publisher.RoundOf].
func RoundOf(event schemas.Event) (round int, asks bool) { return publisher.RoundOf(event) }
