package format

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// connectSchema is the schema that Kafka Connect's JsonConverter writes beside a payload. Its methods take nil, which
// stands for a value of which nothing is known.
type connectSchema struct {
	Type string `json:"type"`
	// Name is that of the logical type, if the value has one.
	Name       string            `json:"name"`
	Parameters map[string]string `json:"parameters"`
	// Field is the name of a struct's member.
	Field  string           `json:"field"`
	Fields []*connectSchema `json:"fields"`
	Items  *connectSchema   `json:"items"`
	Values *connectSchema   `json:"values"`

	// members has Fields by name, and logical the entry of connectLogicalTypes. Both are set by index.
	members map[string]*connectSchema
	logical connectLogicalType
}

// index prepares a schema that has just been parsed, at every depth.
func (s *connectSchema) index() {
	if s == nil {
		return
	}
	s.logical = connectLogicalTypes[s.Name]
	s.members = make(map[string]*connectSchema, len(s.Fields))
	for _, field := range s.Fields {
		if field != nil {
			s.members[field.Field] = field
			field.index()
		}
	}
	s.Items.index()
	s.Values.index()
}

// member returns the schema of a struct's member. That of a map's values serves any name.
func (s *connectSchema) member(name []byte) *connectSchema {
	switch {
	case s == nil:
		return nil
	case s.isMap():
		return s.Values
	}
	return s.members[string(name)]
}

// element returns the schema of an array's elements.
func (s *connectSchema) element() *connectSchema {
	if s == nil {
		return nil
	}
	return s.Items
}

func (s *connectSchema) isMap() bool { return s != nil && s.Type == "map" }

// connectKinds has the kind of column for each of Connect's primitive types.
var connectKinds = map[string]sqltype.Kind{
	"boolean": sqltype.Boolean, "bytes": sqltype.Bytes,
	"int8": sqltype.TinyInt, "int16": sqltype.SmallInt, "int32": sqltype.Int, "int64": sqltype.BigInt,
	"float": sqltype.Float, "double": sqltype.Double,
}

// sqlType returns the type of a column that holds the schema's values. That is STRING where no other fits.
func (s *connectSchema) sqlType(depth int) sqltype.Type {
	if s == nil || depth > maxInferredDepth {
		return stringType
	}
	if s.logical.sqlType != nil {
		return s.logical.sqlType(s)
	}
	if kind, isPrimitive := connectKinds[s.Type]; isPrimitive {
		return sqltype.Type{Kind: kind}
	}
	switch s.Type {
	case "array":
		return sqltype.ListOf(s.Items.sqlType(depth + 1))
	case "map":
		return sqltype.MapOf(s.Values.sqlType(depth + 1))
	}
	if fields := s.sqlFields(depth); len(fields) > 0 {
		return sqltype.StructOf(fields)
	}
	return stringType
}

// sqlFields returns a struct's members as columns. It leaves out names that SQL cannot spell or tell apart.
func (s *connectSchema) sqlFields(depth int) []sqltype.Field {
	var fields []sqltype.Field
	for _, member := range s.Fields {
		if member != nil && isColumnName(member.Field) && indexInAnyCase(fields, member.Field) < 0 {
			fields = append(fields, sqltype.Field{Name: member.Field, Type: member.sqlType(depth + 1)})
		}
	}
	return fields
}

// isConnectEnvelope reports whether an object's members are those that JsonConverter puts around a value.
func isConnectEnvelope(members []jsonMember) bool {
	schema := valueOf(members, "schema")
	hasSchema := schema != nil && (schema[0] == '{' || schema[0] == 'n')
	return len(members) == 2 && hasSchema && valueOf(members, "payload") != nil
}

// connectSchemas parses the schemas of envelopes. It keeps the last few, since each message repeats its schema.
type connectSchemas struct{ byText map[string]*connectSchema }

// open returns the payload among an envelope's members, and its schema, which is nil if the envelope has none.
func (c *connectSchemas) open(members []jsonMember) (payload []byte, _ *connectSchema, _ error) {
	const mostKept = 16
	payload = valueOf(members, "payload")
	text := valueOf(members, "schema")
	if payload == nil || text == nil {
		return nil, nil, errors.New(`it lacks the fields "schema" and "payload", which '` + envelopeOption + `' expects`)
	}
	if schema, isKnown := c.byText[string(text)]; isKnown {
		return payload, schema, nil
	}
	var schema *connectSchema
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, nil, fmt.Errorf("its schema is not Kafka Connect's: %w", err)
	}
	schema.index()
	if c.byText == nil || len(c.byText) == mostKept {
		c.byText = map[string]*connectSchema{}
	}
	c.byText[string(text)] = schema
	return payload, schema, nil
}
