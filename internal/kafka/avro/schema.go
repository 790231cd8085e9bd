// Package avro parses Avro schemas, and reads and writes Avro's binary encoding. It knows nothing of columns.
//
// Start reading at Schema, and then at Reader. Go's Avro libraries refuse schemas that Java's reader accepts and that
// registries hold, and they decode only to Go values, which costs an allocation for each.
package avro

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is an Avro type without its parameters.
type Kind uint8

// The kinds, with the primitive ones first.
const (
	Null Kind = iota
	Boolean
	Int
	Long
	Float
	Double
	Bytes
	String
	Fixed
	Enum
	Record
	Array
	Map
	Union
)

var kindNames = []string{
	"null", "boolean", "int", "long", "float", "double", "bytes", "string",
	"fixed", "enum", "record", "array", "map", "union",
}

func (k Kind) String() string { return kindNames[k] }

// Schema is a type. All uses of a named type share one Schema, so a recursive type is a cycle.
type Schema struct {
	Kind Kind
	// Name is the full name of a Fixed, an Enum or a Record.
	Name    string
	Aliases []string
	// Size is the length of a Fixed.
	Size    int
	Symbols []string
	Fields  []*Field
	// Items is the type of an Array's items or a Map's values.
	Items    *Schema
	Branches []*Schema

	// Logical is the logical type. It is empty for one that is unknown or invalid, which the specification ignores.
	Logical string
	// Precision and Scale are a decimal's. HasScale is also set where the decimal is invalid.
	Precision, Scale int
	HasScale         bool
	// Attributes has the type's JSON object, for attributes such as connect.name. Its numbers are json.Number.
	Attributes map[string]any
}

// Field is a member of a Record.
type Field struct {
	Name    string
	Aliases []string
	Type    *Schema
	// HasDefault says that the field has a default, and Default is its encoding. That is nil if it does not fit Type.
	HasDefault bool
	Default    []byte

	// defaultJSON is the default as the schema spells it.
	defaultJSON any
}

// String names the type for a user.
func (s *Schema) String() string {
	switch {
	case s.Logical != "":
		return s.Logical
	case s.Name != "":
		return fmt.Sprintf("%s %.80s", s.Kind, s.Name)
	}
	return s.Kind.String()
}

// WithoutNull returns the other branch of a union with null, and any other type as it is.
func (s *Schema) WithoutNull() *Schema {
	others := slices.DeleteFunc(slices.Clone(s.Branches), func(branch *Schema) bool { return branch.Kind == Null })
	if len(others) == 1 {
		return others[0]
	}
	return s
}

// Alternatives returns the branches of a union, or else the type alone.
func (s *Schema) Alternatives() []*Schema {
	if s.Kind == Union {
		return s.Branches
	}
	return []*Schema{s}
}

// FieldIndex returns the position of a record's field, or -1.
func (s *Schema) FieldIndex(name string) int {
	return slices.IndexFunc(s.Fields, func(field *Field) bool { return field.Name == name })
}

// shortName returns a name without its namespace.
func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
