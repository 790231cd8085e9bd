package config

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/internal/settings/suggest"
)

// Engine is one entry under `engines`. Its other keys stay as they were written,
// letter case and dots included, until its factory decodes them.
type Engine struct {
	Type string
	// Dialect, unless it is empty, replaces Session.Dialect on this engine.
	Dialect string
	// keys is a mapping without those two, or nil.
	keys *yaml.Node
}

// UnmarshalYAML splits the type and the dialect from the other keys.
func (e *Engine) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("want keys and values such as {type: duckdb}, not %s", describeNode(node))
	}
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil {
		return err
	}
	e.keys = &yaml.Node{Kind: yaml.MappingNode}
	own := map[string]*string{"type": &e.Type, "dialect": &e.Dialect}
	for key, value := range values {
		if own[key] == nil {
			e.keys.Content = append(e.keys.Content, keyNode(node, key), &value)
			continue
		}
		if err := value.Decode(own[key]); err != nil {
			return err
		}
	}
	return nil
}

// keyNode returns the node of a key in a mapping, which has the key's line.
// For a key that is not there, such as one merged in from an anchor, it makes a node without a line.
func keyNode(mapping *yaml.Node, key string) *yaml.Node {
	if i := keyIndex(mapping, key); i >= 0 {
		return mapping.Content[i]
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: key}
}

// keyIndex returns the place of a key in a mapping's content, where its value follows it, or -1.
func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// checkType reports an engine without a type. It looks for a misspelt "type" itself,
// since no factory can be asked about the keys of such an engine.
func (e Engine) checkType(name string) error {
	if e.Type != "" {
		return nil
	}
	path := "engines." + name
	for i := 0; e.keys != nil && i < len(e.keys.Content); i += 2 {
		if key := e.keys.Content[i]; suggest.IsTypo(key.Value, "type") {
			return problemAt(key, "unknown key %q; did you mean %q?", joinKey(path, key.Value), joinKey(path, "type"))
		}
	}
	return fmt.Errorf("%s.type: is missing", path)
}

// Decode fills a struct with `yaml` tags. An unknown key is an error that names the nearest
// valid one. name is the engine's, for the messages.
func (e Engine) Decode(name string, into any) error {
	if e.keys == nil {
		return nil
	}
	return decodeStrict(e.keys, into, "engines."+name)
}

// With returns a copy in which the key at path has the given value.
func (e Engine) With(value any, path ...string) (Engine, error) {
	var leaf yaml.Node
	if err := leaf.Encode(value); err != nil {
		return e, err
	}
	e.keys = withNode(e.keys, path, &leaf)
	return e, nil
}

// withNode returns a mapping like node, with leaf at path. It copies the mappings on that path, and makes those that
// are missing, so node stays as it is.
func withNode(node *yaml.Node, path []string, leaf *yaml.Node) *yaml.Node {
	if len(path) == 0 {
		return leaf
	}
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	changed := &yaml.Node{Kind: yaml.MappingNode}
	if node != nil && node.Kind == yaml.MappingNode {
		changed.Content = slices.Clone(node.Content)
	}
	i := keyIndex(changed, path[0])
	if i < 0 {
		i = len(changed.Content)
		changed.Content = append(changed.Content, keyNode(changed, path[0]), nil)
	}
	changed.Content[i+1] = withNode(changed.Content[i+1], path[1:], leaf)
	return changed
}
