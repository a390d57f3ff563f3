package schemas

// Type is the value of the "type" key of an event or a result.
type Type string

// The types of event.
const (
	TypeExperience            Type = "experience"
	TypeRating                Type = "rating"
	TypeReport                Type = "report"
	TypeSanction              Type = "sanction"
	TypeConfirmation          Type = "confirmation"
	TypeAlias                 Type = "alias"
	TypeRecord                Type = "record"
	TypeAccess                Type = "access"
	TypeAuditCommand          Type = "audit_command"
	TypeRecommendationRequest Type = "recommendation_request"
	TypeFHIR                  Type = "fhir" // told by "resourceType"; it has no "type" of ours
)

// The types of result.
const (
	TypeReliability    Type = "reliability"
	TypeReputation     Type = "reputation"
	TypeAuditResult    Type = "audit_result"
	TypeRecommendation Type = "recommendation"
)

// TypeOrder is what the [OrderTopic] carries. No event has it.
const TypeOrder Type = "order"

// DefaultNamespace prefixes topics, consumer groups and Redis keys.
const DefaultNamespace = "credence"

// A Topic is a Kafka topic as Credence creates it.
type Topic struct {
	Name          string // without the namespace
	Type          Type   // what it carries; empty for dead letters
	Compacted     bool
	RetentionDays int // 0 keeps everything
	// Number stands for an input topic in a [Stamp]. Stores and results hold digests
	// of stamps, so it never changes, and a new topic takes the next one.
	Number uint8
}

// In returns the topic's full name in a namespace.
func (t Topic) In(namespace string) string { return namespace + "." + t.Name }

// InputTopics lists the topics that Credence reads, evidence before questions.
// They are the record from which all state can be rebuilt, so they keep everything.
func InputTopics() []Topic {
	return []Topic{
		{Name: "experiences", Type: TypeExperience, Number: 4},
		{Name: "ratings", Type: TypeRating, Number: 7},
		{Name: "malpractice-reports", Type: TypeReport, Number: 6},
		{Name: "sanctions", Type: TypeSanction, Number: 11},
		{Name: "confirmations", Type: TypeConfirmation, Number: 12},
		{Name: "aliases", Type: TypeAlias, Number: 2},
		{Name: "staff", Type: TypeStaff, Number: 13},
		{Name: "encounters", Type: TypeEncounter, Number: 14},
		{Name: "relationships", Type: TypeRelationship, Number: 15},
		{Name: "watches", Type: TypeWatch, Number: 16},
		{Name: "accesses", Type: TypeAccess, Number: 1},
		{Name: "fhir", Type: TypeFHIR, Number: 5},
		{Name: "records", Type: TypeRecord, Number: 9},
		{Name: "audit-commands", Type: TypeAuditCommand, Number: 3},
		{Name: "recommendation-requests", Type: TypeRecommendationRequest, Number: 8},
	}
}

// OrderTopic carries each [Order]. It is read like an input topic, but producers must not be able to write to it.
func OrderTopic() Topic { return Topic{Name: "orders", Type: TypeOrder, Number: 10} }

// SourceTopics lists all that the state is built from: the input topics and that of orders.
func SourceTopics() []Topic { return append(InputTopics(), OrderTopic()) }

// ResultTopics lists the topics that Credence answers on. Only reputations are
// compacted: the other results can share a key, as parts or as a patient's answers.
func ResultTopics() []Topic {
	return []Topic{
		{Name: "reliability", Type: TypeReliability},
		{Name: "reputation", Type: TypeReputation, Compacted: true},
		{Name: "audit-results", Type: TypeAuditResult},
		{Name: "recommendations", Type: TypeRecommendation},
	}
}

// CaseTopic carries each [Case]. It is apart from the [ResultTopics], since it is for
// privacy officers alone and nobody asks for what it has.
func CaseTopic() Topic { return Topic{Name: "cases", Type: TypeCase} }

// DeadLetterTopic takes what was refused. It holds raw input, so it expires.
func DeadLetterTopic() Topic { return Topic{Name: "dead-letters", RetentionDays: 30} }

// Topics lists every topic of the contract.
func Topics() []Topic {
	return append(append(SourceTopics(), ResultTopics()...), CaseTopic(), DeadLetterTopic())
}
