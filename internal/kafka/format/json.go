package format

import (
	"bytes"
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

var jsonChoices = Choices{
	"fail-on-missing-field":          trueOrFalse,
	unitOption:                       unitChoices,
	"timestamp-format.standard":      {"sql", "iso-8601"},
	"encode.decimal-as-plain-number": {"true"},
	"encode.ignore-null-fields":      {"false"},
}

// jsonFormat has one JSON object in each message, whose members fill the columns of the same names.
type jsonFormat struct {
	times          timeStyle
	failsOnMissing bool
	// takesScalar lets a message that is no object fill the only column, as keys often must.
	takesScalar bool
}

func newJSON(options map[string]string, isKey bool) (Format, error) {
	return jsonFormat{
		times:          timeStyleOf(options),
		failsOnMissing: options["fail-on-missing-field"] == "true",
		takesScalar:    isKey,
	}, nil
}

func (jsonFormat) Check([]sqltype.Field) error { return nil }

func (f jsonFormat) NewDecoder(env Env, columns []Column) Decoder {
	d := &jsonDecoder{options: f, columns: columns, log: env.Log}
	return d.decode
}

func (f jsonFormat) NewEncoder(_ context.Context, _ Env, _ string, fields []sqltype.Field) (Encoder, error) {
	return func(values []any) ([]byte, error) {
		return f.times.appendJSON(nil, byName(fields, values), sqltype.StructOf(fields)), nil
	}, nil
}

// Infer passes over the messages that are no JSON, and over values that are no objects.
func (f jsonFormat) Infer(_ context.Context, _ Env, _ string, sample Sampler) ([]sqltype.Field, error) {
	messages, err := sample()
	if err != nil {
		return nil, err
	}
	row := &shape{}
	for _, message := range messages {
		value := jsontext.Value(message)
		if !value.IsValid() {
			continue
		}
		tokens := jsontext.NewDecoder(bytes.NewBuffer(message))
		if value.Kind() == '{' {
			row.addJSON(tokens)
		} else if f.takesScalar {
			row.member(partName(true)).addJSON(tokens)
		}
	}
	return row.fields(0), nil
}
