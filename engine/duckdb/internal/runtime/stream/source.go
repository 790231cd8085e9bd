// Package stream defines the tables that DuckDB does not store, and reads them as micro-batches:
// Kafka topics, the tables declared over them, generated tables, and the demo's ticks.
package stream

import (
	"context"
	"encoding/json"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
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
	// Hint is the text inside OPTIONS(), whose options replace the table's.
	Hint string `json:"hint,omitempty"`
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
	// Name is for messages, and Label for metrics.
	Name, Label string
	Fields      []column.Field
	// Metadata has each field's METADATA key, or "". It is nil where conditions on those cannot become seeks.
	Metadata []string
	// ProcessingTimes names the computed columns that are PROCTIME().
	ProcessingTimes []string
	Bounded         bool
	// Locate fixes where reading starts and ends, and needs no Meter. A lookup table is bounded, and gives its rows as they are now.
	Locate func(ctx context.Context, env Env) (Open, error)
	// Follow is nil unless it is a lookup table.
	Follow func(ctx context.Context, env Env) (*Lookup, error)
}

// Open starts a reader. All those of one Open read the same records.
type Open func(ctx context.Context, env Env) Reader

// generated is the Locate of a stream that has no offsets to fix.
func generated(open func(env Env) Reader) func(context.Context, Env) (Open, error) {
	return func(context.Context, Env) (Open, error) {
		return func(_ context.Context, env Env) Reader { return open(env) }, nil
	}
}

// IsLookup holds for a table that has the latest row of each key, where the others have events.
func (s Source) IsLookup() bool { return s.Follow != nil }

// Env is what a reader gets from its query.
type Env struct {
	Log    func(line string)
	Meter  *engine.Meter
	Wanted ranges.Boxes
}

// Reader yields a stream's rows. One goroutine at a time uses it.
type Reader interface {
	// Read waits for at least one row. The rows are valid until the next call.
	// A bounded stream ends with io.EOF, and an error follows the rows before it.
	Read(ctx context.Context) (*column.Vector, error)
	Close()
}

// Resolve turns a stored definition into a source, without touching the network.
func (c Clusters) Resolve(encoded string) (Source, error) {
	d, err := Decode(encoded)
	if err != nil {
		return Source{}, err
	} else if d.Demo == ticksName && d.Hint == "" {
		return ticksSource, nil
	}
	t, err := d.table()
	if err != nil {
		return Source{}, err
	}
	return t.source(c)
}

func (t *table) source(clusters Clusters) (source Source, err error) {
	if t.isGenerated() {
		source, err = t.generatedSource()
	} else if k, kafkaErr := t.kafkaTable(clusters); kafkaErr == nil {
		source = k.source()
	} else {
		err = kafkaErr
	}
	source.ProcessingTimes = t.processingTimes()
	return source, err
}

func field(name string, kind column.Kind) column.Field {
	return column.Field{Name: name, Type: column.Type{Kind: kind}}
}
