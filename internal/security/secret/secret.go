// Package secret is a password or a token in the configuration.
package secret

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Secret is written as its text, as {file: PATH} or as {env: NAME}. No verb of fmt and no error shows its text.
type Secret struct {
	// fmt prints a nested pointer as an address.
	text      *string
	file, env string
}

// Of returns the secret whose text is given.
func Of(text string) Secret { return Secret{text: &text} }

var errShape = errors.New("want the text in quotes, {file: PATH} or {env: NAME}")

// UnmarshalYAML reads neither the file nor the variable.
func (s *Secret) UnmarshalYAML(node *yaml.Node) error {
	// YAML takes a bare word that starts with "!" for a tag.
	if node.Kind == yaml.ScalarNode && strings.HasPrefix(node.ShortTag(), "!!") {
		*s = Secret{text: &node.Value}
		return nil
	}
	var source map[string]string
	if node.Kind != yaml.MappingNode || node.Decode(&source) != nil || len(source) != 1 || source["file"]+source["env"] == "" {
		return errShape
	}
	*s = Secret{file: source["file"], env: source["env"]}
	return nil
}

// Reveal returns the text, without a file's byte order mark and last line end. An empty one is an error.
func (s Secret) Reveal() (string, error) {
	text, problem := "", "is missing"
	switch {
	case s.text != nil:
		text = *s.text
	case s.env != "":
		text, problem = os.Getenv(s.env), fmt.Sprintf("the variable %s is not set, or is empty", s.env)
	case s.file != "":
		content, err := os.ReadFile(s.file)
		if err != nil {
			return "", err
		}
		text, problem = strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n"), fmt.Sprintf("the file %s is empty", s.file)
	}
	if text == "" {
		return "", errors.New(problem)
	}
	return text, nil
}

// IsSet reports whether the configuration has the key.
func (s Secret) IsSet() bool { return s != Secret{} }

// FileOf is empty unless the secret is read from a file.
func FileOf(s Secret) string { return s.file }
