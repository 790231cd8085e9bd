package runtime

import (
	"maps"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
)

// planWithChangelogLookups is for a query that cannot follow all its streams. It has the query follow the others with
// the changelogs that have a primary key as lookup tables, and reports whether it could.
func (q *query) planWithChangelogLookups(script Script, prepared *duck.Statement, catalogVersion int64) bool {
	in := &q.inputs
	lookups := in.where(func(source stream.Source) bool { return source.AsLookup != nil })
	endless := in.where(func(source stream.Source) bool { return !source.Bounded })
	if len(lookups) == len(endless) {
		// Only FOR SYSTEM_TIME AS OF tells which of such changelogs is to be followed. A join's left side is bound first.
		first := slices.IndexFunc(prepared.Sources, func(definition string) bool {
			return declaresAny(in.sources[definition], script.AsOf)
		})
		if first < 0 {
			return false
		}
		lookups = slices.DeleteFunc(lookups, func(definition string) bool { return definition == prepared.Sources[first] })
	}
	if len(lookups) == 0 || len(lookups) == len(endless) {
		return false
	}
	original := maps.Clone(in.sources)
	for _, definition := range lookups {
		in.sources[definition] = *in.sources[definition].AsLookup
	}
	flow, err := q.analyse(script.SQL)
	if err == nil {
		batches := newMicroBatches(q, script.SQL, prepared, flow, catalogVersion)
		if batches.isEndless && q.planFollowing(script, batches) == nil {
			return true
		}
	}
	in.sources = original
	return false
}

// declaresAny reports whether one of the columns is declared AS PROCTIME() in the source.
func declaresAny(source stream.Source, columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool {
		return slices.ContainsFunc(source.ProcessingTimes, func(other string) bool { return strings.EqualFold(other, name) })
	})
}
