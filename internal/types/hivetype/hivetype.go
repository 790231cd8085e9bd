// Package hivetype names the Hive type that clients see for an Arrow type, and lets a field declare another.
// A value that a backend sends as text can then travel as that text, with no conversion that could change it.
//
// Start reading at OfField.
package hivetype

import (
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	metadataKey = "tailgate.hive_type"
	opKey       = "tailgate.changelog_op"
)

// OpField returns the first column of a changelog. It is marked, since any table may have a column of that name.
func OpField() arrow.Field {
	metadata := arrow.NewMetadata([]string{opKey}, []string{"true"})
	return arrow.Field{Name: "op", Type: arrow.BinaryTypes.String, Metadata: metadata}
}

// IsOpField reports whether a field is the one that OpField returns.
func IsOpField(field arrow.Field) bool { return field.Metadata.FindKey(opKey) >= 0 }

// Field returns a nullable field that clients see as typeName.
// The carrier must be the Arrow type of the protocol's column for that type, which for most is a string.
func Field(name string, carrier arrow.DataType, typeName string) arrow.Field {
	metadata := arrow.NewMetadata([]string{metadataKey}, []string{typeName})
	return arrow.Field{Name: name, Type: carrier, Nullable: true, Metadata: metadata}
}

// Declared returns the type that Field was given, or "" for a field that declares none.
func Declared(field arrow.Field) string {
	name, _ := field.Metadata.GetValue(metadataKey)
	return name
}

// Parse splits a name such as decimal(10,2) or ARRAY<INT> into its first word, in upper case,
// and the numbers in the parentheses after that.
func Parse(typeName string) (base string, arguments []int32) {
	head, _, _ := strings.Cut(typeName, "<")
	base, list, _ := strings.Cut(head, "(")
	list, _, _ = strings.Cut(list, ")")
	for text := range strings.SplitSeq(list, ",") {
		if number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32); err == nil {
			arguments = append(arguments, int32(number))
		}
	}
	return strings.ToUpper(strings.TrimSpace(base)), arguments
}
