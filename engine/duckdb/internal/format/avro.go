package format

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
)

// The second is the older name of the first.
var avroChoices = Choices{"url": nil, "schema-registry.url": nil, "subject": nil, "schema-registry.subject": nil}

const (
	// A message starts with a zero byte and its schema's id.
	avroHeaderSize   = 5
	maxCachedSchemas = 1000
)

type avroFormat struct {
	url, subject string
	isKey        bool
}

func newAvro(options map[string]string, isKey bool) (Format, error) {
	// A view keeps its hints, and shows them.
	if strings.ContainsAny(options["url"]+options["schema-registry.url"], "@?#") {
		return nil, engine.Errorf(engine.Unsupported, "'avro-confluent.url' takes no login and no parameters: credentials belong in the server's configuration")
	}
	return avroFormat{
		url: cmp.Or(options["url"], options["schema-registry.url"]), subject: cmp.Or(options["subject"], options["schema-registry.subject"]), isKey: isKey,
	}, nil
}

func (avroFormat) Check([]column.Field) error { return nil }

// CheckRegistry refuses a format that needs a registry, unless it names the configured one or none.
func CheckRegistry(f Format, configured *registry.Client) error {
	wanted, isAvro := f.(avroFormat)
	switch {
	case !isAvro:
	case configured == nil:
		return engine.Errorf(engine.Invalid, "The format 'avro-confluent' needs schema_registry in the configuration of the table's cluster")
	case wanted.url != "" && !strings.EqualFold(strings.TrimRight(wanted.url, "/"), configured.URL):
		return engine.Errorf(engine.Denied, "'avro-confluent.url' must be left out, or be the cluster's own %s", configured)
	}
	return nil
}

func (f avroFormat) subjectOf(topic string) string {
	return cmp.Or(f.subject, topic+"-"+partName(f.isKey))
}

// latest is for a statement that starts now, so it does not wait for a registry that is down.
func (f avroFormat) latest(ctx context.Context, env Env, topic string) (registry.Schema, error) {
	schema, err := env.Registry.Latest(ctx, f.subjectOf(topic))
	if _, classified := errors.AsType[*engine.Error](err); err == nil || classified {
		return schema, err
	} else if errors.Is(err, registry.ErrNotFound) {
		return schema, engine.Errorf(engine.NotFound, "%w; register one first", err)
	}
	return schema, engine.Errorf(engine.Unavailable, "Cannot reach %s: %w", env.Registry, err)
}

// avroReader has a message's own schema and, if that is an older one, a way to read it as the subject's latest.
type avroReader struct {
	written, upgraded *avro.Schema
	isBare            bool
}

// avroDecoder hands each message on as JSON, so that both formats fill columns by the same rules.
type avroDecoder struct {
	avroFormat
	env     Env
	row     column.Type
	json    Decoder
	readers map[avroKey]avroReader
	// unusable keeps a run of bad messages from asking the registry once each.
	unusable map[avroKey]error
	text     []byte
}

type avroKey struct {
	topic string
	id    uint32
}

func (f avroFormat) NewDecoder(env Env, target Target) Decoder {
	d := &avroDecoder{
		avroFormat: f, env: env, row: column.Type{Kind: column.Struct, Fields: target.Fields},
		json:    jsonFormat{times: timeStyle{lacksUnit: true}}.NewDecoder(env, target),
		readers: map[avroKey]avroReader{}, unusable: map[avroKey]error{},
	}
	return d.decode
}

func (d *avroDecoder) decode(ctx context.Context, topic string, message []byte, row int) error {
	if len(message) < avroHeaderSize || message[0] != 0 {
		return errors.New("it does not start with a zero byte and a schema's id, as Confluent's Avro does")
	}
	reader, err := d.readerOf(ctx, avroKey{topic, binary.BigEndian.Uint32(message[1:])})
	if err != nil {
		return err
	}
	var value, upgraded any
	if rest, err := reader.written.Decode(message[avroHeaderSize:], &value); err != nil {
		return err
	} else if len(rest) > 0 {
		return fmt.Errorf("%d bytes follow the Avro value", len(rest))
	}
	if reader.upgraded != nil {
		// It only adds to what was written, so a value that the latest schema cannot read loses nothing.
		if _, err := reader.upgraded.Decode(message[avroHeaderSize:], &upgraded); err == nil {
			addMissing(value, upgraded)
		}
	}
	if reader.isBare && len(d.row.Fields) == 1 {
		value = map[string]any{d.row.Fields[0].Name: value}
	}
	d.text = timeStyle{iso: true}.appendJSON(d.text[:0], value, d.row)
	return d.json(ctx, topic, d.text, row)
}

