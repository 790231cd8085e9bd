package format

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// jsonInference finds the columns that fit a sample of JSON messages.
type jsonInference struct {
	reader  *jsonReader
	schemas connectSchemas
	// seen sums up the rows that came without a schema.
	seen shape
	// declared has the fields of Kafka Connect's schemas, each as the last message with it declares it.
	declared []sqltype.Field
}

// addMessage adds the rows of a message, up to the first that is no JSON.
func (in *jsonInference) addMessage(message []byte) {
	f := in.reader.format
	text := skipBetweenValues(standardJSON(message))
	if f.takesScalar && !f.hasEnvelope && !bytes.HasPrefix(text, []byte("{")) {
		if jsontext.Value(text).IsValid(lenientJSON...) {
			in.seen.member(partName(true)).addJSON(tokensOf(text))
		}
		return
	}
	for len(text) > 0 {
		tokens := tokensOf(text)
		addRow := func() error {
			row, err := tokens.ReadValue()
			if row.Kind() == '{' && err == nil {
				in.addRow(row)
			}
			return err
		}
		if err := eachRow(tokens, addRow); err != nil {
			return
		}
		text = skipBetweenValues(text[tokens.InputOffset():])
	}
}

func tokensOf(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), lenientJSON...)
}

func (in *jsonInference) addRow(object []byte) {
	if !in.reader.format.hasEnvelope {
		in.seen.addJSON(tokensOf(object))
		return
	}
	in.reader.start(object)
	members, _ := in.reader.setMembersAside() // The object is valid.
	payload, schema, err := in.schemas.open(members)
	name := partName(in.reader.format.takesScalar)
	switch {
	case err != nil || payload[0] == 'n':
	case schema == nil && payload[0] == '{':
		in.seen.addJSON(tokensOf(payload))
	case schema == nil:
		in.seen.member(name).addJSON(tokensOf(payload))
	case schema.Type == "struct":
		in.declare(schema.sqlFields(0))
	default:
		in.declare([]sqltype.Field{{Name: name, Type: schema.sqlType(0)}})
	}
}

// declare adds fields, each in place of any earlier one of its name.
func (in *jsonInference) declare(fields []sqltype.Field) {
	for _, field := range fields {
		if at := indexInAnyCase(in.declared, field.Name); at >= 0 {
			in.declared[at] = field
		} else {
			in.declared = append(in.declared, field)
		}
	}
}

func (in *jsonInference) fields() []sqltype.Field {
	isDeclared := func(f sqltype.Field) bool { return indexInAnyCase(in.declared, f.Name) >= 0 }
	return append(in.declared, slices.DeleteFunc(in.seen.fields(0), isDeclared)...)
}

// indexInAnyCase returns the position of the first field that has a name in some letter case, or -1.
func indexInAnyCase(fields []sqltype.Field, name string) int {
	return slices.IndexFunc(fields, func(f sqltype.Field) bool { return strings.EqualFold(f.Name, name) })
}
