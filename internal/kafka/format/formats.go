package format

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
)

// formats has the options and the constructor of each format.
var formats = map[string]struct {
	choices Choices
	create  func(options map[string]string, isKey bool) (Format, error)
}{
	"json":           {jsonChoices, newJSON},
	"csv":            {csvChoices, newCSV},
	"raw":            {rawChoices, newRaw},
	"avro-confluent": {avroChoices, newAvro},
}

// Names lists the formats.
func Names() []string { return slices.Sorted(maps.Keys(formats)) }

// CheckEnv refuses a format that needs a registry if the cluster has none, or if the format names another.
func CheckEnv(f Format, env Env) error {
	configured := env.Registry
	wanted, isAvro := f.(avroFormat)
	if !isAvro {
		return nil
	}
	if configured == nil {
		return engine.Errorf(engine.Invalid,
			"The format 'avro-confluent' needs schema_registry in the configuration of the table's cluster")
	}
	if wanted.url != "" && !strings.EqualFold(strings.TrimRight(wanted.url, "/"), configured.URL) {
		return engine.Errorf(engine.Denied,
			"'avro-confluent.url' must be left out, or be the cluster's own %s", configured)
	}
	return nil
}
