//go:build integration

package connect_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/internal/connect"
	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/schemas"
)

const brokerSettings = `STACK_KAFKA_CONFIG=
listeners=PLAINTEXT://127.0.0.1:%s,CONTROLLER://127.0.0.1:%s,TLS://127.0.0.1:%s,MUTUAL://127.0.0.1:%s,LOGIN://127.0.0.1:%s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,LOGIN:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.login.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_plain="%s";
listener.name.login.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.login.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
`

func TestRealKafka(t *testing.T) {
	files, stranger := newCredentials(t), newCredentials(t)
	port := func() string { return stacktest.FreePort(t) }
	open, controller, encrypted, mutual, login := port(), port(), port(), port(), port()
	stacktest.Start(t, "kafka", "STACK_KAFKA_PORT="+open, "STACK_CONTROLLER_PORT="+controller,
		fmt.Sprintf(brokerSettings, open, controller, encrypted, mutual, login, files.keystore, files.CA, marked),
		fmt.Sprintf("STACK_KAFKA_FORMAT=--add-scram SCRAM-SHA-256=[name=s256,password=%[1]s] --add-scram SCRAM-SHA-512=[name=s512,password=%[1]s]", marked))

	at := func(port string, tls connect.TLS) connect.Kafka {
		return connect.Kafka{Brokers: []string{"127.0.0.1:" + port}, Namespace: "ns", TLS: tls}
	}
	trust := connect.TLS{CA: files.CA}
	as := func(mechanism, user, password string) connect.Kafka {
		settings := at(login, trust)
		settings.SASL = connect.SASL{Mechanism: mechanism, User: user, PasswordFile: writeFile(t, password+"\n")}
		return settings
	}
	otherName := at(encrypted, trust)
	otherName.Brokers = []string{"localhost:" + encrypted}

	t.Run("topics", func(t *testing.T) { testEnsureTopics(t, at(open, connect.TLS{})) })
	t.Run("largest event", func(t *testing.T) {
		if err := writeWithKafkaGo(t, at(open, connect.TLS{}), make([]byte, 16<<20)); err != nil {
			t.Error(err)
		}
	})

	for name, settings := range map[string]connect.Kafka{
		"TLS":           at(encrypted, trust),
		"mutual TLS":    at(mutual, files.TLS),
		"PLAIN":         as("plain", "plain", marked),
		"SCRAM-SHA-256": as("", "s256", marked),
		"SCRAM-SHA-512": as("SCRAM-SHA-512", "s512", marked),
	} {
		t.Run(name, func(t *testing.T) {
			if err := writeWithKafkaGo(t, settings, []byte(name)); err != nil {
				t.Errorf("kafka-go: %v", err)
			}
			record := &kgo.Record{Topic: schemas.DeadLetterTopic().In("ns"), Value: []byte(name)}
			if err := franzClient(t, settings).ProduceSync(bounded(t), record).FirstErr(); err != nil {
				t.Errorf("franz-go: %v", err)
			}
		})
	}

	for name, test := range map[string]struct {
		settings connect.Kafka
		want     string
	}{
		"no TLS":                {at(encrypted, connect.TLS{}), "TLS"},
		"unknown authority":     {at(encrypted, connect.TLS{CA: stranger.CA}), "unknown authority"},
		"system authorities":    {at(encrypted, connect.TLS{Enabled: true}), "unknown authority"},
		"other host name":       {otherName, "wanted to match localhost"},
		"no client certificate": {at(mutual, trust), "TLS"},
		"no login":              {at(login, trust), "SASL"},
		"wrong PLAIN password":  {as("PLAIN", "plain", marked+"?"), "check --user"},
		"wrong SCRAM password":  {as("SCRAM-SHA-512", "s512", marked+"?"), "check --user"},
	} {
		t.Run(name, func(t *testing.T) {
			wantError(t, test.settings.EnsureTopics(t.Context(), schemas.DeadLetterTopic()), test.want)
			if err := writeWithKafkaGo(t, test.settings, []byte(name)); err == nil || strings.Contains(err.Error(), marked) {
				t.Errorf("kafka-go: got error %v, want one with no secret", err)
			}
		})
	}
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func writeWithKafkaGo(t *testing.T, settings connect.Kafka, value []byte) error {
	transport, err := settings.Transport()
	if err != nil {
		t.Fatal(err)
	}
	defer transport.CloseIdleConnections()
	writer := kafka.Writer{
		Addr: kafka.TCP(settings.Brokers...), Transport: transport, Topic: schemas.DeadLetterTopic().In("ns"),
		RequiredAcks: kafka.RequireAll, BatchSize: 1, BatchBytes: connect.MaxBatchBytes,
	}
	defer writer.Close()
	return writer.WriteMessages(bounded(t), kafka.Message{Value: value})
}
