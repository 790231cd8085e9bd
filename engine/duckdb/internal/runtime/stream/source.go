// Package stream reads and writes the tables that DuckDB does not store: Kafka topics, the tables declared over
// them, generated tables, and the demo's ticks.
//
// Start reading at Definition, which is what the database stores of such a table. Clusters.Declare makes one
// (declare.go), and Clusters.Resolve turns one into a Source, whose Reader yields micro-batches: a row for each
// record (topic.go), or the latest row for each key (lookup.go). Clusters.OpenSink writes rows (sink.go).
// kafkatable.go checks what a table's options mean for all three.
package stream

import (
	"context"
	"fmt"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/datagen"
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// Source is a stream that is ready to be read.
type Source struct {
	// Name is for messages, and Label for metrics.
	Name, Label string
	Fields      []sqltype.Field
	// Metadata has each field's METADATA key, or "". It is nil where conditions on those cannot become seeks.
	Metadata []string
	// ProcessingTimes names the computed columns that are PROCTIME().
	ProcessingTimes []string
	// Bounded means that its readers end. A lookup table is bounded: they give its rows as they are at Locate.
	Bounded bool
	// Locate fixes where reading starts and ends. It needs no Env.Meter.
	Locate func(ctx context.Context, env Env) (Open, error)
	// Follow starts to keep a lookup table up to date. It is nil for any other source.
	Follow func(ctx context.Context, env Env) (*Lookup, error)
}

// IsLookup reports whether the source has the latest row of each key, where the others have events.
func (s Source) IsLookup() bool { return s.Follow != nil }

// Open starts a reader. All the readers of one Open read the same records.
type Open func(ctx context.Context, env Env) Reader

// Env is what a reader gets from its query.
type Env struct {
	Log   func(line string)
	Meter *engine.Meter
	// Wanted has the records that the query's conditions leave. A reader may give others too.
	Wanted ranges.Boxes
}

// Reader yields a stream's rows. One goroutine at a time uses it.
type Reader interface {
	// Read waits for at least one row. The rows are valid until the next call.
	// A bounded stream ends with io.EOF, and an error follows the rows before it.
	Read(ctx context.Context) (*column.Vector, error)
	Close()
}

// Resolve turns an encoded Definition into a source, without touching the network.
func (c Clusters) Resolve(encoded string) (Source, error) {
	d, err := Decode(encoded)
	if err != nil {
		return Source{}, err
	}
	if d.Demo == Ticks.Demo && d.Hint == "" {
		return generatedSource("demo.ticks", "demo.ticks", datagen.Ticks), nil
	}
	t, err := d.table()
	if err != nil {
		return Source{}, err
	}
	source, err := c.sourceOf(t)
	if err != nil {
		return Source{}, err
	}
	source.ProcessingTimes = t.ProcessingTimes()
	return source, nil
}

// sourceOf checks a table's options by its connector, and returns its source.
func (c Clusters) sourceOf(t table) (Source, error) {
	if t.isGenerated() {
		generated, err := datagen.NewTable(t.Table)
		if err != nil {
			return Source{}, err
		}
		return generatedSource("a datagen table", datagenConnector, generated), nil
	}
	k, err := newKafkaTable(t, c)
	if err != nil {
		return Source{}, err
	}
	return k.source(), nil
}

// generatedSource returns the source of made-up rows, which has no offsets to fix.
func generatedSource(name, label string, t *datagen.Table) Source {
	open := func(_ context.Context, env Env) Reader { return t.Start(env.Meter) }
	return Source{
		Name:    name,
		Label:   label,
		Fields:  t.Fields,
		Bounded: t.Bounded(),
		Locate:  func(context.Context, Env) (Open, error) { return open, nil },
	}
}

// source returns the source that reads the table's topics.
func (k *kafkaTable) source() Source {
	source := Source{Name: fmt.Sprintf("topic %q", k.label()), Label: k.label(), Fields: k.Fields}
	if k.isLookup() {
		source.Bounded = true
		source.Locate = k.locateSnapshot
		source.Follow = k.follow
	} else {
		source.Bounded = k.wanted.Bounded()
		source.Locate = k.locateEvents
		source.Metadata = k.Metadata
	}
	return source
}
