package stream

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/datagen"
)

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
