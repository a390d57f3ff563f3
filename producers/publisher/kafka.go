package publisher

import "github.com/credence-health/credence/internal/connect"

// The settings with which a [Publisher] reaches Kafka.
type (
	// Kafka needs Brokers and Namespace, which is usually
	// schemas.DefaultNamespace. TLS and SASL secure the connection; Partitions
	// and Replication shape the topics that are created.
	Kafka = connect.Kafka
	// TLS turns on encryption, and names PEM files: CA, Cert and Key.
	TLS = connect.TLS
	// SASL logs in with a Mechanism, a User, and a Password or PasswordFile.
	SASL = connect.SASL
	// Secret is a string that prints masked.
	Secret = connect.Secret
)
