package stream

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/datagen"
)

const (
	idleTimeoutOption  = "scan.watermark.idle-timeout"
	defaultIdleTimeout = time.Minute
)

// EventTime says how a stream's records move time on, for a live window.
type EventTime struct {
	// Watermark is nil if the stream has none.
	*flinkddl.Watermark
	// SelectList is that of the stream's view, which has the columns that the watermark may use.
	SelectList string
	// IdleTimeout is how long a quiet partition holds the watermark back. Zero means for ever.
	IdleTimeout time.Duration
}

// ColumnNames returns the columns of the stream's view, which include the computed ones.
func (d Definition) ColumnNames() (names []string) {
	if d.Demo == Ticks.Demo {
		for _, field := range datagen.Ticks.Fields {
			names = append(names, field.Name)
		}
		return names
	}
	if t, err := d.table(); err == nil {
		for _, c := range t.Columns {
			names = append(names, c.Name)
		}
	}
	return names
}

// EventTime checks and returns the stream's watermark. The demo's ticks come in order, so they have one built in.
func (d Definition) EventTime() (EventTime, error) {
	if d.Demo == Ticks.Demo {
		return EventTime{Watermark: &flinkddl.Watermark{Column: "ts", Expression: "ts"}, SelectList: "*"}, nil
	}
	t, err := d.table()
	if err != nil {
		return EventTime{}, err
	}
	watermark, err := t.Watermark()
	if err != nil || watermark == nil {
		return EventTime{}, err
	}
	timeout := defaultIdleTimeout
	if text, isGiven := t.Options[idleTimeoutOption]; isGiven {
		timeout, err = parseIdleTimeout(text)
	}
	return EventTime{Watermark: watermark, SelectList: d.SelectList(), IdleTimeout: timeout}, err
}

// flinkDuration captures the number and the unit of a duration in Flink's options.
var flinkDuration = regexp.MustCompile(`^\s*(\d{1,9})\s*([a-z]*)\s*$`)

// durationUnits has the units of flinkDuration, without the s of a plural.
var durationUnits = map[string]time.Duration{
	"": time.Millisecond, "ms": time.Millisecond, "milli": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hour": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour,
}

func parseIdleTimeout(text string) (time.Duration, error) {
	const longest = 365 * 24 * time.Hour
	if match := flinkDuration.FindStringSubmatch(strings.ToLower(text)); match != nil {
		count, _ := strconv.Atoi(match[1]) // The pattern has checked it.
		unit, isKnown := durationUnits[match[2]]
		if !isKnown {
			unit, isKnown = durationUnits[strings.TrimSuffix(match[2], "s")]
		}
		if isKnown && time.Duration(count) <= longest/unit {
			return time.Duration(count) * unit, nil
		}
	}
	return 0, engine.Errorf(engine.Invalid,
		"the option '%s' must be a duration of at most a year, such as '30 s' or '5 min'", idleTimeoutOption)
}
