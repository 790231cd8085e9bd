package datagen

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// Ticks is the demo's endless table of prices.
var Ticks = &Table{
	Fields: []sqltype.Field{
		sqltype.NewField("id", sqltype.BigInt),
		sqltype.NewField("ts", sqltype.Timestamp),
		sqltype.NewField("symbol", sqltype.String),
		{Name: "price", Type: sqltype.Type{Kind: sqltype.Decimal, Precision: 10, Scale: 2}},
	},
	rowsPerSecond: 10,
	count:         endless,
	fill:          fillTick,
}

var tickSymbols = []string{"APPLE", "BERRY", "CHERRY", "DATE"}

// fillTick takes the symbols in turn. Each one's price swings slowly around a level of its own, with some noise.
func fillTick(rows *column.Vector, row int64, due time.Time) {
	symbol := int(row) % len(tickSymbols)
	level := 10000 * float64(symbol+2)
	swing := 0.1 * math.Sin(float64(row)/100+float64(symbol))
	cents := level*(1+swing) + 100*rand.Float64()

	columns := rows.Children
	columns[0].AppendInt(row + 1)
	columns[1].AppendInt(due.UnixMilli() * 1000)
	columns[2].AppendBytes([]byte(tickSymbols[symbol]))
	columns[3].AppendInt(int64(cents))
}
