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
	if err := check(node, reflect.TypeOf(into), path, 0); err != nil {
		return err
	}
	return node.Decode(into)
}

// An anchor can contain its own alias.
const maxDepth = 64

func check(node *yaml.Node, want reflect.Type, path string, depth int) error {
	for want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	kind := want.Kind()
	switch {
	case depth > maxDepth:
		return problemAt(node, "%s: is nested too deeply", path)
	case node.Kind == yaml.AliasNode:
		return check(node.Alias, want, path, depth+1)
	case node.ShortTag() == "!!null":
		return nil
	case decodesItself(want):
	case node.Kind == yaml.MappingNode && (kind == reflect.Struct || kind == reflect.Map):
		return checkMapping(node, want, path, depth)
	case node.Kind == yaml.SequenceNode && kind == reflect.Slice:
		return checkEach(node.Content, want.Elem(), path, depth)
	}
	if want == reflect.TypeFor[time.Duration]() && node.Value == "0" {
		node.SetString("0s")
	}
	err := node.Decode(reflect.New(want).Interface())
	// The decoder would drop a fraction.
	truncated := node.ShortTag() == "!!float" && reflect.Zero(want).CanInt() && !decodesItself(want)
	if _, mistyped := errors.AsType[*yaml.TypeError](err); mistyped || truncated {
		err = fmt.Errorf("want %s, not %s", describeType(want), describeNode(node))
	}
	if err != nil {
		return problemAt(node, "%s: %v", path, err)
	}
	return nil
}

func decodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[yaml.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func checkEach(nodes []*yaml.Node, want reflect.Type, path string, depth int) error {
	var problems []error
	for _, node := range nodes {
		problems = append(problems, check(node, want, path, depth+1))
	}
	return errors.Join(problems...)
}

func checkMapping(node *yaml.Node, want reflect.Type, path string, depth int) error {
	fields, anyKey := fieldTypes(want)
	var problems []error
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		keyPath := joinKey(path, key.Value)
		switch {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			problems = append(problems, checkEach(value.Content, want, path, depth))
		case key.ShortTag() == "!!merge":
			problems = append(problems, check(value, want, path, depth+1))
		case fields[key.Value] != nil:
			problems = append(problems, check(value, fields[key.Value], keyPath, depth+1))
		case anyKey != nil:
			problems = append(problems, check(value, anyKey, keyPath, depth+1))
		case len(fields) == 0:
			problems = append(problems, problemAt(key, "unknown key %q", keyPath))
		default:
			nearest := suggest.Nearest(key.Value, slices.Collect(maps.Keys(fields)))
			hint := fmt.Sprintf("did you mean %q?", joinKey(path, nearest))
			if outer, _, dotted := strings.Cut(key.Value, "."); dotted && fields[outer] != nil {
				hint = fmt.Sprintf("nest it under %q instead of writing a dot", joinKey(path, outer))
			}
			problems = append(problems, problemAt(key, "unknown key %q; %s", keyPath, hint))
		}
	}
	return errors.Join(problems...)
}

// fieldTypes returns the keys that t takes, and the type of any other key's value if t takes those too.
func fieldTypes(t reflect.Type) (fields map[string]reflect.Type, anyKey reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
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
		case name == "":
			fields[strings.ToLower(field.Name)] = field.Type
		default:
			fields[name] = field.Type
		}
	}
	return fields, anyKey
}

func joinKey(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func problemAt(node *yaml.Node, format string, args ...any) error {
	if node.Line > 0 {
		format, args = "line %d: "+format, append([]any{node.Line}, args...)
	}
	return fmt.Errorf(format, args...)
}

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
