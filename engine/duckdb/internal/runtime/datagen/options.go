package datagen

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
)

// options reads those of the datagen connector. Which ones exist depends on the columns, so it notes each that is
// looked for, and check refuses the others. It keeps its first error, and gives defaults for values that are wrong.
type options struct {
	given map[string]string
	known format.Choices
	err   error
	// shortestSequence is the length of the shortest sequence so far, or endless.
	shortestSequence int64
}

func newOptions(given map[string]string) *options {
	known := format.Choices{"connector": nil, "scan.parallelism": nil}
	return &options{given: given, known: known, shortestSequence: endless}
}

func (o *options) fail(message string, args ...any) {
	if o.err == nil {
		o.err = engine.Errorf(engine.Invalid, message, args...)
	}
}

// check returns the first error, or else one for an option that was not looked for or is none of its choices.
func (o *options) check() error {
	if o.err != nil {
		return o.err
	}
	_, err := o.known.Check("", o.given)
	return err
}

// choice returns an option that must be one of the choices, in lower case, or "" if it is not given.
func (o *options) choice(key string, choices ...string) string {
	o.known[key] = choices
	return strings.ToLower(o.given[key])
}

// integer returns an option that must be an integer from lowest to highest.
func (o *options) integer(key string, fallback, lowest, highest int64) int64 {
	parse := func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }
	return number(o, key, fallback, lowest, highest, parse)
}

// float returns an option that must be a number from lowest to highest.
func (o *options) float(key string, fallback, lowest, highest float64) float64 {
	parse := func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }
	return number(o, key, fallback, lowest, highest, parse)
}

func number[T int64 | float64](o *options, key string, fallback, lowest, highest T, parse func(string) (T, error)) T {
	o.known[key] = nil
	text, given := o.given[key]
	if !given {
		return fallback
	}
	value, err := parse(text)
	if err != nil || math.IsNaN(float64(value)) || value < lowest || value > highest {
		o.fail("'%s'='%s' is not a number from %v to %v", key, text, lowest, highest)
		return fallback
	}
	return value
}

var (
	flinkDuration = regexp.MustCompile(`^(\d{1,9}) ?(ms|s|min|m|h|d)?$`)
	unitMillis    = map[string]int64{"": 1, "ms": 1, "s": 1000, "m": 60e3, "min": 60e3, "h": 3600e3, "d": 86400e3}
)

// millis returns an option that is a duration, which is zero by default and is cut to a century.
func (o *options) millis(key string) int64 {
	const century = 100 * 365 * 86400e3
	o.known[key] = nil
	parts := flinkDuration.FindStringSubmatch(cmp.Or(o.given[key], "0"))
	if parts == nil {
		o.fail("'%s' is no duration such as 30s, 5min or 1d", key)
		return 0
	}
	count, _ := strconv.ParseInt(parts[1], 10, 64) // The pattern keeps it in range.
	return min(count*unitMillis[parts[2]], century)
}
