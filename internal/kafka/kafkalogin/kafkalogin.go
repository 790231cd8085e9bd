// Package kafkalogin is the part of the configuration that says how to reach a Kafka cluster and log in to it.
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

// Brokers has the keys of every cluster. TLS and SASL are nil where they are not used.
type Brokers struct {
	Brokers []string          `yaml:"brokers"`
	TLS     *tlsconfig.Client `yaml:"tls"`
	SASL    *SASL             `yaml:"sasl"`
}

// SASL is a login.
type SASL struct {
	Mechanism string        `yaml:"mechanism"`
	Username  string        `yaml:"username"`
	Password  secret.Secret `yaml:"password"`
}

// Load checks the keys. An error starts with the one that it is about.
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
	mechanism, err := b.SASL.load()
	if err != nil {
		return nil, nil, fmt.Errorf("sasl.%w", err)
	}
	return tlsConfig, mechanism, nil
}

func (c *SASL) load() (sasl.Mechanism, error) {
	if c == nil {
		return nil, nil
	} else if c.Username == "" {
		return nil, errors.New("username: is missing")
	}
	password, err := c.Password.Reveal()
	if err != nil {
		return nil, fmt.Errorf("password: %w", err)
	}
	name := strings.ToUpper(c.Mechanism)
	algorithm := map[string]scram.Algorithm{"SCRAM-SHA-256": scram.SHA256, "SCRAM-SHA-512": scram.SHA512}[name]
	if name == "PLAIN" {
		return plain.Mechanism{Username: c.Username, Password: password}, nil
	} else if algorithm == nil {
		return nil, fmt.Errorf("mechanism: want PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, not %q", c.Mechanism)
	}
	mechanism, err := scram.Mechanism(algorithm, c.Username, password)
	if err != nil {
		// The library's error quotes the password.
		return nil, errors.New("password: it or the username has a character that SCRAM does not allow")
	}
	return mechanism, nil
}