// addMissing gives an old record the defaults and the new names of the latest schema. It keeps the fields that have been removed since.
func addMissing(old, upgraded any) {
	switch upgraded := upgraded.(type) {
	case []any:
		elements, _ := old.([]any)
		for i := range min(len(elements), len(upgraded)) {
			addMissing(elements[i], upgraded[i])
		}
	case map[string]any:
		members, isRecord := old.(map[string]any)
		for name, value := range upgraded {
			if member, present := members[name]; present {
				addMissing(member, value)
			} else if isRecord {
				members[name] = value
			}
		}
	}
}

func (d *avroDecoder) readerOf(ctx context.Context, key avroKey) (avroReader, error) {
	if reader, known := d.readers[key]; known || d.unusable[key] != nil {
		return reader, d.unusable[key]
	}
	if len(d.readers)+len(d.unusable) >= maxCachedSchemas {
		clear(d.readers)
		clear(d.unusable)
	}
	for outage := (kafka.Outage{What: d.env.Registry, Timeout: d.env.OutageTimeout, Log: d.env.Log}); ; {
		reader, err := d.load(ctx, key)
		if err == nil {
			d.readers[key] = reader
		} else if errors.Is(err, registry.ErrNotFound) {
			d.unusable[key] = err
		} else if err = outage.Wait(ctx, err); err == nil {
			continue
		} else {
			return reader, err
		}
		outage.End()
		return reader, err
	}
}

func (d *avroDecoder) load(ctx context.Context, key avroKey) (avroReader, error) {
	written, err := d.env.Registry.ByID(ctx, key.id)
	if err != nil {
		return avroReader{}, err
	}
	reader := avroReader{written: written.Schema, isBare: isBare(written.Schema)}
	latest, err := d.env.Registry.Latest(ctx, d.subjectOf(key.topic))
	if errors.Is(err, registry.ErrNotFound) {
		// Its producers name their subjects another way.
		return reader, nil
	} else if err == nil && latest.ID != key.id {
		reader.upgraded, _ = avro.Resolve(written.Schema, latest.Schema) // It is nil where the two do not fit.
	}
	return reader, err
}

// isBare holds for a schema of one value, such as the string of a key.
func isBare(schema *avro.Schema) bool { return withoutNull(schema.Root()).Type != "record" }

// NewEncoder writes with the subject's latest schema, which must have every column.
func (f avroFormat) NewEncoder(ctx context.Context, env Env, topic string, fields []column.Field) (Encoder, error) {
	schema, err := f.latest(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	bare, members := isBare(schema.Schema) && len(fields) == 1, withoutNull(schema.Root()).Fields
	for _, field := range fields {
		if !bare && !slices.ContainsFunc(members, func(member avro.SchemaField) bool { return member.Name == field.Name }) {
			return nil, engine.Errorf(engine.Invalid, "The latest schema of the subject %q has no field %s", f.subjectOf(topic), field.Name)
		}
	}
	return func(values []any) ([]byte, error) {
		header := binary.BigEndian.AppendUint32([]byte{0}, schema.ID)
		if bare {
			return schema.AppendEncode(header, values[0])
		}
		return schema.AppendEncode(header, withOmitted(named(fields, values), members, env.Omitted))
	}, nil
}

// withOmitted leaves a field that was given no value to its default, or else makes it null.
func withOmitted(record map[string]any, members []avro.SchemaField, omitted []string) map[string]any {
	for _, member := range members {
		if _, isColumn := record[member.Name]; isColumn && !slices.Contains(omitted, member.Name) {
			continue
		}
		if record[member.Name] = nil; member.HasDefault {
			delete(record, member.Name)
		}
	}
	return record
}
