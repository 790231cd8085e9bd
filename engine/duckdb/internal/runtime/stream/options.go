package stream

import (
	"maps"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
)

// The options of Flink's Kafka connectors that the code looks at.
const (
	connectorOption = "connector"
	topicOption     = "topic"
	patternOption   = "topic-pattern"
	brokersOption   = "properties.bootstrap.servers"
	groupOption     = "properties.group.id"
	resetOption     = "properties.auto.offset.reset"
	protocolOption  = "properties.security.protocol"
	mechanismOption = "properties.sasl.mechanism"
	keyFieldsOption = "key.fields"
	keyPrefixOption = "key.fields-prefix"
	includeOption   = "value.fields-include"
	discoveryOption = "scan.topic-partition-discovery.interval"
)

// The options of a read's start and of its end are each one of these prefixes with one of these suffixes.
const (
	startPrefix = "scan.startup."
	endPrefix   = "scan.bounded."

	modeSuffix      = "mode"
	timestampSuffix = "timestamp-millis"
	offsetsSuffix   = "specific-offsets"
)

// The values of connectorOption.
const (
	kafkaConnector   = "kafka"
	upsertConnector  = "upsert-kafka"
	datagenConnector = "datagen"
)

// exceptKey is the value of includeOption that keeps the key's columns out of the value.
const exceptKey = "except_key"

// Tailgate's own options, which say how any format's messages become rows. Flink has none of them.
// Each is followed by the value that is not its default.
const (
	caseOption          = "decode.case-sensitive"
	badFieldOption      = "decode.bad-field"
	skipMessage         = "skip-message"
	sharedColumnsOption = "decode.shared-columns"
	fromKey             = "key"
	jsonTextOption      = "decode.json-text"
	verbatim            = "verbatim"
	envelopeOption      = "decode.connect-envelope"
	plainJSON           = "plain-json"
	avroFloatOption     = "decode.avro-float"
	shortest            = "shortest"
)

// sharedChoices are the options of both Kafka connectors.
var sharedChoices = format.Choices{
	connectorOption: {kafkaConnector, upsertConnector, datagenConnector},
	topicOption:     nil,
	brokersOption:   nil,
	"format":        format.Names(),
	"value.format":  format.Names(),
	"key.format":    format.Names(),
	keyPrefixOption: nil,
	includeOption:   {"all", exceptKey},
	groupOption:     nil,
	resetOption:     {"earliest", "latest", "none"},
	protocolOption:  nil,
	mechanismOption: nil,

	caseOption:          {"false", "true"},
	badFieldOption:      {"null", skipMessage},
	sharedColumnsOption: {"value", fromKey},
	jsonTextOption:      {"compact", verbatim},
	envelopeOption:      {"error", plainJSON},
	avroFloatOption:     {"exact", shortest},

	// These ask for what is done anyway.
	"properties.isolation.level":    {"read_committed"},
	"properties.enable.auto.commit": {"false"},
	"properties.acks":               {"all", "-1"},
	"sink.delivery-guarantee":       {"none", "at-least-once"},
	"sink.partitioner":              {"default"},

	// These tune a Flink job, and do not change its rows.
	"properties.client.id":         nil,
	"scan.parallelism":             nil,
	"sink.parallelism":             nil,
	"scan.watermark.emit.strategy": nil,

	// Only a live window checks this, as it does the WATERMARK.
	idleTimeoutOption: nil,
}

// eventChoices are the options that only the connector kafka has. A lookup table is always read whole.
var eventChoices = format.Choices{
	patternOption:   nil,
	keyFieldsOption: nil,
	discoveryOption: nil,

	startPrefix + modeSuffix:      {"earliest-offset", latestMode, timestampMode, offsetsMode, groupMode},
	startPrefix + timestampSuffix: nil,
	startPrefix + offsetsSuffix:   nil,
	endPrefix + modeSuffix:        {"unbounded", latestMode, timestampMode, offsetsMode, groupMode},
	endPrefix + timestampSuffix:   nil,
	endPrefix + offsetsSuffix:     nil,
}

