package stream

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/datagen"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
)

// Declare checks what follows CREATE TABLE's name, and returns the definition to store, which has that text
// as it was written. A table without columns gets them now, for good, and its text is written anew.
// It takes text and not tokens, so that it checks exactly what every later query will read.
func (c Clusters) Declare(ctx context.Context, body string, log func(string)) (Definition, error) {
	declared, err := flinkddl.Parse(body)
	if err != nil {
		return Definition{}, err
	}
	t := table{Table: declared}
	if len(t.Fields) > 0 || t.isGenerated() {
		return Definition{DDL: body}, c.checkDeclared(t)
	}
	ddl, err := c.inferDDL(ctx, t, log)
	if err != nil {
		return Definition{}, err
	}
	inferred, err := flinkddl.Parse(ddl)
	if err != nil {
		return Definition{}, err
	}
	return Definition{DDL: ddl}, c.checkDeclared(table{Table: inferred})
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
