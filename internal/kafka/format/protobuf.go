package format

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/kafka/protobuf"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// This file has the format protobuf, and protobuf_confluent.go the one with a registry. Both read by a plan
// (protobuf_decoder.go, protobuf_scalars.go), write by protobuf_encoder.go, and infer by protobuf_types.go.
// protobuf_wellknown.go and protobuf_decimal.go have the messages that stand for one value.

// The first three options are Flink's. That finds a compiled class, so it needs no file.
const (
	messageOption     = "message-class-name"
	defaultsOption    = "read-default-values"
	nullLiteralOption = "write-null-string-literal"
	schemaFileOption  = "schema-file"
	importPathOption  = "import-path"
)

var (
	protoSharedChoices = Choices{messageOption: nil, defaultsOption: trueOrFalse, nullLiteralOption: nil}
	protobufChoices    = joinChoices(protoSharedChoices, Choices{schemaFileOption: nil, importPathOption: nil})
)

// protoOptions are those that both Protobuf formats have.
type protoOptions struct {
	messageName string
	// readsDefaults gives a field that is not set its default, where it would otherwise be NULL.
	readsDefaults bool
	// emptyIsNull makes a NULL of a list or a map with no elements.
	emptyIsNull bool
	// nullLiteral is written for a NULL among the strings of a list or a map.
	nullLiteral string
	isKey       bool
}

func protoOptionsOf(options map[string]string, isKey bool) protoOptions {
	return protoOptions{
		messageName:   options[messageOption],
		readsDefaults: options[defaultsOption] == "true",
		nullLiteral:   options[nullLiteralOption],
		isKey:         isKey,
	}
}

// Check takes any columns, since only the schema tells which fit.
func (protoOptions) Check([]sqltype.Field) error { return nil }

// hasTypedMapKeys marks the formats whose maps may have other keys than strings.
func (protoOptions) hasTypedMapKeys() {}

// protobufFormat has one bare Protobuf message in each record. Each statement reads its schema from a file.
type protobufFormat struct {
	protoOptions
	schemaFile string
	// importPath has the directories in which imports are looked for.
	importPath []string
}

func newProtobuf(options map[string]string, isKey bool) (Format, error) {
	f := protobufFormat{protoOptions: protoOptionsOf(options, isKey), schemaFile: options[schemaFileOption]}
	if f.schemaFile == "" {
		return nil, engine.Errorf(engine.Invalid,
			"The format 'protobuf' needs 'protobuf.%s', the path of a .proto file or of a descriptor set. "+
				"For messages whose schemas are in a registry, use 'protobuf-confluent'", schemaFileOption)
	}
	// Flink takes an empty list or map for one that is not set.
	f.emptyIsNull = !f.readsDefaults
	f.importPath = strings.FieldsFunc(options[importPathOption], func(r rune) bool { return r == ';' })
	if len(f.importPath) == 0 {
		f.importPath = []string{filepath.Dir(f.schemaFile)}
	}
	return f, nil
}

// load compiles the schema, and returns it with the table's message. Its error is an *engine.Error.
func (f protobufFormat) load(env Env) (*protobuf.Schema, protoreflect.MessageDescriptor, error) {
	if env.ReadFile == nil {
		return nil, nil, engine.Errorf(engine.Denied, "The format 'protobuf' may read no files here")
	}
	schema, err := f.compile(env)
	if _, isClassified := errors.AsType[*engine.Error](err); isClassified {
		return nil, nil, err
	}
	if err != nil {
		return nil, nil, engine.Errorf(engine.Invalid, "Cannot use the schema %q: %w", f.schemaFile, err)
	}
	message, err := schema.Message(f.messageName)
	if err != nil {
		return nil, nil, engine.Errorf(engine.Invalid, "'protobuf.%s' must name one message of %q: %w",
			messageOption, f.schemaFile, err)
	}
	return schema, message, nil
}

func (f protobufFormat) compile(env Env) (*protobuf.Schema, error) {
	content, err := env.ReadFile(f.schemaFile)
	if err != nil {
		return nil, err
	}
	if !strings.EqualFold(filepath.Ext(f.schemaFile), ".proto") {
		return protobuf.FromDescriptorSet(content)
	}
	return protobuf.Compile(f.schemaFile, func(name string) ([]byte, error) {
		if name == f.schemaFile {
			return content, nil
		}
		return f.readImport(env, name)
	})
}

// readImport reads an imported file from the first directory of the import path that has it.
func (f protobufFormat) readImport(env Env, name string) ([]byte, error) {
	if !fs.ValidPath(name) {
		return nil, engine.Errorf(engine.Denied, "The schema %q imports %.300q, but as in protoc, "+
			`an import must be a relative path without "." and ".."`, f.schemaFile, name)
	}
	for _, directory := range f.importPath {
		content, err := env.ReadFile(filepath.Join(directory, name))
		if !errors.Is(err, fs.ErrNotExist) {
			return content, err
		}
	}
	return nil, engine.Errorf(engine.NotFound, "The schema %q imports %.300q, which is not in %q. "+
		"'protobuf.%s' names the directories to look in",
		f.schemaFile, name, strings.Join(f.importPath, ";"), importPathOption)
}

// checkSchema refuses a schema that cannot be compiled, and a column that its field cannot fill.
func (f protobufFormat) checkSchema(env Env, fields []sqltype.Field) error {
	schema, message, err := f.load(env)
	if err != nil {
		return err
	}
	planner := protoPlanner{options: f.protoOptions, env: env, schema: schema}
	planner.planMessage(message, columnsWithoutValues(fields))
	if planner.misfit != nil {
		return engine.Errorf(engine.Invalid, "The columns do not fit the message %s: %w",
			message.FullName(), planner.misfit)
	}
	return nil
}

// columnsWithoutValues returns columns that can be matched and planned for, but not filled.
func columnsWithoutValues(fields []sqltype.Field) []Column {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		columns[i] = Column{Field: field, Children: columnsWithoutValues(field.Type.Fields)}
	}
	return columns
}

func (f protobufFormat) NewDecoder(env Env, columns []Column) Decoder {
	schema, message, err := f.load(env)
	if err != nil {
		return func(context.Context, string, []byte, int) error { return err }
	}
	planner := protoPlanner{options: f.protoOptions, env: env, schema: schema}
	read := planner.planMessage(message, columns)
	for _, name := range planner.unfilled {
		env.Log("No field of the message " + string(message.FullName()) + " fills the column " + name + ".")
	}
	return func(_ context.Context, _ string, message []byte, row int) error { return read(message, row) }
}

func (f protobufFormat) NewEncoder(_ context.Context, env Env, _ string, fields []sqltype.Field) (Encoder, error) {
	schema, message, err := f.load(env)
	if err != nil {
		return nil, err
	}
	return protoWriter{options: f.protoOptions, env: env, schema: schema}.newEncoder(nil, message, fields)
}

// Infer returns the fields of the table's message.
func (f protobufFormat) Infer(_ context.Context, env Env, _ string, _ Sampler) ([]sqltype.Field, error) {
	_, message, err := f.load(env)
	if err != nil {
		return nil, err
	}
	return inferProtoColumns(message, f.isKey, env.Log), nil
}
