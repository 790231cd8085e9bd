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
	if d.Info != "" {
		return c.infoSource(d)
	}
	// Anyone's statement may have given a topic its view. Only a user who may read the topic gets to know.
	if d.Topic != "" {
		if err := c.CheckAccess(d); err != nil {
			return Source{}, err
		}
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

// CheckAccess returns an error if a definition names a topic that the user may not read.
// It passes one that cannot be read at all, which Resolve or Source.Locate refuses.
func (c Clusters) CheckAccess(d Definition) error {
	if d.Topic != "" {
		return c[d.Cluster].CheckAccess(false, d.Topic)
	}
	if k, cluster, ok := c.declaredTable(d); ok {
		return cluster.CheckAccess(false, k.wanted.Topics...)
	}
	return nil
}

// declaredTable returns the Kafka table that a definition's DDL declares, and its cluster, if it has both.
func (c Clusters) declaredTable(d Definition) (k *kafkaTable, cluster Cluster, ok bool) {
	t, err := d.table()
	if err != nil || d.DDL == "" || t.isGenerated() {
		return nil, Cluster{}, false
	}
	k, err = newKafkaTable(t, c)
	if err != nil {
		return nil, Cluster{}, false
	}
	cluster, err = k.configuredCluster()
	return k, cluster, err == nil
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
	locate := func(_ context.Context, env Env) (Open, error) {
		var first int64
		if env.ResumeAt != nil {
			first = env.ResumeAt.rows
		}
		return func(_ context.Context, env Env) Reader { return generatedReader{t.Start(env.Meter, first)} }, nil
	}
	return Source{
		Name:    name,
		Label:   label,
		Fields:  t.Fields,
		Bounded: t.Bounded(),
		Locate:  locate,
	}
}
