package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/internal/settings/suggest"
)

// decodeStrict decodes node after checking it, so that each error names its line and its whole key.
func decodeStrict(node *yaml.Node, into any, path string) error {
	if err := checkNode(node, reflect.TypeOf(into), path, 0); err != nil {
		return err
	}
	return node.Decode(into)
}

// maxDepth ends the check of an anchor that contains its own alias.
const maxDepth = 64

// checkNode reports all the unknown keys and wrong values under a node that is to be decoded into the type want.
// path is the node's key, with dots.
func checkNode(node *yaml.Node, want reflect.Type, path string, depth int) error {
	want = withoutPointers(want)
	kind := want.Kind()
	switch {
	case depth > maxDepth:
		return problemAt(node, "%s: is nested too deeply", path)
	case node.Kind == yaml.AliasNode:
		return checkNode(node.Alias, want, path, depth+1)
	case node.ShortTag() == "!!null":
		return nil
	case decodesItself(want):
		return checkValue(node, want, path)
	case node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		return checkMapping(node, want, path, depth)
	case node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		return checkEach(node.Content, want.Elem(), path, depth)
	}
	return checkValue(node, want, path)
}

// checkValue tries to decode a node as a whole. It gives a duration of 0 a unit, without which the decoder refuses it.
func checkValue(node *yaml.Node, want reflect.Type, path string) error {
	if want == reflect.TypeFor[time.Duration]() && node.Value == "0" {
		node.SetString("0s")
	}
	err := node.Decode(reflect.New(want).Interface())
	_, wrongType := errors.AsType[*yaml.TypeError](err)
	// The decoder would drop a fraction without a word.
	losesFraction := node.ShortTag() == "!!float" && reflect.Zero(want).CanInt() && !decodesItself(want)
	if wrongType || losesFraction {
		return problemAt(node, "%s: want %s, not %s", path, describeType(want), describeNode(node))
	}
	if err != nil {
		return problemAt(node, "%s: %v", path, err)
	}
	return nil
}

func checkEach(nodes []*yaml.Node, want reflect.Type, path string, depth int) error {
	var problems []error
	for _, node := range nodes {
		problems = append(problems, checkNode(node, want, path, depth+1))
	}
	return errors.Join(problems...)
}

func checkMapping(node *yaml.Node, want reflect.Type, path string, depth int) error {
	fields, anyKey := fieldTypes(want)
	var problems []error
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		keyPath := joinKey(path, key.Value)
		isMerge := key.ShortTag() == "!!merge"
		var err error
		switch {
		case isMerge && value.Kind == yaml.SequenceNode:
			err = checkEach(value.Content, want, path, depth)
		case isMerge:
			err = checkNode(value, want, path, depth+1)
		case fields[key.Value] != nil:
			err = checkNode(value, fields[key.Value], keyPath, depth+1)
		case anyKey != nil:
			err = checkNode(value, anyKey, keyPath, depth+1)
		default:
			err = unknownKey(key, path, fields)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// unknownKey returns the error for a key that the mapping at path does not take, with a hint at what was meant.
func unknownKey(key *yaml.Node, path string, fields map[string]reflect.Type) error {
	keyPath := joinKey(path, key.Value)
	if len(fields) == 0 {
		return problemAt(key, "unknown key %q", keyPath)
	}
	outer, _, hasDot := strings.Cut(key.Value, ".")
	if hasDot && fields[outer] != nil {
		return problemAt(key, "unknown key %q; nest it under %q instead of writing a dot",
			keyPath, joinKey(path, outer))
	}
	nearest := suggest.Nearest(key.Value, slices.Collect(maps.Keys(fields)))
	return problemAt(key, "unknown key %q; did you mean %q?", keyPath, joinKey(path, nearest))
}

// fieldTypes returns the keys that a struct or a map takes, with the types of their values.
// If it takes any other key too, anyKey is the type of the value for that.
func fieldTypes(t reflect.Type) (fields map[string]reflect.Type, anyKey reflect.Type) {
	t = withoutPointers(t)
	if t.Kind() == reflect.Map {
		return nil, t.Elem()
	}
	fields = map[string]reflect.Type{}
	for field := range t.Fields() {
		name, flags, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case strings.Contains(flags, "inline"):
			inner, innerAnyKey := fieldTypes(field.Type)
			maps.Copy(fields, inner)
			if innerAnyKey != nil {
				anyKey = innerAnyKey
			}
		case !field.IsExported() || name == "-":
			continue
		case name == "":
			fields[strings.ToLower(field.Name)] = field.Type
		default:
			fields[name] = field.Type
		}
	}
	return fields, anyKey
}

// decodesItself reports whether a type has its own way to be read from YAML, so that its fields are not keys.
func decodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[yaml.Unmarshaler]()) ||
		pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func withoutPointers(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

func joinKey(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// problemAt formats an error that starts with the node's line, if the node comes from a file.
func problemAt(node *yaml.Node, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if node.Line > 0 {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return err
}

// describeType says in a user's words what a value of the type looks like.
func describeType(t reflect.Type) string {
	if t == reflect.TypeFor[time.Duration]() {
		return "a duration such as 30s"
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "keys and values"
	case reflect.Slice:
		return "a list"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

// describeNode says in a user's words what was written.
func describeNode(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	}
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return fmt.Sprintf("%q in quotes", node.Value)
	}
	return fmt.Sprintf("%q", node.Value)
}
