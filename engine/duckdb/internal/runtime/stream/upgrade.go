package stream

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// currentRules marks a stored declaration that is read by this release's defaults. The first release stored no mark.
const currentRules = 2

// withFirstRules returns a declaration of the first release with the options that keep its rows as they were.
// They become part of its text, so that SHOW CREATE TABLE shows them and a copy of the table reads alike.
func (d Definition) withFirstRules() Definition {
	declared, err := d.tableWithoutHint()
	if err != nil || declared.isGenerated() {
		return d
	}
	// A hint that a view has stored may name other formats.
	given := maps.Clone(declared.Options)
	if hinted, err := d.table(); err == nil {
		maps.Copy(given, hinted.Options)
	}
	usesFormat := func(name string) bool {
		return strings.EqualFold(given["format"], name) || strings.EqualFold(given["value.format"], name) ||
			strings.EqualFold(given["key.format"], name)
	}
	added := map[string]string{badFieldOption: skipMessage}
	if usesFormat("json") || usesFormat("avro-confluent") {
		added[caseOption] = "true"
	}
	if usesFormat("json") {
		added[jsonTextOption] = verbatim
		added[envelopeOption] = plainJSON
	}
	if usesFormat("avro-confluent") && hasDouble(declared.Fields) {
		added[avroFloatOption] = shortest
	}
	if given["key.format"] != "" && !strings.EqualFold(given[includeOption], exceptKey) {
		added[sharedColumnsOption] = fromKey
	}
	maps.DeleteFunc(added, func(key, _ string) bool { return declared.Options[key] != "" })
	d.DDL = flinkddl.AddOptions(d.DDL, added)
	return d
}

// hasDouble reports whether one of the fields is a DOUBLE, or holds one at any depth.
func hasDouble(fields []sqltype.Field) bool {
	return slices.ContainsFunc(fields, func(f sqltype.Field) bool {
		return f.Type.Kind == sqltype.Double || hasDouble(f.Type.Fields)
	})
}
