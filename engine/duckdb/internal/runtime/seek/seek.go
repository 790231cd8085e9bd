// Package seek turns a query's conditions on partition, offset and timestamp into the parts of a topic that can match.
// The conditions stay in the query, so reading too much is safe, and anything that is not understood narrows nothing.
//
// The caller replaces each stream with a [StandIn], has DuckDB optimise and serialise the plan, and gives that to
// [Find]. Start there. condition.go reads the expressions of the filters that it meets.
package seek

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

// marker starts the argument by which a stand-in is known in a plan. The stream's definition follows it.
const marker = "seekable stream "

// StandIn returns a query with a stream's columns, which Find takes for that stream.
// The optimiser knows nothing of its values, so it keeps the conditions and pushes them down to it.
func StandIn(definition string, fields []sqltype.Field) string {
	values := make([]string, len(fields))
	columns := make([]string, len(fields))
	for i, field := range fields {
		values[i] = "NULL::" + field.Type.SQL()
		columns[i] = fmt.Sprintf("column%d AS %s", i, sqltext.QuoteName(field.Name))
	}
	return fmt.Sprintf("SELECT %s FROM system.main.repeat_row(%s, %s, num_rows = 1000000)",
		strings.Join(columns, ", "), strings.Join(values, ", "), sqltext.QuoteString(marker+definition))
}

// Find returns, by each stream's definition, the records that the query can use.
// A stream that is left out must be read whole.
//
// serialized is the optimised output of json_serialize_plan, in which StandIn has replaced each stream.
// metadata has, by definition, the metadata key of each of the stream's columns, or "". zone is the session's.
func Find(serialized string, metadata map[string][]string, zone *time.Location) map[string]ranges.Boxes {
	var document struct {
		Plans []*operator `json:"plans"`
	}
	if err := json.Unmarshal([]byte(serialized), &document); err != nil || len(document.Plans) != 1 {
		return nil
	}
	f := finder{metadata: metadata, zone: zone}
	f.visit(document.Plans[0])
	// A branch that was dropped for an empty table may hold a scan, and may come alive in a later batch.
	if f.hasDroppedBranch {
		return nil
	}
	found := map[string]ranges.Boxes{}
	for _, s := range f.scans {
		wanted := s.wanted
		if earlier, seen := found[s.definition]; seen {
			wanted = wanted.Or(earlier)
		}
		found[s.definition] = wanted
	}
	return found
}

// operator is a node of DuckDB's logical plan, with the fields that matter here.
type operator struct {
	Type     string      `json:"type"`
	Children []*operator `json:"children"`
	// Expressions differs in shape from one operator to the next.
	Expressions json.RawMessage `json:"expressions"`
	// ProjectionMap picks the output columns of a filter, and ProjectionIDs those of a scan. Empty means all.
	ProjectionMap []int `json:"projection_map"`
	ProjectionIDs []int `json:"projection_ids"`
	// ColumnIndexes are the columns that a scan reads.
	ColumnIndexes []struct {
		Index uint64 `json:"index"`
	} `json:"column_indexes"`
	// Parameters are the arguments of a table function.
	Parameters []struct {
		Value any `json:"value"`
	} `json:"parameters"`
}

// scan is one reading of a stream. It is updated as the finder climbs from the scan towards the plan's root.
type scan struct {
	definition string
	// keys has the metadata key, or "", of each column that comes out of the last operator visited.
	keys []string
	// wanted is what the filters so far let through.
	wanted ranges.Boxes
}

// finder collects the scans of one plan.
type finder struct {
	metadata map[string][]string
	zone     *time.Location

	scans            []*scan
	hasDroppedBranch bool
}

// visit walks the plan from op down. It returns the scan whose rows op passes on one by one, or nil if there is none.
// Only filters and projections do that, so a condition above any other operator narrows nothing.
func (f *finder) visit(op *operator) *scan {
	var input *scan
	for _, child := range op.Children {
		input = f.visit(child)
	}
	switch op.Type {
	case "LOGICAL_EMPTY_RESULT":
		f.hasDroppedBranch = true
		return nil
	case "LOGICAL_GET":
		return f.startScan(op)
	}
	if input == nil || len(op.Children) != 1 {
		return nil
	}
	var expressions []expression
	if err := json.Unmarshal(op.Expressions, &expressions); err != nil {
		return nil
	}
	switch op.Type {
	case "LOGICAL_FILTER":
		conditions := conditionReader{keys: input.keys, zone: f.zone}
		input.wanted = conditions.narrow(input.wanted, expressions)
		input.keys = pick(input.keys, op.ProjectionMap)
	case "LOGICAL_PROJECTION":
		keys := make([]string, len(expressions))
		for i, e := range expressions {
			keys[i] = e.metadataKey(input.keys)
		}
		input.keys = keys
	default:
		return nil
	}
	return input
}

// startScan records and returns a new scan if op reads a stand-in, and otherwise returns nil.
func (f *finder) startScan(op *operator) *scan {
	if len(op.Parameters) == 0 {
		return nil
	}
	text, _ := op.Parameters[len(op.Parameters)-1].Value.(string)
	definition, marked := strings.CutPrefix(text, marker)
	if !marked {
		return nil
	}
	streamKeys := f.metadata[definition]
	keys := make([]string, len(op.ColumnIndexes))
	for i, read := range op.ColumnIndexes {
		if read.Index < uint64(len(streamKeys)) {
			keys[i] = streamKeys[read.Index]
		}
	}
	s := &scan{definition: definition, keys: pick(keys, op.ProjectionIDs)}
	f.scans = append(f.scans, s)
	return s
}

// pick returns the keys at the given indexes, or all of them if there are no indexes.
func pick(keys []string, indexes []int) []string {
	if len(indexes) == 0 {
		return keys
	}
	chosen := make([]string, len(indexes))
	for i, index := range indexes {
		if index < len(keys) {
			chosen[i] = keys[index]
		}
	}
	return chosen
}
