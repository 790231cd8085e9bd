package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/spf13/pflag"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// Sources says where a configuration comes from, besides the defaults and the environment.
type Sources struct {
	// File is a YAML file, or empty.
	File string
	// Flags may be nil. A flag sets the key of its name: --admin-listen sets admin.listen.
	Flags *pflag.FlagSet
}

// Load reads a configuration. Flags beat TAILGATE_* variables, which beat the file.
// It checks keys and types; Validate checks the values, once the caller has added its own engines.
func Load(sources Sources) (*Config, error) {
	c := Default()
	c.file = sources.File
	if sources.File != "" {
		text, err := os.ReadFile(sources.File)
		if err != nil {
			return nil, err
		}
		if err := c.decodeFile(text); err != nil {
			return nil, fmt.Errorf("%s: %w", sources.File, err)
		}
	}
	if c.Engines == nil {
		c.Engines = map[string]Engine{}
	}
	if err := newOverrides(sources.Flags).applyToSection(reflect.ValueOf(c).Elem(), ""); err != nil {
		return nil, err
	}
	return c, nil
}

// decodeFile reads the one YAML document of a file into c. Empty documents are passed over.
func (c *Config) decodeFile(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decodedOne := false
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return errors.Join(err, findPasteMistake(text))
		}
		root := document.Content[0]
		switch {
		case root.ShortTag() == "!!null":
			continue
		case decodedOne:
			return problemAt(&document, "a second YAML document would be ignored")
		case root.Kind != yaml.MappingNode:
			return problemAt(&document, "want keys and values, not %s", describeNode(root))
		}
		if err := decodeStrict(root, c, ""); err != nil {
			return err
		}
		decodedOne = true
	}
}

// findPasteMistake looks in a file that does not parse for what an editor or a web page has left there,
// which the parser's errors do not name. It returns nil if it finds nothing.
func findPasteMistake(text []byte) error {
	for i, line := range strings.Split(string(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		afterSpaces := strings.TrimLeft(line, " \uFEFF")
		switch {
		case strings.HasPrefix(afterSpaces, "\t"):
			return fmt.Errorf("line %d is indented with a tab; YAML takes only spaces", i+1)
		case strings.HasPrefix(afterSpaces, "```"):
			return fmt.Errorf("line %d is a Markdown fence; remove it", i+1)
		case strings.Contains(line, "\u00a0"):
			return fmt.Errorf("line %d has a no-break space; type a plain one", i+1)
		}
	}
	return nil
}

// overrides are the flags and the TAILGATE_* variables.
// The file stays out of viper, which would lower-case its keys and split them at dots.
type overrides struct {
	values *viper.Viper
	// flags may be nil.
	flags *pflag.FlagSet
}

func newOverrides(flags *pflag.FlagSet) overrides {
	values := viper.New()
	values.SetEnvPrefix("tailgate")
	values.SetEnvKeyReplacer(strings.NewReplacer(".", "_"))
	values.AutomaticEnv()
	return overrides{values: values, flags: flags}
}

// applyToSection sets each value under a struct that has a flag or a variable. What is in a map cannot be set so.
func (o overrides) applyToSection(section reflect.Value, path string) error {
	for field, value := range section.Fields() {
		if !field.IsExported() || value.Kind() == reflect.Map {
			continue
		}
		apply := o.applyToValue
		if value.Kind() == reflect.Struct && !decodesItself(field.Type) {
			apply = o.applyToSection
		}
		if err := apply(value, joinKey(path, field.Tag.Get("yaml"))); err != nil {
			return err
		}
	}
	return nil
}

// applyToValue sets one value from its flag or its variable, if either is given, by decoding that as YAML.
func (o overrides) applyToValue(value reflect.Value, key string) error {
	if err := o.bindFlag(key); err != nil {
		return err
	}
	if !o.values.IsSet(key) {
		return nil
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: o.values.GetString(key)}
	switch value.Interface().(type) {
	case string, Secret:
		node.Tag = "!!str" // The text stays text, even if it reads as a number or as null.
	case []string:
		items := strings.FieldsFunc(node.Value, func(r rune) bool { return r == ',' })
		if err := node.Encode(items); err != nil {
			return err
		}
	}
	if err := decodeStrict(node, value.Addr().Interface(), key); err != nil {
		return fmt.Errorf("TAILGATE_%s: %w", strings.ToUpper(strings.ReplaceAll(key, ".", "_")), err)
	}
	return nil
}

// bindFlag tells viper of the flag that is named after a key, if there is one.
func (o overrides) bindFlag(key string) error {
	if o.flags == nil {
		return nil
	}
	flag := o.flags.Lookup(strings.NewReplacer(".", "-", "_", "-").Replace(key))
	if flag == nil {
		return nil
	}
	return o.values.BindPFlag(key, flag)
}
