// Package connect turns settings into clients of Kafka.
//
// Both Kafka clients are configured from one struct, so they cannot disagree
// about TLS or SASL. No error of this package quotes a secret or a URL that may
// hold one.
package connect

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
)

const clientID = "credence"

// Kafka says where the brokers are, how to reach them safely and how to create
// missing topics.
type Kafka struct {
	Brokers     []string `name:"brokers" placeholder:"HOST:PORT" help:"Kafka brokers, separated by commas."`
	Namespace   string   `name:"namespace" default:"credence" help:"Prefix of topics, consumer groups and Redis keys: letters, digits, - and _."`
	Partitions  int32    `name:"partitions" default:"6" help:"Partitions of each topic that Credence creates."`
	Replication int16    `name:"replication" default:"0" help:"Replicas of each topic that Credence creates; 0 takes three, or as many as the cluster allows."`
	TLS         TLS      `embed:"" prefix:"tls."`
	SASL        SASL     `embed:""`
}

// A namespace holds no dot, so that "<namespace>." in a prefixed ACL never
// covers another namespace, and nothing that Redis reads as a glob or hash tag.
var namespacePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Validate reports the first setting that cannot work. It reads no files, and
// accepts an empty list of brokers, which a command may have no use for.
func (k Kafka) Validate() error {
	for i, broker := range k.Brokers {
		if !isHostPort(broker) {
			return fmt.Errorf("--brokers: entry %d is not HOST:PORT, such as localhost:9092", i+1)
		}
	}
	switch {
	case !namespacePattern.MatchString(k.Namespace):
		return errors.New("--namespace must be 1 to 64 letters, digits, - and _, starting with a letter or digit")
	case k.Partitions < 0:
		return errors.New("--partitions must not be negative")
	case k.Replication < 0:
		return errors.New("--replication must not be negative")
	}
	return nil
}

func isHostPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || strings.ContainsAny(host, "@/ ") {
		return false
	}
	_, err = strconv.ParseUint(port, 10, 16)
	return err == nil
}

// Franz returns the options with which franz-go reaches the brokers. How to
// produce and consume is the caller's to add.
func (k Kafka) Franz() ([]kgo.Opt, error) {
	config, login, err := k.security()
	if err != nil {
		return nil, err
	}
	opts := []kgo.Opt{kgo.SeedBrokers(k.Brokers...), kgo.ClientID(clientID)}
	if config != nil {
		opts = append(opts, kgo.DialTLSConfig(config))
	}
	if login.franz != nil {
		opts = append(opts, kgo.SASL(login.franz))
	}
	return opts, nil
}

// Transport returns the transport with which kafka-go reaches the brokers. The
// caller closes its idle connections when done.
func (k Kafka) Transport() (*kafka.Transport, error) {
	config, login, err := k.security()
	if err != nil {
		return nil, err
	}
	return &kafka.Transport{ClientID: clientID, TLS: config, SASL: login.kafkaGo}, nil
}

// security checks the settings and loads the files that they name.
func (k Kafka) security() (*tls.Config, login, error) {
	if len(k.Brokers) == 0 {
		return nil, login{}, errors.New("no Kafka brokers: set --brokers or CREDENCE_BROKERS")
	}
	if err := k.Validate(); err != nil {
		return nil, login{}, err
	}
	config, err := TLSConfig(k.TLS, "tls.")
	if err != nil {
		return nil, login{}, err
	}
	l, err := k.SASL.login()
	return config, l, err
}
