package stream

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
)

// The modes that both the start and the end of a read can have.
const (
	latestMode    = "latest-offset"
	timestampMode = "timestamp"
	offsetsMode   = "specific-offsets"
	groupMode     = "group-offsets"
)

// pointModes leaves out "earliest-offset" and "unbounded", which are kafka.Open, as no mode at all is.
var pointModes = map[string]kafka.Mode{
	latestMode:    kafka.Latest,
	timestampMode: kafka.AtTimestamp,
	offsetsMode:   kafka.AtOffsets,
	groupMode:     kafka.AtGroupOffsets,
}

var (
	topicName   = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	offsetEntry = regexp.MustCompile(`^partition:(\d{1,9}),offset:(\d{1,18})$`)
)

// rangeOf returns what a table reads, going by its checked options.
func rangeOf(options map[string]string) (kafka.Range, error) {
	selection, err := selectionOf(options)
	if err != nil {
		return kafka.Range{}, err
	}
	start, err := pointOf(options, startPrefix)
	if err != nil {
		return kafka.Range{}, err
	}
	end, err := pointOf(options, endPrefix)
	if err != nil {
		return kafka.Range{}, err
	}
	wanted := kafka.Range{Selection: selection, Start: start, End: end, Group: options[groupOption]}
	switch options[resetOption] {
	case "earliest":
		wanted.Reset = &kafka.Point{Mode: kafka.Open}
	case "latest":
		wanted.Reset = &kafka.Point{Mode: kafka.Latest}
	}
	uses := func(mode kafka.Mode) bool { return start.Mode == mode || end.Mode == mode }
	if uses(kafka.AtGroupOffsets) && wanted.Group == "" {
		return kafka.Range{}, engine.Errorf(engine.Invalid, "The mode '%s' needs '%s'", groupMode, groupOption)
	}
	if uses(kafka.AtOffsets) && len(wanted.Topics) != 1 {
		return kafka.Range{}, engine.Errorf(engine.Invalid, "The mode '%s' needs one topic", offsetsMode)
	}
	return wanted, nil
}

func selectionOf(options map[string]string) (kafka.Selection, error) {
	topics, hasTopics := options[topicOption]
	pattern, hasPattern := options[patternOption]
	switch {
	case hasTopics && hasPattern:
		return kafka.Selection{}, engine.Errorf(engine.Invalid, "Give only one of '%s' and '%s'",
			topicOption, patternOption)
	case hasTopics:
		return parseTopics(topics)
	case hasPattern:
		return parsePattern(pattern)
	}
	return kafka.Selection{}, missingOption(topicOption)
}

// parseTopics reads names with semicolons between them.
func parseTopics(text string) (kafka.Selection, error) {
	var topics []string
	for topic := range strings.SplitSeq(text, ";") {
		topic = strings.TrimSpace(topic)
		if !topicName.MatchString(topic) {
			return kafka.Selection{}, engine.Errorf(engine.Invalid,
				"'%s'='%s' is not the name of a topic, or several with ';' between them", topicOption, text)
		}
		if !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
	}
	return kafka.Selection{Topics: topics}, nil
}

// parsePattern compiles a pattern so that it must match a whole name.
func parsePattern(text string) (kafka.Selection, error) {
	// It is first compiled alone, so that errors show the user's own text and it cannot close the group below.
	pattern, err := regexp.Compile(text)
	if err == nil {
		pattern, err = regexp.Compile("^(?:" + text + ")$")
	}
	if err != nil {
		return kafka.Selection{}, engine.Errorf(engine.Invalid, "'%s' is no regular expression in Go's syntax: %w",
			patternOption, err)
	}
	return kafka.Selection{Pattern: pattern}, nil
}

// pointOf returns the start or the end of a read, from the options with that prefix.
func pointOf(options map[string]string, prefix string) (kafka.Point, error) {
	modeKey, timestampKey, offsetsKey := prefix+modeSuffix, prefix+timestampSuffix, prefix+offsetsSuffix
	mode := options[modeKey]
	arguments := []struct{ key, mode string }{{timestampKey, timestampMode}, {offsetsKey, offsetsMode}}
	for _, argument := range arguments {
		_, given := options[argument.key]
		if given != (mode == argument.mode) {
			return kafka.Point{}, engine.Errorf(engine.Invalid, "The option '%s' and '%s'='%s' need each other",
				argument.key, modeKey, argument.mode)
		}
	}
	point := kafka.Point{Mode: pointModes[mode]}
	var err error
	switch point.Mode {
	case kafka.AtTimestamp:
		point.Millis, err = parseMillis(timestampKey, options[timestampKey])
	case kafka.AtOffsets:
		point.Offsets, err = parseOffsets(offsetsKey, options[offsetsKey])
	}
	return point, err
}

func parseMillis(key, text string) (int64, error) {
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil || millis < 0 {
		return 0, engine.Errorf(engine.Invalid, "'%s'='%s' is not a number of milliseconds since 1970", key, text)
	}
	return millis, nil
}

func parseOffsets(key, text string) (map[int32]int64, error) {
	withoutSpaces := strings.Join(strings.Fields(text), "")
	offsets := map[int32]int64{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(withoutSpaces, ";"), ";") {
		parts := offsetEntry.FindStringSubmatch(entry)
		if parts == nil {
			return nil, engine.Errorf(engine.Invalid,
				"'%s'='%s' is not of the form 'partition:0,offset:42;partition:1,offset:300'", key, text)
		}
		// The pattern keeps both numbers in range.
		partition, _ := strconv.ParseInt(parts[1], 10, 32)
		offset, _ := strconv.ParseInt(parts[2], 10, 64)
		offsets[int32(partition)] = offset
	}
	return offsets, nil
}
