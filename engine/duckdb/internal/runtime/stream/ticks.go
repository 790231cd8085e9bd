package stream

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
)

const (
	ticksName      = "ticks"
	ticksPerSecond = 10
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
	Name: "demo.ticks", Label: "demo.ticks", Fields: tickFields,
	Locate: generated(func(env Env) Reader {
		return newGenerator(tickFields, env.Meter, ticksPerSecond, math.MaxInt64, fillTick)
	}),
}

func fillTick(rows *column.Vector, row int64, due time.Time) {
	symbol := int(row) % len(tickSymbols)
	cents := 10000*float64(symbol+2)*(1+0.1*math.Sin(float64(row)/100+float64(symbol))) + 100*rand.Float64()
	columns := rows.Children
	columns[0].AppendInt(row + 1)
	columns[1].AppendInt(due.UnixMilli() * 1000)
	columns[2].AppendBytes([]byte(tickSymbols[symbol]))
	columns[3].AppendInt(int64(cents))
}
