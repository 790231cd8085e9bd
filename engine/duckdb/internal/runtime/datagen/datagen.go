// Package datagen makes up rows at a steady rate: for Flink's datagen connector, and for the demo's ticks.
//
// Start reading at Table. options.go reads the connector's options, and values.go makes each type's values.
package datagen

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

const (
	defaultRate = 10_000
	// endless is the count of rows of a table that has no end.
	endless = math.MaxInt64

	maxBatchRows  = 16 << 10
	maxBatchBytes = 4 << 20
)

// Table describes the rows to make. Any number of generators can run from it.
type Table struct {
	Fields        []sqltype.Field
	rowsPerSecond int64
	count         int64
	// fill appends a row, counted from zero, to each child of rows.
	fill func(rows *column.Vector, row int64, due time.Time)
}

// NewTable checks a declaration of the datagen connector.
// The table ends with its option 'number-of-rows', or with its shortest sequence.
func NewTable(declared *flinkddl.Table) (*Table, error) {
	o := newOptions(declared.Options)
	rate := o.integer("rows-per-second", defaultRate, 1, 1e9)
	count := o.integer("number-of-rows", endless, 0, endless)
	makers := make([]maker, len(declared.Fields))
	for i, field := range declared.Fields {
		makers[i] = o.fieldMaker("fields."+field.Name+".", field, 1)
		if declared.Metadata[i] != "" {
			o.fail("The column %s cannot be METADATA in a generated table", field.Name)
		}
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	return &Table{
		Fields:        declared.Fields,
		rowsPerSecond: rate,
		count:         min(count, o.shortestSequence),
		fill: func(rows *column.Vector, row int64, _ time.Time) {
			for i, makeValue := range makers {
				makeValue(rows.Children[i], row)
			}
		},
	}, nil
}

// Bounded reports whether the table's rows end.
func (t *Table) Bounded() bool { return t.count != endless }

// Generator makes each row of a Table when it is due, and catches up after a pause as a topic's reader would.
// One goroutine at a time uses it.
type Generator struct {
	table *Table
	meter *engine.Meter
	// started is when the row with the number first is due. made counts the rows before that too.
	started     time.Time
	first, made int64
	rows        *column.Vector
}

// Start returns a generator that begins with the row first, counted from zero, which is due at once.
// It counts its rows on the meter.
func (t *Table) Start(meter *engine.Meter, first int64) *Generator {
	first = min(first, t.count)
	rows := column.NewRows(t.Fields)
	return &Generator{table: t, meter: meter, started: time.Now(), first: first, made: first, rows: rows}
}

// Made returns the number of the next row.
func (g *Generator) Made() int64 { return g.made }

// Due returns the number of the first row that is not due yet, or at most the table's count of rows.
// Any goroutine may call it.
func (g *Generator) Due() int64 {
	elapsed, rate := time.Since(g.started), g.table.rowsPerSecond
	due := 1 + int64(elapsed/time.Second)*rate + int64(elapsed%time.Second)*rate/int64(time.Second)
	return g.first + min(due, g.table.count-g.first)
}

// Read waits for the next row, and returns it with others that are due. They are valid until the next call.
// After the last row it returns io.EOF.
func (g *Generator) Read(ctx context.Context) (*column.Vector, error) {
	if g.made == g.table.count {
		return nil, io.EOF
	}
	if err := await.Sleep(ctx, time.Until(g.nextDue())); err != nil {
		return nil, err
	}
	sizeLimit := g.resetRows()
	due := g.Due()
	g.addRow()
	for g.made < due && g.rows.Len() < maxBatchRows && g.rows.Size() < sizeLimit {
		g.addRow()
	}
	g.meter.Rows.Add(int64(g.rows.Len()))
	return g.rows, nil
}

// resetRows empties the batch, and returns the size at which it is full. An empty vector keeps its memory, so the
// limit is on growth: after one large batch the size alone would allow only one row.
func (g *Generator) resetRows() (sizeLimit int64) {
	if g.rows.Size() > maxBatchBytes {
		g.rows = column.NewRows(g.table.Fields)
		return maxBatchBytes
	}
	g.rows.Truncate(0)
	return g.rows.Size() + maxBatchBytes
}

// nextDue returns when the next row is due. Whole seconds are counted apart, so that nothing overflows.
func (g *Generator) nextDue() time.Time {
	row, rate := g.made-g.first, g.table.rowsPerSecond
	seconds := time.Duration(row/rate) * time.Second
	fraction := time.Duration(row%rate) * time.Second / time.Duration(rate)
	return g.started.Add(seconds + fraction)
}

func (g *Generator) addRow() {
	g.table.fill(g.rows, g.made, g.nextDue())
	g.rows.EndRow()
	g.made++
}

// Close does nothing, since a generator holds only memory.
func (*Generator) Close() {}
