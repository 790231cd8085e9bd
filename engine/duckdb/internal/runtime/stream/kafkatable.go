package stream

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// kafkaTable is a table over topics whose options have been checked. Its cluster is looked up only when the table is
// used, so that a stored table outlives a change of the configuration.
type kafkaTable struct {
	table
	clusters Clusters
	// options has the table's options without those of its formats, and with each choice in lower case.
	options    map[string]string
	wanted     kafka.Range
	key, value part
}

// part is the key or the value of a table's messages.
type part struct {
	// format is nil for the key of a table that reads none.
	format format.Format
	// name is the format's, and prefix what the table has before the option "format": "", "key." or "value.".
	name, prefix string
	// options are the format's own, without their prefixes.
	options map[string]string
	isKey   bool
	// positions are those of the table's fields that the part holds, in its own order.
	positions []int
	// skipsMalformed is the value of format.SkipOption.
	skipsMalformed bool
}

// newKafkaTable checks a table's options, and that its formats can hold its columns.
func newKafkaTable(t table, clusters Clusters) (*kafkaTable, error) {
	k, err := checkOptions(t, clusters)
	if err != nil {
		return nil, err
	}
	if err := k.checkChangelog(); err != nil {
		return nil, err
	}
	k.key.positions, err = k.keyPositions()
	if err != nil {
		return nil, err
	}
	k.value.positions = k.PhysicalFields()
	if k.options[includeOption] == exceptKey {
		isInKey := func(i int) bool { return slices.Contains(k.key.positions, i) }
		k.value.positions = slices.DeleteFunc(k.value.positions, isInKey)
	}
	if k.hasKey() {
		if err := format.CheckColumns(k.key.format, k.keyFields()); err != nil {
			return nil, err
		}
	}
	if err := format.CheckColumns(k.value.format, k.valueFields()); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *kafkaTable) isLookup() bool { return k.options[connectorOption] == upsertConnector }

func (k *kafkaTable) hasKey() bool { return k.key.format != nil }

// label returns the table's topics or its pattern, as they were written.
func (k *kafkaTable) label() string { return cmp.Or(k.options[topicOption], k.options[patternOption]) }

// keyNames returns the columns of the key: a lookup table's primary key, or else those in 'key.fields'.
func (k *kafkaTable) keyNames() ([]string, error) {
	if k.isLookup() {
		if len(k.PrimaryKey) == 0 || !k.hasKey() {
			return nil, engine.Errorf(engine.Invalid, "The connector '%s' needs a PRIMARY KEY and 'key.format'",
				upsertConnector)
		}
		return k.PrimaryKey, nil
	}
	names := strings.FieldsFunc(k.options[keyFieldsOption], func(r rune) bool { return r == ';' })
	if k.hasKey() != (len(names) > 0) {
		return nil, engine.Errorf(engine.Invalid, "The options 'key.format' and '%s' need each other", keyFieldsOption)
	}
	return names, nil
}

// keyPositions returns the positions of the key's columns among the table's fields.
func (k *kafkaTable) keyPositions() ([]int, error) {
	names, err := k.keyNames()
	if err != nil {
		return nil, err
	}
	var positions []int
	for _, written := range names {
		name := strings.TrimSpace(written)
		i := slices.IndexFunc(k.Fields, func(f sqltype.Field) bool { return f.Name == name })
		isPhysical := i >= 0 && k.Metadata[i] == ""
		if !isPhysical || slices.Contains(positions, i) || !strings.HasPrefix(name, k.options[keyPrefixOption]) {
			return nil, engine.Errorf(engine.Invalid,
				"The key names %s, which is no column of the message, comes twice, or lacks '%s'",
				written, keyPrefixOption)
		}
		positions = append(positions, i)
	}
	return positions, nil
}

// keyFields returns the key's fields, under the names that they have in a message.
func (k *kafkaTable) keyFields() []sqltype.Field {
	fields := pick(k.Fields, k.key.positions)
	for i := range fields {
		fields[i].Name = strings.TrimPrefix(fields[i].Name, k.options[keyPrefixOption])
		fields[i].NotNull = fields[i].NotNull || k.isLookup()
	}
	return fields
}

func (k *kafkaTable) valueFields() []sqltype.Field { return pick(k.Fields, k.value.positions) }

// formatEnv returns what the table's decoders need of its cluster and its options.
func (k *kafkaTable) formatEnv(cluster Cluster, log func(string)) format.Env {
	env := cluster.formatEnv(log)
	env.CaseSensitive = k.options[caseOption] == "true"
	env.KeepsJSONText = k.options[jsonTextOption] == verbatim
	env.AllowsEnvelope = k.options[envelopeOption] == plainJSON
	env.WidensFloatsAsText = k.options[avroFloatOption] == shortest
	env.Event = new(format.Event)
	return env
}

// logIgnoredGroup tells the user if the table names a group and no start, since Flink's default start is another.
func (k *kafkaTable) logIgnoredGroup(log func(string)) {
	const modeOption = startPrefix + modeSuffix
	if k.wanted.Group != "" && k.options[modeOption] == "" {
		log(fmt.Sprintf("Topic %q is read from its earliest record. Flink would start at the offsets of the group %q; "+
			"'%s'='%s' does that here.", k.label(), k.wanted.Group, modeOption, groupMode))
	}
}

// pick returns the items at the given positions.
func pick[T any](all []T, positions []int) []T {
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = all[position]
	}
	return picked
}

// findCluster returns the table's cluster, if the user may read its topics. It comes before every use of those.
func (k *kafkaTable) findCluster() (Cluster, error) {
	cluster, err := k.configuredCluster()
	if err != nil {
		return Cluster{}, err
	}
	return cluster, cluster.CheckAccess(false, k.wanted.Topics...)
}

// configuredCluster returns the table's cluster, if what the table says of it is what is configured.
func (k *kafkaTable) configuredCluster() (Cluster, error) {
	if k.isUndeclared() {
		return k.clusters.byName(k.cluster)
	}
	cluster, err := k.clusters.byBrokers(k.options[brokersOption])
	if err != nil {
		return Cluster{}, err
	}
	if err := k.checkSecurityOptions(cluster); err != nil {
		return Cluster{}, err
	}
	if err := format.CheckEnv(k.key.format, cluster.formatEnv(nil)); err != nil {
		return Cluster{}, err
	}
	return cluster, format.CheckEnv(k.value.format, cluster.formatEnv(nil))
}

func (k *kafkaTable) checkSecurityOptions(cluster Cluster) error {
	configured := map[string]string{protocolOption: cluster.SecurityProtocol(), mechanismOption: "none"}
	if cluster.SASL != nil {
		configured[mechanismOption] = cluster.SASL.Name()
	}
	for _, key := range []string{protocolOption, mechanismOption} {
		given := k.options[key]
		if given != "" && !strings.EqualFold(given, configured[key]) {
			return engine.Errorf(engine.Invalid, "'%s' is '%s', but the configuration of %s has %s",
				key, given, cluster, configured[key])
		}
	}
	return nil
}
