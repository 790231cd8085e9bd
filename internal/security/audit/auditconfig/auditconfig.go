// Package auditconfig holds the section `audit` of the configuration. It is apart from package audit so that
// package config, which has public aliases of these types, links neither the SQL lexer nor a Kafka client.
package auditconfig

import (
	"errors"
	"fmt"

	"github.com/tailgate-sql/tailgate/internal/kafka/kafkalogin"
	"github.com/tailgate-sql/tailgate/internal/settings/bytesize"
)

const minBufferBytes = 1 << 20

// Config says where audit events are written: to a file, to a topic, to both or nowhere.
type Config struct {
	File  string `yaml:"file"`
	Kafka *Kafka `yaml:"kafka"`
	// Buffer is how much may wait for each sink.
	Buffer bytesize.Bytes `yaml:"buffer"`
}

// Kafka names a topic that gets each event as a record.
type Kafka struct {
	kafkalogin.Brokers `yaml:",inline"`
	Topic              string `yaml:"topic"`
}

// Check validates c. It reads secrets and certificates, but opens neither the audit file nor a connection.
func (c Config) Check() error {
	if c.Buffer < minBufferBytes {
		return errors.New("audit.buffer: must be at least 1MiB")
	}
	if c.Kafka == nil {
		return nil
	}
	if _, _, err := c.Kafka.Load(); err != nil {
		return fmt.Errorf("audit.kafka.%w", err)
	}
	if c.Kafka.Topic == "" {
		return errors.New("audit.kafka.topic: is missing")
	}
	return nil
}
