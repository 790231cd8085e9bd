package hivesql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// changesPartitions reports whether an ADD or a DROP of partitions comes next, and not of a column named partition.
func changesPartitions(r sqltext.Reader) bool {
	if !r.AcceptAny("ADD", "DROP") {
		return false
	}
	_ = r.Accept("IF", "EXISTS") || r.Accept("IF", "NOT", "EXISTS")
	return r.Accept("PARTITION", "(")
}

// changePartitions rewrites ADD PARTITION and DROP PARTITION. r is before the verb.
func (a alteration) changePartitions(ctx context.Context, r sqltext.Reader) (Script, error) {
	adds := r.Next().Is("ADD")
	isOptional := r.Accept("IF", "EXISTS") || r.Accept("IF", "NOT", "EXISTS")
	table, err := a.session.Inspect(ctx, a.path)
	if err != nil {
		return Script{}, err
	}
	var specs []PartitionSpec
	for r.Peek().Is("PARTITION") {
		spec, err := ReadPartitionSpec(ctx, &r, table, a.session)
		if err != nil {
			return Script{}, err
		}
		if spec.dynamic != nil || adds && !spec.isWhole(table) {
			return Script{}, table.needValues()
		}
		if !isOptional {
			if err := table.checkPresence(ctx, spec, !adds, a.session); err != nil {
				return Script{}, err
			}
		}
		specs = append(specs, spec)
		r.Accept(",")
	}
	if err := refuseClause(r); err != nil {
		return Script{}, err
	}
	if !r.Done() && !r.AcceptRest("PURGE") {
		return Script{}, invalid("Unexpected %.100q after PARTITION (...)", r.Peek().Text)
	}
	if adds {
		return table.addPartitions(specs), nil
	}
	return table.dropPartitions(specs), nil
}

func (t Table) needValues() error {
	return invalid("PARTITION needs a value for each partition column of %s: %s",
		t.name(), strings.Join(t.Layout.PartitionedBy, ", "))
}

// checkPresence returns an error unless the table has a partition with the spec's values, or has none, as wanted.
func (t Table) checkPresence(ctx context.Context, spec PartitionSpec, isWanted bool, session Session) error {
	names, err := t.Partitions(ctx, spec, session)
	switch {
	case err != nil:
		return err
	case isWanted && len(names) == 0:
		return engine.Errorf(engine.NotFound, "%s has no partition %s", t.name(), spec.name())
	case !isWanted && len(names) > 0:
		return invalid("The partition %s of %s already exists", spec.name(), t.name())
	}
	return nil
}

func (t Table) addPartitions(specs []PartitionSpec) Script {
	added := slices.Clone(t.Layout.Added)
	for _, spec := range specs {
		added = append(added, spec.name())
	}
	return nativeScript(doNothing, t.keepPartitions(added)...)
}

func (t Table) dropPartitions(specs []PartitionSpec) Script {
	added := slices.Clone(t.Layout.Added)
	var conditions []string
	for _, spec := range specs {
		added = slices.DeleteFunc(added, spec.covers)
		conditions = append(conditions, spec.condition())
	}
	return nativeScript("DELETE FROM "+t.quoted()+" WHERE "+strings.Join(conditions, " OR "), t.keepPartitions(added)...)
}

// rewriteTruncate empties the partitions of a table, or some of them, and keeps them. r is past TRUNCATE.
func rewriteTruncate(ctx context.Context, statement sqltext.Tokens, r sqltext.Reader, session Session) (Script, error) {
	r.Accept("TABLE")
	path := r.Path()
	if path == nil {
		return Script{Main: statement}, nil
	}
	table, isPartitioned, err := findPartitioned(ctx, path, session)
	if err == nil && !isPartitioned && r.Peek().Is("PARTITION") {
		table, err = session.Inspect(ctx, path)
	}
	if err != nil || table.Path == nil {
		return Script{Main: statement}, err
	}
	spec, err := ReadPartitionSpec(ctx, &r, table, session)
	if err != nil {
		return Script{}, err
	}
	if spec.dynamic != nil || !r.Done() {
		return Script{}, invalid("Write TRUNCATE TABLE name [PARTITION (column = value, ...)]")
	}
	emptied, err := table.Partitions(ctx, spec, session)
	keep := table.keepPartitions(slices.Concat(table.Layout.Added, emptied))
	return nativeScript("DELETE FROM "+table.quoted()+" WHERE "+spec.condition(), keep...), err
}
