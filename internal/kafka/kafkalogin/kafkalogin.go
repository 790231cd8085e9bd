// Package kafkalogin holds the keys of the configuration that say how to reach a Kafka cluster and log in to it.
//
// Package config depends on it, so it must not link a Kafka client. Of kafka-go it imports only the SASL
// mechanisms, which do not: Brokers.Load is public through config.AuditKafka, and returns one.
package kafkalogin

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/tailgate-sql/tailgate/internal/security/secret"
	"github.com/tailgate-sql/tailgate/internal/security/tlsconfig"
	"github.com/tailgate-sql/tailgate/internal/settings/hostport"
)

// Brokers holds the keys that every cluster has. TLS and SASL are nil where they are not used.
type Brokers struct {
	Brokers []string          `yaml:"brokers"`
	TLS     *tlsconfig.Client `yaml:"tls"`
	SASL    *SASL             `yaml:"sasl"`
}

// SASL holds the credentials with which the server logs in to the brokers.
type SASL struct {
	Mechanism string        `yaml:"mechanism"`
	Username  string        `yaml:"username"`
	Password  secret.Secret `yaml:"password"`
}

// Load checks the keys, and reads the certificates and the password. An error starts with the key that it is about.
func (b Brokers) Load() (*tls.Config, sasl.Mechanism, error) {
	if len(b.Brokers) == 0 {
		return nil, nil, errors.New("brokers: is empty")
	}
	for _, broker := range b.Brokers {
		if err := hostport.Check(broker); err != nil {
			return nil, nil, fmt.Errorf("brokers: %w", err)
		}
	}
	tlsConfig, err := b.TLS.Load()
	if err != nil {
		return nil, nil, fmt.Errorf("tls.%w", err)
	}
	if b.SASL == nil {
		return tlsConfig, nil, nil
	}
	mechanism, err := b.SASL.load()
	if err != nil {
		return nil, nil, fmt.Errorf("sasl.%w", err)
	}
	return tlsConfig, mechanism, nil
}

func (c *SASL) load() (sasl.Mechanism, error) {
	if c.Username == "" {
		return nil, errors.New("username: is missing")
	}
	password, err := c.Password.Reveal()
	if err != nil {
		return nil, fmt.Errorf("password: %w", err)
	}
	switch strings.ToUpper(c.Mechanism) {
	case "PLAIN":
		return plain.Mechanism{Username: c.Username, Password: password}, nil
	case "SCRAM-SHA-256":
		return scramMechanism(scram.SHA256, c.Username, password)
	case "SCRAM-SHA-512":
		return scramMechanism(scram.SHA512, c.Username, password)
	}
	return nil, fmt.Errorf("mechanism: want PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, not %q", c.Mechanism)
}

func scramMechanism(algorithm scram.Algorithm, username, password string) (sasl.Mechanism, error) {
	mechanism, err := scram.Mechanism(algorithm, username, password)
	if err != nil {
		// The library's error is dropped because it quotes the password.
		return nil, errors.New("password: it or the username has a character that SCRAM does not allow")
	}
	return mechanism, nil
}
