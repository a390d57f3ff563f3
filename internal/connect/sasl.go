package connect

import (
	"cmp"
	"errors"
	"strings"

	kafkasasl "github.com/segmentio/kafka-go/sasl"
	kafkaplain "github.com/segmentio/kafka-go/sasl/plain"
	kafkascram "github.com/segmentio/kafka-go/sasl/scram"
	franzsasl "github.com/twmb/franz-go/pkg/sasl"
	franzplain "github.com/twmb/franz-go/pkg/sasl/plain"
	franzscram "github.com/twmb/franz-go/pkg/sasl/scram"
)

// SASL says how to log in to Kafka. The zero value does not log in.
type SASL struct {
	Mechanism    string `name:"sasl.mechanism" placeholder:"NAME" help:"PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512. With a user and no mechanism, SCRAM-SHA-256."`
	User         string `name:"user" placeholder:"NAME" help:"Kafka SASL user."`
	Password     Secret `name:"password" secret:"" placeholder:"SECRET" help:"Kafka SASL password. Give it in the environment or a file, since other users can see a command line."`
	PasswordFile string `name:"password-file" placeholder:"FILE" help:"File that holds the Kafka SASL password."`
}

// A login is one mechanism in the terms of both clients; both are nil for none.
type login struct {
	franz   franzsasl.Mechanism
	kafkaGo kafkasasl.Mechanism
}

func (s SASL) login() (login, error) {
	if s == (SASL{}) {
		return login{}, nil
	}
	password, err := ReadSecret(s.Password, s.PasswordFile, "password")
	if err != nil {
		return login{}, err
	}
	if s.User == "" || password == "" {
		return login{}, errors.New("SASL needs --user, and a password in CREDENCE_PASSWORD or --password-file")
	}

	var l login
	scram := franzscram.Auth{User: s.User, Pass: password}
	switch strings.ToUpper(cmp.Or(s.Mechanism, "SCRAM-SHA-256")) {
	case "PLAIN":
		l.franz = franzplain.Auth{User: s.User, Pass: password}.AsMechanism()
		l.kafkaGo = kafkaplain.Mechanism{Username: s.User, Password: password}
	case "SCRAM-SHA-256":
		l.franz = scram.AsSha256Mechanism()
		l.kafkaGo, err = kafkascram.Mechanism(kafkascram.SHA256, s.User, password)
	case "SCRAM-SHA-512":
		l.franz = scram.AsSha512Mechanism()
		l.kafkaGo, err = kafkascram.Mechanism(kafkascram.SHA512, s.User, password)
	default:
		return login{}, errors.New("--sasl.mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	}
	if err != nil { // not wrapped: the library quotes the password
		return login{}, errors.New("the Kafka user or password holds a character that SCRAM forbids, such as a control character")
	}
	return l, nil
}
