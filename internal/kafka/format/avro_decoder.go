package format

import (
	"context"
	"fmt"

	"github.com/twmb/avro"

	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// avroDecoder hands each message on as JSON, so that both formats fill columns by the same rules.
type avroDecoder struct {
	options    avroFormat
	env        Env
	rowType    sqltype.Type
	decodeJSON Decoder
	// text is reused for each message's JSON.
	text []byte

	readers *recordSchemas[avroReader]
}

// avroReader reads the messages that were written with one schema.
type avroReader struct {
	written *avro.Schema
	// upgraded reads a message as the subject's latest schema. It is nil unless that is another one, and fits.
	upgraded      *avro.Schema
	isSingleValue bool
}

func (f avroFormat) NewDecoder(env Env, columns []Column) Decoder {
	fields := make([]sqltype.Field, len(columns))
	for i, c := range columns {
		fields[i] = c.Field
	}
	d := &avroDecoder{
		options:    f,
		env:        env,
		rowType:    sqltype.StructOf(fields),
		decodeJSON: jsonFormat{times: timeStyle{lacksUnitOption: true}}.NewDecoder(env, columns),
	}
	d.readers = newRecordSchemas(f.registered, env, d.compile)
	return d.decode
}

func (d *avroDecoder) decode(ctx context.Context, topic string, message []byte, row int) error {
	reader, frame, err := d.readers.of(ctx, topic, message)
	if err != nil {
		return err
	}
	value, err := reader.read(frame.Payload)
	if err != nil {
		return err
	}
	if reader.isSingleValue && len(d.rowType.Fields) == 1 {
		value = map[string]any{d.rowType.Fields[0].Name: value}
	}
	d.text = timeStyle{iso: true}.appendJSON(d.text[:0], value, d.rowType)
	return d.decodeJSON(ctx, topic, d.text, row)
}

// read returns a message's value, with what the latest schema adds to it.
func (r avroReader) read(payload []byte) (any, error) {
	var value any
	rest, err := r.written.Decode(payload, &value)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("%d bytes follow the Avro value", len(rest))
	}
	if r.upgraded != nil {
		// The upgrade only adds to what was written, so a value that the latest schema cannot read loses nothing.
		var upgraded any
		if _, err := r.upgraded.Decode(payload, &upgraded); err == nil {
			addMissing(value, upgraded)
		}
	}
	return value, nil
}

// addMissing gives an old record the defaults and the new names of the latest schema.
// The record keeps the fields that have been removed since.
func addMissing(old, upgraded any) {
	switch upgraded := upgraded.(type) {
	case []any:
		elements, _ := old.([]any)
		for i := range min(len(elements), len(upgraded)) {
			addMissing(elements[i], upgraded[i])
		}
	case map[string]any:
		members, isRecord := old.(map[string]any)
		if !isRecord {
			return
		}
		for name, value := range upgraded {
			if member, present := members[name]; present {
				addMissing(member, value)
			} else {
				members[name] = value
			}
		}
	}
}

func (d *avroDecoder) compile(ctx context.Context, schema registry.Schema, subject string) (avroReader, error) {
	written, err := parseAvro(schema)
	if err != nil {
		return avroReader{}, err
	}
	reader := avroReader{written: written.Schema, isSingleValue: isSingleValue(written.Schema)}
	latest, ok, err := d.readers.Lookup.LatestBeside(ctx, schema, subject)
	if !ok || latest.ID == schema.ID {
		return reader, err
	}
	if parsed, err := parseAvro(latest); err == nil {
		reader.upgraded, _ = avro.Resolve(written.Schema, parsed.Schema) // It is nil where the two do not fit.
	}
	return reader, nil
}
