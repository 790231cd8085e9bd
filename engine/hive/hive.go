// Package hive is the engine for any HiveServer2 server: Spark Thrift Server, Kyuubi or Hive.
//
// Start with [Factory]. execute.go checks a statement, operation.go follows it on the server,
// and call.go makes each Thrift call. connector.go opens a session, also again after its server is lost.
package hive

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/pool"
)

// The values of the keys transport, nested_values and show_tables.
const (
	saslTransport   = "sasl"
	noSASLTransport = "nosasl"

	nestedAsJSON = "json"
	nestedAsSent = "backend"

	tablesAsSent = "backend"
	tablesAsHive = "hive"
)

type configuration struct {
	pool.Config `yaml:",inline"`
	// Transport is sasl, or nosasl for a server with hive.server2.authentication=NOSASL.
	Transport string `yaml:"transport"`
	// NestedValues says whether Spark is made to write arrays, maps and structs as JSON.
	NestedValues string `yaml:"nested_values"`
	// ShowTables says whether Spark's lists of tables and views are cut down to Hive's one column.
	ShowTables string `yaml:"show_tables"`
	// Impersonate, if false, runs every session as Username.
	Impersonate *bool `yaml:"impersonate"`
}

// Factory is the engine.Factory of the type hive.
func Factory(spec engine.Spec) (engine.Starter, error) {
	c := configuration{
		Config: pool.DefaultConfig(), Transport: saslTransport, NestedValues: nestedAsJSON, ShowTables: tablesAsSent,
	}
	if err := spec.Decode(&c); err != nil {
		return nil, err
	}
	if err := c.Check(pool.NormaliseHostPort); err != nil {
		return nil, err
	}
	if c.Transport != saslTransport && c.Transport != noSASLTransport {
		return nil, fmt.Errorf("transport: want %s or %s, not %q", saslTransport, noSASLTransport, c.Transport)
	}
	if c.NestedValues != nestedAsJSON && c.NestedValues != nestedAsSent {
		return nil, fmt.Errorf("nested_values: want %s or %s, not %q", nestedAsJSON, nestedAsSent, c.NestedValues)
	}
	if c.ShowTables != tablesAsSent && c.ShowTables != tablesAsHive {
		return nil, fmt.Errorf("show_tables: want %s or %s, not %q", tablesAsSent, tablesAsHive, c.ShowTables)
	}
	credentials, err := c.loadCredentials()
	if err != nil {
		return nil, err
	}
	return func(context.Context) (engine.Engine, error) {
		d := &driver{configuration: c, credentials: credentials, logger: spec.Logger, aliveAt: map[string]time.Time{}}
		return pool.New(spec, c.Config, d), nil
	}, nil
}

// driver is the pool.Driver for HiveServer2 servers.
type driver struct {
	configuration
	credentials pool.Credentials
	logger      *slog.Logger

	mu sync.Mutex
	// aliveAt is when each backend last passed checkAlive.
	aliveAt map[string]time.Time
}

// Close has nothing to do, since each connection belongs to a session.
func (*driver) Close() {}
