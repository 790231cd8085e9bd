package stream

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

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

	startPrefix, endPrefix                     = "scan.startup.", "scan.bounded."
	modeSuffix, timestampSuffix, offsetsSuffix = "mode", "timestamp-millis", "specific-offsets"

	upsertConnector, generatedConnector = "upsert-kafka", "datagen"
)

// sharedChoices are the options of both Kafka connectors.
var sharedChoices = format.Choices{
	connectorOption: {"kafka", upsertConnector, generatedConnector}, topicOption: nil, brokersOption: nil,
	"format": format.Names(), "value.format": format.Names(), "key.format": format.Names(), keyPrefixOption: nil, includeOption: {"all", "except_key"},
	groupOption: nil, resetOption: {"earliest", "latest", "none"}, protocolOption: nil, mechanismOption: nil,
	// These ask for what is done anyway.
	"properties.isolation.level": {"read_committed"}, "properties.enable.auto.commit": {"false"}, "properties.acks": {"all", "-1"},
	"sink.delivery-guarantee": {"none", "at-least-once"}, "sink.partitioner": {"default"},
	// These tune a Flink job, and do not change its rows.
	"properties.client.id": nil, "scan.parallelism": nil, "sink.parallelism": nil, "scan.watermark.idle-timeout": nil, "scan.watermark.emit.strategy": nil,
}

// eventChoices are those of the connector kafka. A lookup table is always read whole.
var eventChoices = format.Choices{
	patternOption: nil, keyFieldsOption: nil, "scan.topic-partition-discovery.interval": nil,
	startPrefix + modeSuffix:      {"earliest-offset", "latest-offset", "timestamp", "specific-offsets", "group-offsets"},
	endPrefix + modeSuffix:        {"unbounded", "latest-offset", "timestamp", "specific-offsets", "group-offsets"},
	startPrefix + timestampSuffix: nil, startPrefix + offsetsSuffix: nil, endPrefix + timestampSuffix: nil, endPrefix + offsetsSuffix: nil,
}

func (t *table) connector() string { return strings.ToLower(t.options[connectorOption]) }

// part is the key or the value of a table's messages.
type part struct {
	format.Format
	// skipOption is the one that would skip, or does skip, its malformed messages.
	skipOption string
	skips      bool
}

// takeFormat takes the options of the key's or the value's format out of options. It returns no format if none is named.
func takeFormat(options map[string]string, isKey bool) (p part, err error) {
	prefixes := []string{"", "value."}
	if isKey {
		prefixes = []string{"key."}
	}
	name, prefix := "", ""
	for _, candidate := range prefixes {
		if given := strings.ToLower(options[candidate+"format"]); given != "" && name != "" {
			return p, engine.Errorf(engine.Invalid, "Give only one of 'format' and 'value.format'")
		} else if given != "" {
			name, prefix = given, candidate+given+"."
			if _, err := sharedChoices.Check("", map[string]string{candidate + "format": given}); err != nil {
				return p, err
			}
		}
	}
	if name == "" {
		return p, nil
	}
	own := map[string]string{}
	for key, value := range options {
		for _, candidate := range prefixes {
			if bare, isOwn := strings.CutPrefix(key, candidate+name+"."); isOwn {
				own[bare] = value
				delete(options, key)
			}
		}
	}
	p.skipOption = prefix + format.SkipOption
	p.Format, p.skips, err = format.Parse(name, prefix, own, isKey)
	return p, err
}

// checkOptions returns the formats, and the other options with each choice in lower case.
func (t *table) checkOptions() (options map[string]string, key, value part, err error) {
	// The connector comes first, since the options of another would all be unknown.
	if _, err = sharedChoices.Check("", map[string]string{connectorOption: cmp.Or(t.options[connectorOption], "kafka")}); err != nil {
		return nil, key, value, err
	}
	options, choices := maps.Clone(t.options), maps.Clone(sharedChoices)
	if t.connector() != upsertConnector {
		maps.Copy(choices, eventChoices)
	}
	key, keyErr := takeFormat(options, true)
	value, valueErr := takeFormat(options, false)
	if err = cmp.Or(keyErr, valueErr); err == nil {
		options, err = choices.Check("", options)
	}
	switch {
	case err != nil:
	case options[connectorOption] == "":
		err = missing(connectorOption)
	case options[brokersOption] == "" && t.cluster == "":
		err = missing(brokersOption)
	case value.Format == nil:
		err = missing("format")
	case strings.Trim(cmp.Or(options["scan.topic-partition-discovery.interval"], "1"), "0 ms") == "":
		err = engine.Errorf(engine.Unsupported, "'scan.topic-partition-discovery.interval' cannot be 0: new partitions are always read")
	}
	return options, key, value, err
}

