package format

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/settings/suggest"
)

// Choices lists the options that are known, each with the values that it takes, or nil if it takes any.
type Choices map[string][]string

var trueOrFalse = []string{"true", "false"}

// Check refuses unknown options and values, and returns the options with each choice in lower case.
// Errors show each key with prefix before it. They never repeat the value of an unknown option, which may be a secret.
func (c Choices) Check(prefix string, given map[string]string) (map[string]string, error) {
	options := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		choices, known := c[key]
		if !known {
			return nil, c.unknownOption(prefix, key)
		}
		value := given[key]
		if choices != nil {
			value = strings.ToLower(value)
			if !slices.Contains(choices, value) {
				return nil, engine.Errorf(engine.Unsupported, "'%s'='%s' is not supported; use '%s'",
					prefix+key, given[key], strings.Join(choices, "' or '"))
			}
		}
		options[key] = value
	}
	return options, nil
}

func (c Choices) unknownOption(prefix, key string) error {
	if isAboutCredentials(key) {
		return engine.Errorf(engine.Unsupported, "The option '%s' is not supported: "+
			"credentials belong in the server's configuration, not in a table", prefix+key)
	}
	nearest := suggest.Nearest(key, slices.Collect(maps.Keys(c)))
	return engine.Errorf(engine.Unsupported, "The option '%s' is not supported; the nearest that is, is '%s'",
		prefix+key, prefix+nearest)
}

func isAboutCredentials(key string) bool {
	signs := []string{"sasl.", "ssl.", "-auth.", "password"}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(key, sign) })
}
