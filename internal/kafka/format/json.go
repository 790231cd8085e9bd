package format

import (
	"context"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// envelopeOption says that each message is in Kafka Connect's envelope. Flink has it only for Debezium's formats.
const envelopeOption = "schema-include"

var jsonChoices = Choices{
	"fail-on-missing-field":     trueOrFalse,
	envelopeOption:              trueOrFalse,
	unitOption:                  unitChoices,
	"timestamp-format.standard": {"sql", "iso-8601"},

	// These ask for what is done anyway, or change no row.
	"encode.decimal-as-plain-number": {"true"},
	"encode.ignore-null-fields":      {"false"},
	"decode.json-parser.enabled":     trueOrFalse,
	"map-null-key.mode":              {"fail", "drop", "literal"},
	"map-null-key.literal":           nil,
}

// jsonFormat has a JSON object for each row, whose members fill the columns of the same names.
type jsonFormat struct {
	times          timeStyle
	failsOnMissing bool
	// hasEnvelope is envelopeOption.
	hasEnvelope bool
	// takesScalar lets a message that is no object fill the only column, as keys often must.
	takesScalar bool
}

func newJSON(options map[string]string, isKey bool) (Format, error) {
	return jsonFormat{
		times:          timeStyleOf(options),
		failsOnMissing: options["fail-on-missing-field"] == "true",
		hasEnvelope:    options[envelopeOption] == "true",
		takesScalar:    isKey,
	}, nil
}

func (jsonFormat) Check([]sqltype.Field) error { return nil }

func (f jsonFormat) NewDecoder(env Env, columns []Column) Decoder {
	d := &jsonDecoder{jsonReader: newJSONReader(f, env), rows: messageRows{columns: columns, env: env}}
	return d.decode
}

func (f jsonFormat) NewEncoder(_ context.Context, _ Env, _ string, fields []sqltype.Field) (Encoder, error) {
	if f.hasEnvelope {
		return nil, engine.Errorf(engine.Unsupported,
			"A table with 'json.%s'='true' takes no rows: Kafka Connect's envelope is only read", envelopeOption)
	}
	return func(values []any) ([]byte, error) {
		return f.times.appendJSON(nil, byName(fields, values), sqltype.StructOf(fields)), nil
	}, nil
}

// Infer passes over the messages that are no JSON, and over values that are no rows.
func (f jsonFormat) Infer(_ context.Context, env Env, _ string, sample Sampler) ([]sqltype.Field, error) {
	messages, err := sample()
	if err != nil {
		return nil, err
	}
	in := jsonInference{reader: newJSONReader(f, env)}
	for _, message := range messages {
		in.addMessage(message)
	}
	return in.fields(), nil
}