// checkOptions checks all of a table but its columns, which may be yet to infer. Its parts have no positions yet.
func checkOptions(t table, clusters Clusters) (*kafkaTable, error) {
	// The connector comes first, since the options of another would all be unknown.
	if connector := t.Options[connectorOption]; connector != "" {
		if err := checkChoice(connectorOption, connector); err != nil {
			return nil, err
		}
	}
	rest := maps.Clone(t.Options)
	key, err := takeFormat(rest, true)
	if err != nil {
		return nil, err
	}
	value, err := takeFormat(rest, false)
	if err != nil {
		return nil, err
	}
	if t.isUndeclared() {
		key.format = clusters[t.cluster].undeclaredFormat()
		value.format = clusters[t.cluster].undeclaredFormat()
	}
	choices := maps.Clone(sharedChoices)
	if t.connector() != upsertConnector {
		maps.Copy(choices, eventChoices)
	}
	options, err := choices.Check("", rest)
	if err != nil {
		return nil, err
	}
	k := &kafkaTable{table: t, clusters: clusters, options: options, key: key, value: value}
	if err := k.checkRequiredOptions(); err != nil {
		return nil, err
	}
	k.wanted, err = rangeOf(options)
	if err != nil {
		return nil, err
	}
	return k, nil
}

// checkChoice checks one of sharedChoices ahead of the others.
func checkChoice(key, value string) error {
	_, err := sharedChoices.Check("", map[string]string{key: value})
	return err
}

func (k *kafkaTable) checkRequiredOptions() error {
	interval := k.options[discoveryOption]
	turnsOffDiscovery := interval != "" && strings.Trim(interval, "0 ms") == ""
	switch {
	case k.options[connectorOption] == "":
		return missingOption(connectorOption)
	case k.options[brokersOption] == "" && !k.isUndeclared():
		return missingOption(brokersOption)
	case k.value.format == nil:
		return missingOption("format")
	case turnsOffDiscovery:
		return engine.Errorf(engine.Unsupported, "'%s' cannot be 0: new partitions are always read", discoveryOption)
	}
	return nil
}

func missingOption(key string) error {
	return engine.Errorf(engine.Invalid, "The option '%s' is missing", key)
}

// takeFormat returns the key's or the value's part, and deletes its format's own options from options.
// The part has no format if none is named.
func takeFormat(options map[string]string, isKey bool) (part, error) {
	// The options of the value's format may be written with "value." before them, or without.
	prefixes := []string{"", "value."}
	if isKey {
		prefixes = []string{"key."}
	}
	name, namedWith, err := formatName(options, prefixes)
	if err != nil || name == "" {
		return part{}, err
	}
	own := map[string]string{}
	for key, value := range options {
		for _, prefix := range prefixes {
			if bare, isOwn := strings.CutPrefix(key, prefix+name+"."); isOwn {
				own[bare] = value
				delete(options, key)
			}
		}
	}
	p := part{name: name, prefix: namedWith, options: own, isKey: isKey}
	p.format, p.skipsMalformed, err = format.Parse(name, namedWith+name+".", own, isKey)
	return p, err
}

// formatName returns the option "format" under one of the prefixes, and that prefix. The name is "" if none has it.
func formatName(options map[string]string, prefixes []string) (name, namedWith string, _ error) {
	for _, prefix := range prefixes {
		given := strings.ToLower(options[prefix+"format"])
		if given == "" {
			continue
		}
		if name != "" {
			return "", "", engine.Errorf(engine.Invalid, "Give only one of 'format' and 'value.format'")
		}
		if err := checkChoice(prefix+"format", given); err != nil {
			return "", "", err
		}
		name = given
		namedWith = prefix
	}
	return name, namedWith, nil
}
