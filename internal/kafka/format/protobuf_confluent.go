package format

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/protobuf"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

var protobufConfluentChoices = joinChoices(protoSharedChoices, registryChoices)

// protobufConfluentFormat has one Protobuf message in each record, whose schema is in the cluster's registry.
// A record names its schema and the message in that, so the option messageOption matters only to INSERT and inference.
type protobufConfluentFormat struct {
	protoOptions
	registered
}

func newProtobufConfluent(options map[string]string, isKey bool) (Format, error) {
	shared, err := newRegistered("protobuf-confluent", registry.Protobuf, options, isKey)
	return protobufConfluentFormat{protoOptionsOf(options, isKey), shared}, err
}

// compileRegisteredProto compiles a schema, whose references are named as its imports are.
func compileRegisteredProto(schema registry.Schema) (*protobuf.Schema, error) {
	// The registry keeps no name for the schema's own file, and no import has this one.
	const ownName = "(schema)"
	return protobuf.Compile(ownName, func(name string) ([]byte, error) {
		if name == ownName {
			return []byte(schema.Text), nil
		}
		for _, reference := range schema.References {
			if reference.Name == name {
				return []byte(reference.Text), nil
			}
		}
		return nil, fmt.Errorf("it imports %.200q, but has no reference of that name", name)
	})
}

// protoMessageOf returns the type and the bytes of the message in a frame.
func protoMessageOf(schema *protobuf.Schema, frame registry.Frame) (protoreflect.MessageDescriptor, []byte, error) {
	if !frame.InHeader {
		return schema.CutIndexes(frame.Payload)
	}
	message, _, err := schema.CutIndexes(frame.HeaderRest)
	return message, frame.Payload, err
}

// protoPlans has a plan for each message of one schema that a decoder has met.
type protoPlans struct {
	planner protoPlanner
	readers map[protoreflect.MessageDescriptor]protoRowReader
}

func (f protobufConfluentFormat) NewDecoder(env Env, columns []Column) Decoder {
	compile := func(_ context.Context, registered registry.Schema, _ string) (*protoPlans, error) {
		schema, err := compileRegisteredProto(registered)
		return &protoPlans{
			planner: protoPlanner{options: f.protoOptions, env: env, schema: schema},
			readers: map[protoreflect.MessageDescriptor]protoRowReader{},
		}, err
	}
	schemas := newRecordSchemas(f.registered, env, compile)
	return func(ctx context.Context, topic string, record []byte, row int) error {
		plans, frame, err := schemas.of(ctx, topic, record)
		if err != nil {
			return err
		}
		message, encoded, err := protoMessageOf(plans.planner.schema, frame)
		if err != nil {
			return err
		}
		read := plans.readers[message]
		if read == nil {
			read = plans.planner.planMessage(message, columns)
			plans.readers[message] = read
		}
		return read(encoded, row)
	}
}

// latestProto returns the subject's latest schema and its id.
func (f protobufConfluentFormat) latestProto(
	ctx context.Context, env Env, topic string,
) (_ *protobuf.Schema, id uint32, _ error) {
	latest, err := f.latestSchema(ctx, env, topic)
	if err != nil {
		return nil, 0, err
	}
	schema, err := compileRegisteredProto(latest)
	if err == nil && len(schema.Messages()) == 0 {
		err = errors.New("it has no message")
	}
	return schema, latest.ID, f.unusableLatest(topic, err)
}

// needsMessageName returns the user's error for a message that cannot be chosen.
func (f protobufConfluentFormat) needsMessageName(topic string, cause error) error {
	return engine.Errorf(engine.Invalid, "'%s.%s' must name one message of the subject %q: %w",
		f.name, messageOption, f.subjectOf(topic), cause)
}

// NewEncoder writes with the subject's latest schema.
func (f protobufConfluentFormat) NewEncoder(
	ctx context.Context, env Env, topic string, fields []sqltype.Field,
) (Encoder, error) {
	schema, id, err := f.latestProto(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	writer := protoWriter{options: f.protoOptions, env: env, schema: schema}
	message, err := f.messageToWrite(writer, fields)
	if err != nil {
		return nil, f.needsMessageName(topic, err)
	}
	prefix, err := schema.AppendIndexes(registry.Prefix(id), message)
	if err != nil {
		return nil, f.needsMessageName(topic, err)
	}
	return writer.newEncoder(prefix, message, fields)
}

// messageToWrite returns the message that the table names, or else the one that its columns point to: the only one
// that can take them all, or the only one of those that has no other field.
func (f protobufConfluentFormat) messageToWrite(
	writer protoWriter, fields []sqltype.Field,
) (protoreflect.MessageDescriptor, error) {
	if f.messageName != "" {
		return writer.schema.Message(f.messageName)
	}
	var fitting, exact []protoreflect.MessageDescriptor
	for _, message := range writer.schema.Messages() {
		if _, err := writer.planRow(message, fields); err != nil {
			continue
		}
		fitting = append(fitting, message)
		if message.Fields().Len() == len(fields) {
			exact = append(exact, message)
		}
	}
	switch {
	case len(fitting) == 0:
		// Its encoder says what does not fit.
		return writer.schema.Messages()[0], nil
	case len(fitting) == 1:
		return fitting[0], nil
	case len(exact) == 1:
		return exact[0], nil
	}
	return nil, fmt.Errorf("the columns fit %s", protobuf.ListNames(fitting))
}

// Infer returns the fields of a message of the subject's latest schema. That is the message which the table names, or
// else the one that the topic's records have, or else the first.
func (f protobufConfluentFormat) Infer(
	ctx context.Context, env Env, topic string, sample Sampler,
) ([]sqltype.Field, error) {
	schema, _, err := f.latestProto(ctx, env, topic)
	if err != nil {
		return nil, err
	}
	name := f.messageName
	if name == "" && len(schema.Messages()) > 1 {
		name, err = f.sampledMessageName(ctx, env, topic, sample)
		if err != nil {
			return nil, err
		}
	}
	message := schema.Messages()[0]
	if name != "" {
		message, err = schema.Message(name)
		if err != nil {
			return nil, f.needsMessageName(topic, err)
		}
	}
	env.Log(fmt.Sprintf("The columns of the %s are those of the message %s.",
		partName(f.registered.isKey), message.FullName()))
	return inferProtoColumns(message, f.registered.isKey, env.Log), nil
}

// sampledMessageName returns the name of the message in the last sampled record that has one, or "".
func (f protobufConfluentFormat) sampledMessageName(
	ctx context.Context, env Env, topic string, sample Sampler,
) (string, error) {
	records, err := sample()
	if isOfClass(err, engine.NotFound) {
		// A table may be declared before its topic exists.
		return "", nil
	}
	if err != nil {
		return "", err
	}
	compile := func(_ context.Context, schema registry.Schema, _ string) (*protobuf.Schema, error) {
		return compileRegisteredProto(schema)
	}
	schemas := newRecordSchemas(f.registered, env, compile)
	schemas.Lookup.WaitsForOutage = false
	for _, record := range slices.Backward(records) {
		schema, frame, err := schemas.of(ctx, topic, record)
		if isOfClass(err, engine.Unavailable) || ctx.Err() != nil {
			return "", err
		}
		if err != nil {
			continue
		}
		if message, _, err := protoMessageOf(schema, frame); err == nil {
			return string(message.FullName()), nil
		}
	}
	return "", nil
}
