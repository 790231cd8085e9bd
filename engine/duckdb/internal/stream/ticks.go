package stream

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/column"
)

const (
	ticksName    = "ticks"
	tickInterval = 100 * time.Millisecond
)

// Ticks is the endless demo table.
var Ticks = Definition{Demo: ticksName}

var tickSymbols = []string{"APPLE", "BERRY", "CHERRY", "DATE"}

var tickFields = []column.Field{
	field("id", column.BigInt),
	field("ts", column.Timestamp),
	field("symbol", column.String),
	{Name: "price", Type: column.Type{Kind: column.Decimal, Precision: 10, Scale: 2}},
}

var ticksSource = Source{
	Name:   "demo.ticks",
	Fields: tickFields,
	Open: func(context.Context, func(string)) (Reader, error) {
		return &ticks{rows: newRows(tickFields), started: time.Now()}, nil
	},
}

// ticks makes each row when it is due, and catches up after a pause as a topic would.
type ticks struct {
	rows    *column.Vector
	started time.Time
	made    int64
}

func (t *ticks) due() time.Time { return t.started.Add(time.Duration(t.made) * tickInterval) }

func (t *ticks) Read(ctx context.Context) (*column.Vector, error) {
	select {
	case <-time.After(time.Until(t.due())):
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	t.rows.Truncate(0)
	for t.rows.Len() == 0 || t.rows.Len() < maxBatchRows && time.Until(t.due()) <= 0 {
		symbol := int(t.made) % len(tickSymbols)
		cents := 10000*float64(symbol+2)*(1+0.1*math.Sin(float64(t.made)/100+float64(symbol))) + 100*rand.Float64()
		columns := t.rows.Children
		columns[0].AppendInt(t.made + 1)
		columns[1].AppendInt(t.due().UnixMilli() * 1000)
		columns[2].AppendBytes([]byte(tickSymbols[symbol]))
		columns[3].AppendInt(int64(cents))
		t.rows.EndRow()
		t.made++
	}
	return t.rows, nil
}

func (*ticks) Close() {}
