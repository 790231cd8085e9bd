package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/format"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// kafkaTable is a table whose options have been checked. Its cluster is looked up only when it is used,
// so that a stored table outlives a change of the configuration.
type kafkaTable struct {
	*table
	clusters   Clusters
	options    map[string]string
	wanted     kafka.Range
	key, value part
	// inKey and inValue are the positions of the fields that each part holds.
	inKey, inValue []int
}

// unbound checks all but the columns, which may be yet to infer.
func (t *table) unbound(clusters Clusters) (k *kafkaTable, err error) {
	k = &kafkaTable{table: t, clusters: clusters}
	if k.options, k.key, k.value, err = t.checkOptions(); err != nil {
		return nil, err
	}
	if t.cluster != "" {
		k.key.Format, k.value.Format = format.Text, format.Text
	}
	k.wanted, err = rangeOf(k.options)
	return k, err
}

func (t *table) kafkaTable(clusters Clusters) (*kafkaTable, error) {
	k, err := t.unbound(clusters)
	if err != nil {
		return nil, err
	}
	keyNames := t.primaryKey
	if !k.isLookup() {
		keyNames = strings.FieldsFunc(k.options[keyFieldsOption], func(r rune) bool { return r == ';' })
	}
	switch {
	case k.isLookup() && (len(keyNames) == 0 || k.key.Format == nil):
		return nil, engine.Errorf(engine.Invalid, "The connector '%s' needs a PRIMARY KEY and 'key.format'", upsertConnector)
	case (k.key.Format == nil) != (len(keyNames) == 0):
		return nil, engine.Errorf(engine.Invalid, "The options 'key.format' and '%s' need each other", keyFieldsOption)
	}
	physical := t.physical()
	for _, name := range keyNames {
		i := slices.IndexFunc(physical, func(i int) bool { return t.fields[i].Name == strings.TrimSpace(name) })
		if i < 0 || slices.Contains(k.inKey, physical[i]) || !strings.HasPrefix(t.fields[physical[i]].Name, k.options[keyPrefixOption]) {
			return nil, engine.Errorf(engine.Invalid, "The key names %s, which is no column of the message, comes twice, or lacks '%s'", name, keyPrefixOption)
		}
		k.inKey = append(k.inKey, physical[i])
	}
	if k.inValue = physical; k.options[includeOption] == "except_key" {
		k.inValue = slices.DeleteFunc(physical, func(i int) bool { return slices.Contains(k.inKey, i) })
	}
	if k.key.Format != nil {
		err = k.key.Check(k.keyFields())
	}
	return k, cmp.Or(err, k.value.Check(pick(t.fields, k.inValue)))
}

func (k *kafkaTable) isLookup() bool { return k.options[connectorOption] == upsertConnector }

func (k *kafkaTable) label() string { return cmp.Or(k.options[topicOption], k.options[patternOption]) }

func pick[T any](all []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = all[position]
	}
	return picked
}

// keyFields have the names that they have in the key.
func (k *kafkaTable) keyFields() []column.Field {
	fields := pick(k.fields, k.inKey)
	for i := range fields {
		fields[i].Name = strings.TrimPrefix(fields[i].Name, k.options[keyPrefixOption])
		fields[i].NotNull = fields[i].NotNull || k.isLookup()
	}
	return fields
}

// findCluster comes before every use of the table's topics.
func (k *kafkaTable) findCluster() (Cluster, error) {
	cluster, err := k.configuredCluster()
	return cluster, cmp.Or(err, cluster.CheckAccess(false, k.wanted.Topics...))
}

// configuredCluster also checks that what the table says of the cluster is what is configured.
func (k *kafkaTable) configuredCluster() (Cluster, error) {
	if k.cluster != "" {
		return k.clusters.named(k.cluster)
	}
	cluster, err := k.clusters.withBroker(k.options[brokersOption])
	if err != nil {
		return cluster, err
	}
	configured := map[string]string{protocolOption: cluster.SecurityProtocol(), mechanismOption: "none"}
	if cluster.SASL != nil {
		configured[mechanismOption] = cluster.SASL.Name()
	}
	for _, key := range []string{protocolOption, mechanismOption} {
		if given := k.options[key]; given != "" && !strings.EqualFold(given, configured[key]) {
			return cluster, engine.Errorf(engine.Invalid, "'%s' is '%s', but the configuration of %s has %s", key, given, cluster, configured[key])
		}
	}
	return cluster, cmp.Or(format.CheckRegistry(k.key.Format, cluster.Registry), format.CheckRegistry(k.value.Format, cluster.Registry))
}

func (k *kafkaTable) source() Source {
	source := Source{Name: fmt.Sprintf("topic %q", k.label()), Label: k.label(), Fields: k.fields}
	if k.isLookup() {
		source.Bounded, source.Locate, source.Follow = true, k.locateSnapshot, k.follow
		return source
	}
	source.Metadata, source.Bounded = k.metadata, k.wanted.Bounded()
	source.Locate = func(ctx context.Context, env Env) (Open, error) {
		l, err := k.locate(ctx, env, k.wanted.End)
		return func(ctx context.Context, env Env) Reader { return &topicReader{messages: l.consume(ctx, env)} }, err
	}
	return source
}
