package publisher_test

import (
	"context"
	"log"
	"time"

	"github.com/credence-health/credence/producers/publisher"
	"github.com/credence-health/credence/schemas"
)

func Example() {
	ctx := context.Background()
	p, err := publisher.New(ctx, publisher.Kafka{Brokers: []string{"localhost:9092"}, Namespace: schemas.DefaultNamespace})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	if err := p.Publish(ctx, &schemas.Access{Time: time.Now(), Doctor: "004417", Patient: "0031"}); err != nil {
		log.Print(err)
	}
}
