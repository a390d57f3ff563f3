package admin

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/schemas"
)

// A Remainder is a place that can still have a patient's data after their erasure. Its texts make
// the sentence "Where may hold What until Until".
type Remainder struct {
	Where string    `json:"where"`
	What  string    `json:"what"`
	Until string    `json:"until"`
	By    time.Time `json:"by,omitzero"` // when that is at the latest, if nobody has to act
}

const untilTrimmed = "you run credence export and then credence trim"

var unswept = Remainder{Where: "The store", What: "FHIR resources, and ids in its indexes and journal", Until: "the running pipeline has swept it"}

func (a Admin) remainders(ctx context.Context) (list []Remainder) {
	if a.Folder {
		list = append(list, Remainder{Where: "The folder's files", What: "deleted values, and the id in the ledgers", Until: untilTrimmed})
	}
	if a.Kafka != nil {
		list = append(list,
			Remainder{Where: "The input topics", What: "the raw events", Until: untilTrimmed},
			Remainder{Where: "The topics of orders, reads and tokens", What: "the ids", Until: untilTrimmed})
		list = append(list, expiringTopics(ctx, *a.Kafka)...)
		list = append(list, Remainder{Where: "Redis's files", What: "deleted values", Until: "it rewrites them, as with BGREWRITEAOF and BGSAVE"})
	}
	return append(list,
		Remainder{Where: "The names of loads, and notes on cases that have other patients too", What: "what people typed there", Until: "those expire"},
		Remainder{Where: "Earlier exports and backups", What: "everything", Until: "you delete them"},
		Remainder{Where: "The sources of the data, and the readers of results", What: "their own copies", Until: "they drop them"})
}

// brokerPatience bounds the look at the topics' settings, without which a receipt is still true.
const brokerPatience = 5 * time.Second

// expiringTopics are those that Credence never trims.
func expiringTopics(ctx context.Context, kafka consumers.Kafka) (list []Remainder) {
	var names []string
	for _, topic := range append(schemas.ResultTopics(), schemas.CaseTopic(), schemas.DeadLetterTopic()) {
		if topic.Type == schemas.TypeReputation { // which names no patient
			continue
		}
		name, what := topic.In(kafka.Namespace), "old results"
		if topic == schemas.DeadLetterTopic() {
			what = "refused messages"
		}
		names, list = append(names, name), append(list, Remainder{Where: "The topic " + name, What: what})
	}
	settings := topicSettings(ctx, kafka, names)
	for i, name := range names {
		switch longest, bounded := settings[name].KeepsAtMost(); {
		case len(settings[name]) == 0:
			list[i].Until = "its retention ends, which Kafka did not tell"
		case !bounded:
			list[i].Until = "you set its retention.ms, since it keeps everything"
		default:
			list[i].Until, list[i].By = "its retention ends", time.Now().Add(longest).UTC().Truncate(time.Second)
		}
	}
	return list
}

func topicSettings(ctx context.Context, kafka consumers.Kafka, names []string) map[string]connect.Configs {
	options, err := kafka.Franz()
	if err != nil {
		return nil
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	return connect.ReadableConfigs(ctx, kadm.NewClient(client), names...)
}
