// Package stream defines the tables that DuckDB does not store, and reads them as micro-batches:
// Kafka topics, the tables declared over them, and the demo's ticks.
package stream

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/kafka"
)

// Definition says which stream a view reads. Its JSON is stored in the database, so this is a data format.
type Definition struct {
	// Cluster and Topic name a topic that is read without DDL.
	Cluster string `json:"cluster,omitempty"`
	Topic   string `json:"topic,omitempty"`
	// DDL is the text of a CREATE TABLE after the table's name.
	DDL string `json:"ddl,omitempty"`
	// Demo names a generated stream.
	Demo string `json:"demo,omitempty"`
}

// Encode returns the stored form.
func (d Definition) Encode() string {
	encoded, _ := json.Marshal(d) // Strings always marshal.
	return string(encoded)
}

// Decode reads the stored form.
func Decode(encoded string) (Definition, error) {
	var d Definition
	if err := json.Unmarshal([]byte(encoded), &d); err != nil {
		return d, engine.Errorf(engine.Invalid, "Malformed stream definition: %w", err)
	}
	return d, nil
}

// Source is a stream that is ready to be read.
type Source struct {
	// Name is for messages.
	Name    string
	Fields  []column.Field
	Bounded bool
	// Open fixes where reading starts. log takes lines for the operation's log.
	Open func(ctx context.Context, log func(line string)) (Reader, error)
}

// Reader yields a stream's rows. One goroutine at a time uses it.
type Reader interface {
	// Read waits for at least one row. The rows are valid until the next call.
	// A bounded stream ends with io.EOF, and an error follows the rows before it.
	Read(ctx context.Context) (*column.Vector, error)
	Close()
}

// Clusters are the configured clusters by name, and the only ones that a definition can reach.
type Clusters map[string]kafka.Cluster

// Resolve turns a stored definition into a source, without touching the network.
func (c Clusters) Resolve(encoded string) (Source, error) {
	d, err := Decode(encoded)
	switch {
	case err != nil:
		return Source{}, err
	case d.Demo == ticksName:
		return ticksSource, nil
	case d.DDL != "":
		table, err := parseTable(d.DDL)
		if err != nil {
			return Source{}, err
		}
		return table.source(c)
	}
	return topicSource(c, d.Cluster, d.Topic), nil
}

func (c Clusters) named(name string) (kafka.Cluster, error) {
	cluster, known := c[name]
	if !known {
		return cluster, engine.Errorf(engine.NotFound, "No Kafka cluster is named %q. %s", name, c.describe())
	}
	return cluster, nil
}

// withBroker finds the cluster that has one of the brokers. Its configured addresses are what gets dialled.
func (c Clusters) withBroker(brokers string) (kafka.Cluster, error) {
	for broker := range strings.SplitSeq(brokers, ",") {
		for _, name := range slices.Sorted(maps.Keys(c)) {
			if slices.ContainsFunc(c[name].Brokers, func(known string) bool { return canonical(known) == canonical(broker) }) {
				return c[name], nil
			}
		}
	}
	return kafka.Cluster{}, engine.Errorf(engine.Denied, "'%s' is %q, which is not a configured Kafka cluster. %s", brokersOption, brokers, c.describe())
}

func canonical(broker string) string {
	broker = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(broker)), "plaintext://")
	if host, port, err := net.SplitHostPort(broker); err == nil && (host == "127.0.0.1" || host == "::1") {
		return "localhost:" + port
	}
	return broker
}

// NoClusterHint tells a newcomer how to get one.
const NoClusterHint = "The server has no Kafka cluster: start it with --kafka HOST:PORT, or set kafka_clusters"

func (c Clusters) describe() string {
	if len(c) == 0 {
		return NoClusterHint
	}
	var known []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		known = append(known, c[name].String())
	}
	return "The server has " + strings.Join(known, " and ")
}

func field(name string, kind column.Kind) column.Field {
	return column.Field{Name: name, Type: column.Type{Kind: kind}}
}

func newRows(fields []column.Field) *column.Vector {
	return column.New(column.Type{Kind: column.Struct, Fields: fields})
}
