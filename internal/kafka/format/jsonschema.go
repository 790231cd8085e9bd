package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
)

// ownSchemaURL is the address against which a schema's relative references are resolved. It is never dialled.
const ownSchemaURL = "registry:///(schema)"

// jsonSchema is a compiled JSON Schema from the registry.
type jsonSchema struct {
	root       *jsonschema.Schema
	references []registry.Reference
	// texts has each document that has been loaded, by its URL.
	texts map[string]string
}

func compileJSONSchema(registered registry.Schema) (*jsonSchema, error) {
	s := &jsonSchema{references: registered.References, texts: map[string]string{ownSchemaURL: registered.Text}}
	compiler := jsonschema.NewCompiler()
	// This is Confluent's default.
	compiler.DefaultDraft(jsonschema.Draft7)
	// The compiler's own loader would read the server's files.
	compiler.UseLoader(s)
	// Newer drafts keep a format only if it is checked, and inference needs it.
	compiler.AssertFormat()
	compiler.UseRegexpEngine(compilePattern)
	root, err := compiler.Compile(ownSchemaURL)
	if err != nil {
		return nil, errors.New(oneLine(err.Error()))
	}
	s.root = root
	return s, nil
}

// Load gives the compiler the schema or one of its references. A reference is named as the $ref is written, and the
// compiler has resolved that against the schema's $id, so the longest name that ends the URL is meant.
func (s *jsonSchema) Load(url string) (any, error) {
	longest := 0
	for _, reference := range s.references {
		name, _, _ := strings.Cut(reference.Name, "#")
		ending := path.Clean("/" + name)
		if (url == name || strings.HasSuffix(url, ending)) && len(ending) > longest {
			longest = len(ending)
			s.texts[url] = reference.Text
		}
	}
	text, found := s.texts[url]
	if !found {
		return nil, errors.New("the schema has no reference of that name")
	}
	return jsonschema.UnmarshalJSON(strings.NewReader(text))
}

// compilePattern lets any string pass a pattern that Go cannot compile, such as one that looks ahead.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	if compiled, err := regexp.Compile(pattern); err == nil {
		return compiled, nil
	}
	return regexp.MustCompile(""), nil
}

func oneLine(text string) string {
	return fmt.Sprintf("%.500s", strings.Join(strings.Fields(text), " "))
}

// validate refuses JSON that breaks the schema.
func (s *jsonSchema) validate(text []byte) error {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err == nil {
		err = s.root.Validate(value)
	}
	if err == nil {
		return nil
	}
	// The first line names only ownSchemaURL.
	_, causes, _ := strings.Cut(err.Error(), "\n")
	return fmt.Errorf("it breaks the subject's latest schema: %s", oneLine(strings.TrimPrefix(causes, "- ")))
}

// jsonPlace has all the schemas that say something of one place in a document: those that are given for it, and those
// that they refer to, combine or choose from. With none, anything may be there.
type jsonPlace []*jsonschema.Schema

func (s *jsonSchema) top() jsonPlace { return jsonPlace{}.with(s.root) }

// with adds a schema and those that it is made of. Anything but a schema adds nothing.
func (p jsonPlace) with(added any) jsonPlace {
	schema, _ := added.(*jsonschema.Schema)
	if schema == nil || slices.Contains(p, schema) {
		return p
	}
	p = append(p, schema).with(schema.Ref)
	for _, part := range slices.Concat(schema.AllOf, schema.AnyOf, schema.OneOf) {
		p = p.with(part)
	}
	return p
}

// types returns the names of the types that the place is given, sorted and without null.
func (p jsonPlace) types() []string {
	names := map[string]bool{}
	for _, schema := range p {
		switch {
		case schema.Types != nil:
			for _, name := range schema.Types.ToStrings() {
				names[name] = true
			}
		case len(schema.Properties) > 0:
			names["object"] = true
		case schema.Enum != nil:
			for _, value := range schema.Enum.Values {
				names[jsonTypeOf(value)] = true
			}
		case schema.Const != nil:
			names[jsonTypeOf(*schema.Const)] = true
		}
	}
	delete(names, "null")
	return slices.Sorted(maps.Keys(names))
}

// jsonTypeOf returns the name of a value's type in JSON Schema.
func jsonTypeOf(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case json.Number:
		if _, err := value.Int64(); err == nil {
			return "integer"
		}
		return "number"
	}
	return "object"
}

// mayBe reports whether the place is given a type, or none at all.
func (p jsonPlace) mayBe(name string) bool {
	types := p.types()
	return len(types) == 0 || slices.Contains(types, name)
}

// allowsNull reports whether the place is described, and may hold null. Its first schema includes the others.
func (p jsonPlace) allowsNull() bool { return len(p) > 0 && p[0].Validate(nil) == nil }

func (p jsonPlace) hasDefault() bool {
	return slices.ContainsFunc(p, func(schema *jsonschema.Schema) bool { return schema.Default != nil })
}

// propertyNames returns the names of the properties of an object at the place, sorted.
func (p jsonPlace) propertyNames() []string {
	var names []string
	for _, schema := range p {
		names = slices.AppendSeq(names, maps.Keys(schema.Properties))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (p jsonPlace) property(name string) (inner jsonPlace) {
	for _, schema := range p {
		inner = inner.with(schema.Properties[name])
	}
	return inner
}

// otherProperties returns the place of the properties that have no name in the schema, as those of a map.
func (p jsonPlace) otherProperties() (inner jsonPlace) {
	for _, schema := range p {
		inner = inner.with(schema.AdditionalProperties)
	}
	return inner
}

// items returns the place of an array's items. The items of a tuple differ, so nothing is said of them.
func (p jsonPlace) items() (inner jsonPlace) {
	for _, schema := range p {
		if len(schema.PrefixItems) > 0 {
			return nil
		}
		inner = inner.with(schema.Items).with(schema.Items2020)
	}
	return inner
}
