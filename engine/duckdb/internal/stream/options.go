package stream

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/kafka"
	"github.com/tailgate-sql/tailgate/internal/suggest"
)

const (
	brokersOption   = "properties.bootstrap.servers"
	startOption     = "scan.startup.mode"
	timestampOption = "scan.startup.timestamp-millis"
	offsetsOption   = "scan.startup.specific-offsets"
	boundedOption   = "scan.bounded.mode"
	skipOption      = "json.ignore-parse-errors"
	missingOption   = "json.fail-on-missing-field"
)

// knownOptions gives each option's choices, or nil where it takes any value.
var knownOptions = map[string][]string{
	"connector":     {"kafka"},
	"topic":         nil,
	brokersOption:   nil,
	"format":        {"json"},
	startOption:     {"earliest-offset", "latest-offset", "timestamp", "specific-offsets"},
	timestampOption: nil,
	offsetsOption:   nil,
	boundedOption:   {"unbounded", "latest-offset"},
	skipOption:      {"true", "false"},
	missingOption:   {"true", "false"},
	// These two change nothing: no group is joined, and both forms of timestamp are read.
	"properties.group.id":            nil,
	"json.timestamp-format.standard": {"sql", "iso-8601"},
}

var (
	topicName   = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	offsetEntry = regexp.MustCompile(`^partition:(\d{1,9}),offset:(\d{1,18})$`)
)

// source checks the table's options. Its cluster is looked up only by CheckCluster and when it is read,
// so that a stored table outlives a change of the configuration.
func (t *table) source(clusters Clusters) (Source, error) {
	options, err := checkOptions(t.options)
	if err != nil {
		return Source{}, err
	}
	wanted, err := rangeOf(options)
	if err != nil {
		return Source{}, err
	}
	topic := options["topic"]
	return Source{
		Name:    fmt.Sprintf("topic %q", topic),
		Fields:  t.fields,
		Bounded: wanted.Bounded,
		Open: func(ctx context.Context, log func(string)) (Reader, error) {
			cluster, err := clusters.withBroker(options[brokersOption])
			if err != nil {
				return nil, err
			}
			decoder := newTableDecoder(t, topic, options[missingOption] == "true", log)
			reader := &topicReader{topic: topic, rows: newRows(t.fields), decode: decoder.decode, skipMalformed: options[skipOption] == "true", log: log}
			return reader.open(ctx, cluster, wanted)
		},
	}, nil
}

// CheckDDL reports what is wrong with a table that is about to be stored.
func (c Clusters) CheckDDL(ddl string) error {
	t, err := parseTable(ddl)
	if err == nil {
		_, err = t.source(c)
	}
	if err == nil {
		_, err = c.withBroker(t.options[brokersOption])
	}
	return err
}

// checkOptions returns the options under their plain names, with each choice in lower case.
func checkOptions(given map[string]string) (map[string]string, error) {
	options := map[string]string{}
	if connector := given["connector"]; connector != "" && !strings.EqualFold(connector, "kafka") {
		return nil, engine.Errorf(engine.Unsupported, "'connector'='%s' is not supported; use 'kafka'", connector)
	}
	for _, written := range slices.Sorted(maps.Keys(given)) {
		key, value := written, given[written]
		if key == "value.format" || strings.HasPrefix(key, "value.json.") {
			key = strings.TrimPrefix(key, "value.")
		}
		choices, known := knownOptions[key]
		if !known {
			nearest := suggest.Nearest(key, slices.Collect(maps.Keys(knownOptions)))
			return nil, engine.Errorf(engine.Unsupported, "The option '%s' is not supported; the nearest that is, is '%s'", written, nearest)
		}
		if choices != nil {
			if value = strings.ToLower(value); !slices.Contains(choices, value) {
				return nil, engine.Errorf(engine.Unsupported, "'%s'='%s' is not supported; use '%s'", written, given[written], strings.Join(choices, "' or '"))
			}
		}
		options[key] = value
	}
	for _, key := range []string{"connector", "topic", brokersOption, "format"} {
		if options[key] == "" {
			return nil, engine.Errorf(engine.Invalid, "The option '%s' is missing", key)
		}
	}
	if !topicName.MatchString(options["topic"]) {
		return nil, engine.Errorf(engine.Invalid, "'topic'='%s' is not the name of one topic", options["topic"])
	}
	return options, nil
}

func rangeOf(options map[string]string) (wanted kafka.Range, err error) {
	mode := cmp.Or(options[startOption], "earliest-offset")
	for _, pair := range [][2]string{{timestampOption, "timestamp"}, {offsetsOption, "specific-offsets"}} {
		if _, given := options[pair[0]]; given != (mode == pair[1]) {
			return wanted, engine.Errorf(engine.Invalid, "The option '%s' and '%s'='%s' need each other", pair[0], startOption, pair[1])
		}
	}
	wanted.Bounded = options[boundedOption] == "latest-offset"
	switch mode {
	case "latest-offset":
		wanted.Mode = kafka.Latest
	case "timestamp":
		wanted.Mode = kafka.AtTimestamp
		wanted.TimestampMillis, err = strconv.ParseInt(options[timestampOption], 10, 64)
		if err != nil || wanted.TimestampMillis < 0 {
			err = engine.Errorf(engine.Invalid, "'%s'='%s' is not a number of milliseconds since 1970", timestampOption, options[timestampOption])
		}
	case "specific-offsets":
		wanted.Mode = kafka.AtOffsets
		wanted.Offsets, err = parseOffsets(options[offsetsOption])
	}
	return wanted, err
}

func parseOffsets(text string) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(strings.Join(strings.Fields(text), ""), ";"), ";") {
		parts := offsetEntry.FindStringSubmatch(entry)
		if parts == nil {
			return nil, engine.Errorf(engine.Invalid, "'%s'='%s' is not of the form 'partition:0,offset:42;partition:1,offset:300'", offsetsOption, text)
		}
		// The pattern keeps both numbers in range.
		partition, _ := strconv.ParseInt(parts[1], 10, 32)
		offsets[int32(partition)], _ = strconv.ParseInt(parts[2], 10, 64)
	}
	return offsets, nil
}
