package format

import (
	"errors"
	"maps"
	"slices"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// formats has the options and the constructor of each format.
var formats = map[string]struct {
	choices Choices
	create  func(options map[string]string, isKey bool) (Format, error)
}{
	"json":               {jsonChoices, newJSON},
	"csv":                {csvChoices, newCSV},
	"raw":                {rawChoices, newRaw},
	"protobuf":           {protobufChoices, newProtobuf},
	"avro-confluent":     {avroChoices, newAvro},
	"json-confluent":     {jsonConfluentChoices, newJSONConfluent},
	"protobuf-confluent": {protobufConfluentChoices, newProtobufConfluent},
	debeziumJSONName:     {debeziumJSONChoices, newDebeziumJSON},
	debeziumAvroName:     {avroChoices, newDebeziumAvro},
}

// Names lists the formats.
func Names() []string { return slices.Sorted(maps.Keys(formats)) }

// joinChoices returns the options of both lists.
func joinChoices(first, second Choices) Choices {
	both := maps.Clone(first)
	maps.Copy(both, second)
	return both
}

// CheckColumns refuses the columns that a format cannot hold.
func CheckColumns(f Format, fields []sqltype.Field) error {
	if _, hasTypedKeys := f.(interface{ hasTypedMapKeys() }); !hasTypedKeys {
		for _, field := range fields {
			if hasTypedMapKey(field.Type) {
				return engine.Errorf(engine.Unsupported,
					"The keys of the map %s must be STRING; only Protobuf has others", field.Name)
			}
		}
	}
	return f.Check(fields)
}

// hasTypedMapKey reports whether a type is or holds a map whose keys are no strings.
func hasTypedMapKey(t sqltype.Type) bool {
	if t.Kind == sqltype.Map && t.Fields[0].Type.Kind != sqltype.String {
		return true
	}
	return slices.ContainsFunc(t.Fields, func(f sqltype.Field) bool { return hasTypedMapKey(f.Type) })
}

// CheckEnv refuses a format that needs a registry if the cluster has none, or if the format names another.
// The format may be nil.
func CheckEnv(f Format, env Env) error {
	if needy, ok := f.(interface{ checkEnv(Env) error }); ok {
		return needy.checkEnv(env)
	}
	return nil
}

// CheckSchema refuses a new table whose format names a schema's file that is of no use, or does not fit the columns.
// The format may be nil.
func CheckSchema(f Format, env Env, fields []sqltype.Field) error {
	if withFile, ok := f.(protobufFormat); ok {
		return withFile.checkSchema(env, fields)
	}
	return nil
}

// isOfClass reports whether an error is an *engine.Error of a class.
func isOfClass(err error, class engine.Class) bool {
	classified, ok := errors.AsType[*engine.Error](err)
	return ok && classified.Class == class
}
