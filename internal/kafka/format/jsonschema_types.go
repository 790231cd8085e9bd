package format

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// jsonSchemaKinds has the SQL kind for each set of scalar types that one holds, spelled as by jsonPlace.types.
var jsonSchemaKinds = map[string]sqltype.Kind{
	"boolean":        sqltype.Boolean,
	"integer":        sqltype.BigInt,
	"number":         sqltype.Double,
	"integer number": sqltype.Double,
}

// jsonSchemaInference converts the types of one JSON Schema. Whatever has no better type becomes a STRING.
type jsonSchemaInference struct {
	schema *jsonSchema
	log    func(string)
	// enclosing has the schemas of the objects that are being converted.
	enclosing   []*jsonschema.Schema
	memberCount int
	// offsets has where each value ends in the schema's documents, by URL and JSON pointer.
	offsets map[string]int64
}

func (in *jsonSchemaInference) typeOf(place jsonPlace, depth int) sqltype.Type {
	types := strings.Join(place.types(), " ")
	if kind, isScalar := jsonSchemaKinds[types]; isScalar {
		return sqltype.Type{Kind: kind}
	}
	isEnclosing := func(schema *jsonschema.Schema) bool {
		return len(schema.Properties) > 0 && slices.Contains(in.enclosing, schema)
	}
	switch {
	case types == "string":
		return stringTypeAt(place)
	case depth >= maxInferredDepth || in.memberCount > maxSchemaMembers || slices.ContainsFunc(place, isEnclosing):
		return stringType
	case types == "array":
		return sqltype.ListOf(in.typeOf(place.items(), depth+1))
	case types != "object":
		return stringType
	}
	if members := in.members(place, depth); len(members) > 0 {
		return sqltype.StructOf(members)
	}
	return sqltype.MapOf(in.typeOf(place.otherProperties(), depth+1))
}

// stringTypeAt returns the type for strings, which is a date or a timestamp if every format that they may have is that.
func stringTypeAt(place jsonPlace) sqltype.Type {
	var formats []string
	for _, schema := range place {
		if schema.Format != nil {
			formats = append(formats, schema.Format.Name)
		} else if slices.Contains(jsonPlace{schema}.types(), "string") {
			return stringType
		}
	}
	switch strings.Join(slices.Compact(formats), " ") {
	case "date":
		return sqltype.Type{Kind: sqltype.Date}
	case "date-time":
		return sqltype.Type{Kind: sqltype.TimestampZoned}
	}
	return stringType
}

// members returns an object's properties in the order in which they are written.
func (in *jsonSchemaInference) members(place jsonPlace, depth int) []sqltype.Field {
	outer := len(in.enclosing)
	in.enclosing = append(in.enclosing, place...)
	var members []sqltype.Field
	isTaken := map[string]bool{}
	for _, name := range in.namesInOrder(place) {
		if name == "" || strings.Contains(name, "\x00") || isTaken[strings.ToLower(name)] {
			in.log(fmt.Sprintf("The property %q gets no column, since SQL cannot spell it or tell it from another.", name))
			continue
		}
		isTaken[strings.ToLower(name)] = true
		in.memberCount++
		members = append(members, sqltype.Field{Name: name, Type: in.typeOf(place.property(name), depth+1)})
	}
	in.enclosing = in.enclosing[:outer]
	return members
}

func (in *jsonSchemaInference) namesInOrder(place jsonPlace) []string {
	var all []string
	for _, schema := range place {
		names := jsonPlace{schema}.propertyNames()
		slices.SortStableFunc(names, func(a, b string) int {
			return cmp.Compare(in.offsetOf(schema.Properties[a]), in.offsetOf(schema.Properties[b]))
		})
		for _, name := range names {
			if !slices.Contains(all, name) {
				all = append(all, name)
			}
		}
	}
	return all
}

// offsetOf returns where a schema ends in its document, which the compiler does not keep.
func (in *jsonSchemaInference) offsetOf(schema *jsonschema.Schema) int64 {
	if in.offsets == nil {
		in.offsets = map[string]int64{}
		for address, text := range in.schema.texts {
			tokens := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
			for _, err := tokens.ReadToken(); err == nil; _, err = tokens.ReadToken() {
				in.offsets[address+"#"+string(tokens.StackPointer())] = tokens.InputOffset()
			}
		}
	}
	address, pointer, _ := strings.Cut(schema.Location, "#")
	pointer, _ = url.PathUnescape(pointer) // The compiler has escaped it.
	return in.offsets[address+"#"+pointer]
}
