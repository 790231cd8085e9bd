package stream

import (
	"cmp"
	"context"
	"io"
	"math"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/format"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
)

const (
	rateOption, countOption = "rows-per-second", "number-of-rows"
	defaultRate             = 10_000
	maxGeneratedBytes       = 4 << 20
)

func (t *table) isGenerated() bool { return t.connector() == generatedConnector }

// generatedSource is Flink's datagen connector. It ends with its count of rows, or with its shortest sequence.
func (t *table) generatedSource() (Source, error) {
	g := &generatorOptions{given: t.options, known: format.Choices{connectorOption: nil, "scan.parallelism": nil}, count: math.MaxInt64}
	rate, count := g.integer(rateOption, defaultRate, 1, 1e9), g.integer(countOption, math.MaxInt64, 0, math.MaxInt64)
	makers := make([]maker, len(t.fields))
	for i, f := range t.fields {
		if makers[i] = g.maker("fields."+f.Name+".", f); t.metadata[i] != "" {
			g.fail("The column %s cannot be METADATA in a generated table", f.Name)
		}
	}
	if _, err := g.known.Check("", t.options); err != nil || g.err != nil {
		return Source{}, cmp.Or(g.err, err)
	}
	count = min(count, g.count)
	return Source{
		Name: "a datagen table", Label: generatedConnector, Fields: t.fields, Bounded: count != math.MaxInt64,
		Locate: generated(func(env Env) Reader {
			return newGenerator(t.fields, env.Meter, rate, count, func(rows *column.Vector, row int64, _ time.Time) {
				for i, makeValue := range makers {
					makeValue(rows.Children[i], row)
				}
			})
		}),
	}, nil
}

// generator makes each row when it is due, and catches up after a pause as a topic would.
type generator struct {
	rows              *column.Vector
	meter             *engine.Meter
	fill              func(rows *column.Vector, row int64, due time.Time)
	started           time.Time
	rate, count, made int64
}

func newGenerator(fields []column.Field, meter *engine.Meter, rate, count int64, fill func(*column.Vector, int64, time.Time)) *generator {
	return &generator{rows: column.NewRows(fields), meter: meter, fill: fill, started: time.Now(), rate: rate, count: count}
}

func (g *generator) due() time.Time {
	return g.started.Add(time.Duration(g.made/g.rate)*time.Second + time.Duration(g.made%g.rate)*time.Second/time.Duration(g.rate))
}

func (g *generator) Read(ctx context.Context) (*column.Vector, error) {
	if g.made == g.count {
		return nil, io.EOF
	}
	if err := await.Sleep(ctx, time.Until(g.due())); err != nil {
		return nil, err
	}
	g.rows.Truncate(0)
	// A vector keeps its room, so after one large batch its size alone would allow only one row.
	limit := g.rows.Size() + maxGeneratedBytes
	if limit > 2*maxGeneratedBytes {
		g.rows, limit = column.New(g.rows.Type), maxGeneratedBytes
	}
	for now := time.Now(); g.rows.Len() == 0 || g.rows.Len() < maxBatchRows && g.made < g.count && !g.due().After(now) && g.rows.Size() < limit; g.made++ {
		g.fill(g.rows, g.made, g.due())
		g.rows.EndRow()
	}
	g.meter.Rows.Add(int64(g.rows.Len()))
	return g.rows, nil
}

func (*generator) Close() {}
