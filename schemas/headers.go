package schemas

// The Kafka headers by which a producer says that an event is part of a [Load]. It is enough
// that one of the load's messages has the name and the sender.
const (
	HeaderLoad       = "credence_load" // its id
	HeaderLoadName   = "credence_load_name"
	HeaderLoadSender = "credence_load_sender"
)

// The Kafka headers of a result, in the binary mode of CloudEvents 1.0.
const (
	HeaderSpecVersion = "ce_specversion" // 1.0
	HeaderID          = "ce_id"          // <revision>-<part>
	HeaderSource      = "ce_source"      // /<namespace>
	HeaderType        = "ce_type"        // credence.<type>
	HeaderTime        = "ce_time"        // RFC 3339
	HeaderContentType = "content-type"   // application/json

	// HeaderSaid is on each result, or on its last part. Workers read it
	// back to learn what they have said; to all others it is opaque.
	HeaderSaid = "credence_said"
)

// The Kafka headers that a dead letter has after those that it came with. The
// first five are Kafka Connect's, so that tools for its dead letters work on ours.
const (
	HeaderErrorTopic     = "__connect.errors.topic"
	HeaderErrorPartition = "__connect.errors.partition"
	HeaderErrorOffset    = "__connect.errors.offset"
	HeaderErrorStage     = "__connect.errors.stage"
	HeaderErrorCause     = "__connect.errors.exception.message" // a [Cause]
	HeaderErrorDetail    = "credence_detail"                    // the Detail of an [InvalidError]

	// HeaderPart, from 1, and HeaderParts are on a dead letter that was split.
	HeaderPart  = "credence_part"
	HeaderParts = "credence_parts"

	// HeaderWrapped is on a dead letter whose own key and headers left too little
	// room. Its value is then a JSON object with those and the refused bytes.
	HeaderWrapped = "credence_wrapped"

	// HeaderTimestamp is on a dead letter: the refused message's timestamp, in milliseconds.
	HeaderTimestamp = "credence_timestamp"
)
