// Package secret holds a password or a token of the configuration so that it is not printed by mistake.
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
	// text is a pointer because fmt prints a nested pointer as an address. At most one of the fields is set.
	text      *string
	file, env string
}

// Of returns the secret whose text is given.
func Of(text string) Secret { return Secret{text: &text} }

var errShape = errors.New("want the text in quotes, {file: PATH} or {env: NAME}")

// UnmarshalYAML notes the text or where it is. It reads neither the file nor the variable.
func (s *Secret) UnmarshalYAML(node *yaml.Node) error {
	// YAML takes a bare word that starts with "!" for a tag, so only its own tags, which start with "!!", are let by.
	if node.Kind == yaml.ScalarNode && strings.HasPrefix(node.ShortTag(), "!!") {
		*s = Secret{text: &node.Value}
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return errShape
	}
	var source map[string]string
	if err := node.Decode(&source); err != nil {
		return errShape // The decoder's own error could quote the secret.
	}
	if len(source) != 1 || (source["file"] == "" && source["env"] == "") {
		return errShape
	}
	*s = Secret{file: source["file"], env: source["env"]}
	return nil
}

// Reveal returns the text, without a file's byte order mark and last line end. An empty one is an error.
func (s Secret) Reveal() (string, error) {
	switch {
	case s.env != "":
		return readVariable(s.env)
	case s.file != "":
		return readFile(s.file)
	case s.text == nil || *s.text == "":
		return "", errors.New("is missing")
	}
	return *s.text, nil
}

func readVariable(name string) (string, error) {
	text := os.Getenv(name)
	if text == "" {
		return "", fmt.Errorf("the variable %s is not set, or is empty", name)
	}
	return text, nil
}

func readFile(path string) (string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text := strings.TrimRight(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n")
	if text == "" {
		return "", fmt.Errorf("the file %s is empty", path)
	}
	return text, nil
}

// IsSet reports whether the configuration has the key.
func (s Secret) IsSet() bool { return s != Secret{} }

// FileOf returns the path of the file that a secret is read from, or "" if it is not.
// It is no method, since those of Secret are public through package config.
func FileOf(s Secret) string { return s.file }
