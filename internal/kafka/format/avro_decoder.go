package format

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/avro"

	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

const maxCachedSchemas = 1000

// avroDecoder hands each message on as JSON, so that both formats fill columns by the same rules.
type avroDecoder struct {
	options    avroFormat
	env        Env
	rowType    sqltype.Type
	decodeJSON Decoder
	// text is reused for each message's JSON.
	text []byte

	readers map[schemaKey]avroReader
	// unusable has the errors of missing schemas, so that a run of bad messages does not ask the registry once each.
	unusable map[schemaKey]error
}

// schemaKey is a schema's id, with the topic whose subject has its newer versions.
type schemaKey struct {
	topic string
	id    uint32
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
		readers:    map[schemaKey]avroReader{},
		unusable:   map[schemaKey]error{},
	}
	return d.decode
}

func (d *avroDecoder) decode(ctx context.Context, topic string, message []byte, row int) error {
	id, payload, ok := registry.CutHeader(message)
	if !ok {
		return errors.New("it does not start with a zero byte and a schema's id, as Confluent's Avro does")
	}
	reader, err := d.readerOf(ctx, schemaKey{topic, id})
	if err != nil {
		return err
	}
	value, err := reader.read(payload)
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

// readerOf returns the reader for a schema, from the cache if it can.
func (d *avroDecoder) readerOf(ctx context.Context, key schemaKey) (avroReader, error) {
	if reader, known := d.readers[key]; known {
		return reader, nil
	}
	if err := d.unusable[key]; err != nil {
		return avroReader{}, err
	}
	if len(d.readers)+len(d.unusable) >= maxCachedSchemas {
		clear(d.readers)
		clear(d.unusable)
	}
	reader, err := d.loadWithRetries(ctx, key)
	if err == nil {
		d.readers[key] = reader
	} else if errors.Is(err, registry.ErrNotFound) {
		d.unusable[key] = err
	}
	return reader, err
}

// loadWithRetries waits for a registry that is down, since that must not make a message count as malformed.
func (d *avroDecoder) loadWithRetries(ctx context.Context, key schemaKey) (avroReader, error) {
	outage := kafka.Outage{What: d.env.Registry, Timeout: d.env.OutageTimeout, Log: d.env.Log}
	for {
		reader, err := d.load(ctx, key)
		if err == nil || errors.Is(err, registry.ErrNotFound) {
			outage.End()
			return reader, err
		}
		if err := outage.Wait(ctx, err); err != nil {
			return avroReader{}, err
		}
	}
}

func (d *avroDecoder) load(ctx context.Context, key schemaKey) (avroReader, error) {
	written, err := d.env.Registry.ByID(ctx, key.id)
	if err != nil {
		return avroReader{}, err
	}
	reader := avroReader{written: written.Schema, isSingleValue: isSingleValue(written.Schema)}
	latest, err := d.env.Registry.Latest(ctx, d.options.subjectOf(key.topic))
	if errors.Is(err, registry.ErrNotFound) {
		// The topic's producers name their subjects another way.
		return reader, nil
	}
	if err != nil {
		return avroReader{}, err
	}
	if latest.ID != key.id {
		reader.upgraded, _ = avro.Resolve(written.Schema, latest.Schema) // It is nil where the two do not fit.
	}
	return reader, nil
}
