package rest

import (
	"errors"
	"log/slog"
	"time"

	"github.com/tailgate-sql/tailgate/engine/internal/pool"
)

// Config has the keys of every engine whose backends speak HTTP.
type Config struct {
	pool.Config `yaml:",inline"`
	// Heartbeat is how often an idle client shows that it is still there.
	// It must be shorter than the time after which the backend forgets a silent client:
	// Flink's sql-gateway.session.idle-timeout, ten minutes by default, or Trino's query.client.timeout, five.
	Heartbeat time.Duration `yaml:"heartbeat"`
}

// DefaultConfig returns the defaults of the keys. It has no backends.
func DefaultConfig() Config { return Config{Config: pool.DefaultConfig(), Heartbeat: time.Minute} }

// Check validates the keys, and takes each backend for a URL.
func (c *Config) Check() error {
	if err := c.Config.Check(pool.NormaliseURL); err != nil {
		return err
	}
	if c.Heartbeat <= 0 {
		return errors.New("heartbeat: must be positive")
	}
	return nil
}

// Driver is the part of a pool.Driver that all engines over HTTP share. An engine's own driver embeds it.
type Driver struct {
	Config
	Client *Client
	// Logger is the engine's.
	Logger *slog.Logger
}

// NewDriver returns the Driver for a Config that has been checked. An error starts with the key that it is about.
func NewDriver(config Config, charset Charset, logger *slog.Logger) (Driver, error) {
	client, err := NewClient(config.Config, charset)
	if err != nil {
		return Driver{}, err
	}
	return Driver{Config: config, Client: client, Logger: logger}, nil
}

// PoolConfig returns the keys that pool.New takes.
func (d *Driver) PoolConfig() pool.Config { return d.Config.Config }

// Close drops the client's idle connections.
func (d *Driver) Close() { d.Client.Close() }