func missing(option string) error {
	return engine.Errorf(engine.Invalid, "The option '%s' is missing", option)
}

var (
	topicName   = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	offsetEntry = regexp.MustCompile(`^partition:(\d{1,9}),offset:(\d{1,18})$`)
)

func selectionOf(options map[string]string) (selection kafka.Selection, err error) {
	topics, isNamed := options[topicOption]
	pattern, hasPattern := options[patternOption]
	switch {
	case isNamed && hasPattern:
		return selection, engine.Errorf(engine.Invalid, "Give only one of '%s' and '%s'", topicOption, patternOption)
	case hasPattern:
		if _, err = regexp.Compile(pattern); err == nil {
			selection.Pattern, err = regexp.Compile("^(?:" + pattern + ")$")
		}
		if err != nil {
			err = engine.Errorf(engine.Invalid, "'%s' is no regular expression in Go's syntax: %w", patternOption, err)
		}
		return selection, err
	case !isNamed:
		return selection, missing(topicOption)
	}
	for topic := range strings.SplitSeq(topics, ";") {
		if topic = strings.TrimSpace(topic); !topicName.MatchString(topic) {
			return selection, engine.Errorf(engine.Invalid, "'%s'='%s' is not the name of a topic, or several with ';' between them", topicOption, topics)
		} else if !slices.Contains(selection.Topics, topic) {
			selection.Topics = append(selection.Topics, topic)
		}
	}
	return selection, nil
}

func rangeOf(options map[string]string) (wanted kafka.Range, _ error) {
	var selectionErr, startErr, endErr error
	wanted.Selection, selectionErr = selectionOf(options)
	wanted.Start, startErr = pointOf(options, startPrefix)
	wanted.End, endErr = pointOf(options, endPrefix)
	wanted.Group = options[groupOption]
	wanted.Reset = map[string]*kafka.Point{"earliest": {}, "latest": {Mode: kafka.Latest}}[options[resetOption]]
	switch modes := []kafka.Mode{wanted.Start.Mode, wanted.End.Mode}; {
	case cmp.Or(selectionErr, startErr, endErr) != nil:
	case slices.Contains(modes, kafka.AtGroupOffsets) && wanted.Group == "":
		return wanted, engine.Errorf(engine.Invalid, "The mode 'group-offsets' needs '%s'", groupOption)
	case slices.Contains(modes, kafka.AtOffsets) && len(wanted.Topics) != 1:
		return wanted, engine.Errorf(engine.Invalid, "The mode 'specific-offsets' needs one topic")
	}
	return wanted, cmp.Or(selectionErr, startErr, endErr)
}

var modes = map[string]kafka.Mode{
	"latest-offset": kafka.Latest, "timestamp": kafka.AtTimestamp, "specific-offsets": kafka.AtOffsets, "group-offsets": kafka.AtGroupOffsets,
}

func pointOf(options map[string]string, prefix string) (point kafka.Point, err error) {
	mode := options[prefix+modeSuffix]
	for _, pair := range [][2]string{{prefix + timestampSuffix, "timestamp"}, {prefix + offsetsSuffix, "specific-offsets"}} {
		if _, given := options[pair[0]]; given != (mode == pair[1]) {
			return point, engine.Errorf(engine.Invalid, "The option '%s' and '%s'='%s' need each other", pair[0], prefix+modeSuffix, pair[1])
		}
	}
	switch point.Mode = modes[mode]; point.Mode {
	case kafka.AtTimestamp:
		key := prefix + timestampSuffix
		if point.Millis, err = strconv.ParseInt(options[key], 10, 64); err != nil || point.Millis < 0 {
			err = engine.Errorf(engine.Invalid, "'%s'='%s' is not a number of milliseconds since 1970", key, options[key])
		}
	case kafka.AtOffsets:
		point.Offsets, err = parseOffsets(prefix+offsetsSuffix, options[prefix+offsetsSuffix])
	}
	return point, err
}

func parseOffsets(key, text string) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(strings.Join(strings.Fields(text), ""), ";"), ";") {
		parts := offsetEntry.FindStringSubmatch(entry)
		if parts == nil {
			return nil, engine.Errorf(engine.Invalid, "'%s'='%s' is not of the form 'partition:0,offset:42;partition:1,offset:300'", key, text)
		}
		// The pattern keeps both numbers in range.
		partition, _ := strconv.ParseInt(parts[1], 10, 32)
		offsets[int32(partition)], _ = strconv.ParseInt(parts[2], 10, 64)
	}
	return offsets, nil
}
