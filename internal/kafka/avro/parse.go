package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// stringOrComment finds comments, which Java's parser allows, and the strings in which there are none.
var stringOrComment = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/`)

// Parse reads a schema, which may use the named types of the referenced ones. Like Java's parser as Confluent's
// deserializer sets it up, it checks neither the spelling of names nor that defaults fit.
func Parse(text string, referenced ...string) (*Schema, error) {
	p := parser{named: map[string]*Schema{}}
	var root *Schema
	for _, text := range referenced {
		if err := p.parseText(text, new(*Schema)); err != nil {
			return nil, fmt.Errorf("in a schema that it refers to: %w", err)
		}
	}
	if err := p.parseText(text, &root); err != nil {
		return nil, err
	}
	if err := p.resolveNames(); err != nil {
		return nil, err
	}
	if err := encodeDefaults(p.fields); err != nil {
		return nil, err
	}
	return root, nil
}

// parser collects the named types of some schemas, and their uses.
type parser struct {
	named map[string]*Schema
	// uses are resolved at the end, since a name may be used before it is defined.
	uses   []nameUse
	fields []*Field
}

// nameUse is a place that is to get the type of a name.
type nameUse struct {
	name, namespace string
	into            **Schema
}

func (p *parser) parseText(text string, into **Schema) error {
	text = stringOrComment.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '"' {
			return found
		}
		return " "
	})
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var node any
	if err := decoder.Decode(&node); err != nil {
		return fmt.Errorf("it is no JSON: %w", err)
	}
	return p.parse(node, "", into)
}

func (p *parser) resolveNames() error {
	for _, use := range p.uses {
		found, ok := p.named[fullName(use.name, use.namespace)]
		if !ok {
			found, ok = p.named[use.name]
		}
		if !ok {
			return fmt.Errorf("the type %.80q is not defined", use.name)
		}
		*use.into = found
	}
	return nil
}

// parse reads a type. If that is only a name, into is set by resolveNames.
func (p *parser) parse(node any, namespace string, into **Schema) error {
	switch node := node.(type) {
	case string:
		if kind := slices.Index(kindNames[:String+1], node); kind >= 0 {
			*into = &Schema{Kind: Kind(kind)}
		} else {
			p.uses = append(p.uses, nameUse{node, namespace, into})
		}
		return nil
	case []any:
		union := &Schema{Kind: Union, Branches: make([]*Schema, len(node))}
		*into = union
		for i, branch := range node {
			if err := p.parse(branch, namespace, &union.Branches[i]); err != nil {
				return err
			}
			if parsed := union.Branches[i]; parsed != nil && parsed.Kind == Union {
				return errors.New("a union is a branch of a union")
			}
		}
		return nil
	case map[string]any:
		return p.parseObject(node, namespace, into)
	}
	return fmt.Errorf("expected a type, but found %.80v", node)
}

func (p *parser) parseObject(object map[string]any, namespace string, into **Schema) error {
	typeName, _ := object["type"].(string)
	if typeName == "error" {
		typeName = "record"
	}
	kind := slices.Index(kindNames[:Union], typeName)
	if kind < 0 {
		return p.parse(object["type"], namespace, into)
	}
	s := &Schema{Kind: Kind(kind), Attributes: object}
	*into = s
	switch s.Kind {
	case Array:
		return p.parse(object["items"], namespace, &s.Items)
	case Map:
		return p.parse(object["values"], namespace, &s.Items)
	case Fixed, Enum, Record:
		if err := p.parseNamed(s, namespace); err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	s.parseLogical()
	return nil
}

// parseNamed reads the attributes of a Fixed, an Enum or a Record.
func (p *parser) parseNamed(s *Schema, namespace string) error {
	name, ok := s.Attributes["name"].(string)
	if !ok {
		return errors.New("it has no name")
	}
	if own, ok := s.Attributes["namespace"].(string); ok {
		namespace = own
	}
	s.Name = fullName(name, namespace)
	s.Aliases, _ = stringsOf(s.Attributes["aliases"])
	p.named[s.Name] = s
	switch s.Kind {
	case Fixed:
		if s.Size, ok = intOf(s.Attributes["size"]); !ok || s.Size < 0 {
			return errors.New("it has no size")
		}
	case Enum:
		if s.Symbols, ok = stringsOf(s.Attributes["symbols"]); !ok {
			return errors.New("it has no symbols")
		}
	default:
		return p.parseFields(s)
	}
	return nil
}

func (p *parser) parseFields(record *Schema) error {
	nodes, ok := record.Attributes["fields"].([]any)
	if !ok {
		return errors.New("it has no list of fields")
	}
	namespace := record.Name[:max(0, strings.LastIndexByte(record.Name, '.'))]
	isTaken := map[string]bool{}
	for _, node := range nodes {
		object, _ := node.(map[string]any)
		name, ok := object["name"].(string)
		if !ok {
			return errors.New("a field has no name")
		}
		if isTaken[name] {
			return fmt.Errorf("it has two fields %.80q", name)
		}
		isTaken[name] = true
		field := &Field{Name: name}
		field.Aliases, _ = stringsOf(object["aliases"])
		field.defaultJSON, field.HasDefault = object["default"]
		if err := p.parse(object["type"], namespace, &field.Type); err != nil {
			return err
		}
		record.Fields = append(record.Fields, field)
		p.fields = append(p.fields, field)
	}
	return nil
}

// fullName puts a name into a namespace, unless it has one. A leading dot stands for none.
func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func stringsOf(node any) (texts []string, ok bool) {
	items, ok := node.([]any)
	for _, item := range items {
		text, isText := item.(string)
		if !isText {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, ok
}

// intOf returns a JSON number that fits Java's int.
func intOf(node any) (int, bool) {
	number, _ := node.(json.Number)
	value, err := number.Int64()
	return int(int32(value)), err == nil && value == int64(int32(value))
}
