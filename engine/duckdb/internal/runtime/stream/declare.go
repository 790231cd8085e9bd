package stream

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/datagen"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
)

// Declare checks what follows CREATE TABLE's name, and returns the definition to store, which has that text
// as it was written. What the text leaves out is filled in now, for good: its brokers, and its columns, for which it
// is written anew. It takes text and not tokens, so that it checks exactly what every later query will read.
func (c Clusters) Declare(ctx context.Context, body string, log func(string)) (Definition, error) {
	t, err := parseTable(body)
	if err != nil {
		return Definition{}, err
	}
	if t.lacksBrokers() {
		body, err = c.addBrokers(body)
		if err != nil {
			return Definition{}, err
		}
		return c.Declare(ctx, body, log)
	}
	if len(t.Fields) > 0 || t.isGenerated() {
		return Definition{DDL: body}, c.checkDeclared(t)
	}
	ddl, err := c.inferDDL(ctx, t, log)
	if err != nil {
		return Definition{}, err
	}
	inferred, err := parseTable(ddl)
	if err != nil {
		return Definition{}, err
	}
	return Definition{DDL: ddl}, c.checkDeclared(inferred)
}

func parseTable(body string) (table, error) {
	declared, err := flinkddl.Parse(body)
	return table{Table: declared}, err
}

// lacksBrokers reports whether the table is of a Kafka connector, and leaves out its brokers.
func (t table) lacksBrokers() bool {
	_, isGiven := t.Options[brokersOption]
	return !isGiven && (t.connector() == kafkaConnector || t.connector() == upsertConnector)
}

// addBrokers writes the brokers of the only cluster into a declaration. Flink needs them there, and the table keeps
// its meaning when the server gets a second cluster.
func (c Clusters) addBrokers(body string) (string, error) {
	switch len(c) {
	case 0:
		return "", engine.Errorf(engine.Invalid, "%s", NoClusterHint)
	case 1:
		only := slices.Collect(maps.Values(c))[0]
		return flinkddl.AddOptions(body, map[string]string{brokersOption: strings.Join(only.Brokers, ",")}), nil
	}
	return "", engine.Errorf(engine.Invalid, "The option '%s' is missing, and must say which cluster is meant. %s",
		brokersOption, c.describe())
}

// checkDeclared makes the checks of Resolve, and also checks that the user may read the table's topics.
func (c Clusters) checkDeclared(t table) error {
	if err := t.checkHasColumns(); err != nil {
		return err
	}
	if t.isGenerated() {
		_, err := datagen.NewTable(t.Table)
		return err
	}
	k, err := newKafkaTable(t, c)
	if err != nil {
		return err
	}
	cluster, err := k.findCluster()
	if err != nil {
		return err
	}
	env := cluster.formatEnv(func(string) {})
	if err := format.CheckSchema(k.key.format, env, k.keyFields()); err != nil {
		return err
	}
	return format.CheckSchema(k.value.format, env, k.valueFields())
}
