// Package format turns the key or the value of a message into columns and back, and infers columns from messages.
package format

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/settings/suggest"
)

// Format is one of json, csv, raw and avro-confluent, with its options.
type Format interface {
	// Check refuses the columns that the format cannot hold.
	Check(fields []column.Field) error
	NewDecoder(env Env, target Target) Decoder
	NewEncoder(ctx context.Context, env Env, topic string, fields []column.Field) (Encoder, error)
	// Infer calls sample, which gives the topic's messages, only if it has no better source.
	Infer(ctx context.Context, env Env, topic string, sample func() ([][]byte, error)) ([]column.Field, error)
}

// Env is what a format needs of its query and its cluster.
type Env struct {
	Log func(line string)
	// Registry is nil for a cluster without one.
	Registry      *registry.Client
	OutageTimeout time.Duration
	// Omitted names an encoder's fields that the INSERT does not list. Their values are nil.
	Omitted []string
}

// Target is the columns that a decoder fills.
type Target struct {
	Fields  []column.Field
	Columns []*column.Vector
}

// Decoder appends a row to each column of its target that does not have that row yet. On an error it may leave some without.
// An *engine.Error is no fault of the message.
type Decoder func(ctx context.Context, topic string, message []byte, row int) error

// ErrNoRow is a Decoder's answer for a message that is meant to be left out.
var ErrNoRow = errors.New("the message is no row")

// Encoder takes a value for each field, as Value gives them. It may return nil, for no key or a tombstone.
type Encoder func(values []any) ([]byte, error)

// SkipOption is the one that every format has.
const SkipOption = "ignore-parse-errors"

var yesOrNo = []string{"true", "false"}

// Choices gives the values that each option takes, or nil where it takes any.
type Choices map[string][]string

var formats = map[string]struct {
	choices Choices
	new     func(options map[string]string, isKey bool) (Format, error)
}{
	"json":           {jsonChoices, newJSON},
	"csv":            {csvChoices, newCSV},
	"raw":            {rawChoices, newRaw},
	"avro-confluent": {avroChoices, newAvro},
}

// Names lists the formats.
func Names() []string { return slices.Sorted(maps.Keys(formats)) }

// Parse takes a name from Names, and options whose keys were written with prefix before them.
func Parse(name, prefix string, options map[string]string, isKey bool) (_ Format, skipsMalformed bool, _ error) {
	choices := maps.Clone(formats[name].choices)
	choices[SkipOption] = yesOrNo
	options, err := choices.Check(prefix, options)
	if err != nil {
		return nil, false, err
	}
	f, err := formats[name].new(options, isKey)
	return f, options[SkipOption] == "true", err
}

// Check returns the options with each choice in lower case. It never repeats the value of an unknown one, which may be a secret.
func (c Choices) Check(prefix string, given map[string]string) (map[string]string, error) {
	options := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		choices, known := c[key]
		switch options[key] = given[key]; {
		case !known && isAboutCredentials(key):
			return nil, engine.Errorf(engine.Unsupported, "The option '%s%s' is not supported: credentials belong in the server's configuration, not in a table", prefix, key)
		case !known:
			nearest := suggest.Nearest(key, slices.Collect(maps.Keys(c)))
			return nil, engine.Errorf(engine.Unsupported, "The option '%s%s' is not supported; the nearest that is, is '%[1]s%[3]s'", prefix, key, nearest)
		case choices != nil && !slices.Contains(choices, strings.ToLower(given[key])):
			return nil, engine.Errorf(engine.Unsupported, "'%s%s'='%s' is not supported; use '%s'", prefix, key, given[key], strings.Join(choices, "' or '"))
		case choices != nil:
			options[key] = strings.ToLower(given[key])
		}
	}
	return options, nil
}

func isAboutCredentials(key string) bool {
	return slices.ContainsFunc([]string{"sasl.", "ssl.", "-auth.", "password"}, func(part string) bool { return strings.Contains(key, part) })
}
