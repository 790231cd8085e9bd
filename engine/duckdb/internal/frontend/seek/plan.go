// Package seek turns a query's conditions on partition, offset and timestamp into the parts of a topic that can match.
// The conditions stay in the query, so reading too much is safe, and anything that is not understood narrows nothing.
package seek

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/ranges"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const marker = "seekable stream "

// StandIn returns a query with a stream's columns, of whose values the optimiser knows nothing. It then pushes the conditions down to it.
func StandIn(definition string, fields []column.Field) string {
	values, columns := make([]string, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		values[i], columns[i] = "NULL::"+field.Type.SQL(), fmt.Sprintf("column%d AS %s", i, sqltext.QuoteName(field.Name))
	}
	return fmt.Sprintf("SELECT %s FROM system.main.repeat_row(%s, %s, num_rows = 1000000)",
		strings.Join(columns, ", "), strings.Join(values, ", "), sqltext.QuoteString(marker+definition))
}

type operator struct {
	Type        string          `json:"type"`
	Children    []*operator     `json:"children"`
	Expressions json.RawMessage `json:"expressions"`
	// ProjectionMap and ProjectionIDs pick a filter's and a scan's output, unless they are empty.
	ProjectionMap []int `json:"projection_map"`
	ProjectionIDs []int `json:"projection_ids"`
	ColumnIndexes []struct {
		Index uint64 `json:"index"`
	} `json:"column_indexes"`
	Parameters []struct {
		Value any `json:"value"`
	} `json:"parameters"`
}

// scan is one reading of a stream, with the metadata key of each column that has reached the operator in hand.
type scan struct {
	definition string
	keys       []string
	wanted     ranges.Boxes
}

type finder struct {
	// metadata has the key of each field of each definition, or "".
	metadata map[string][]string
	zone     *time.Location
	scans    []*scan
	pruned   bool
}

// Find reads the optimised output of json_serialize_plan, in which StandIn has replaced each stream.
// zone is the session's. A definition that is left out must be read whole.
func Find(serialized string, metadata map[string][]string, zone *time.Location) map[string]ranges.Boxes {
	var document struct {
		Plans []*operator `json:"plans"`
	}
	if json.Unmarshal([]byte(serialized), &document) != nil || len(document.Plans) != 1 {
		return nil
	}
	f := finder{metadata: metadata, zone: zone}
	// A branch that was dropped for an empty table may hold a scan, and may come alive in a later batch.
	if f.visit(document.Plans[0]); f.pruned {
		return nil
	}
	found := map[string]ranges.Boxes{}
	for _, s := range f.scans {
		if earlier, seen := found[s.definition]; seen {
			s.wanted = s.wanted.Or(earlier)
		}
		found[s.definition] = s.wanted
	}
	return found
}

// visit returns the scan whose rows the operator passes on one by one, or nil.
func (f *finder) visit(op *operator) (s *scan) {
	f.pruned = f.pruned || op.Type == "LOGICAL_EMPTY_RESULT"
	for _, child := range op.Children {
		s = f.visit(child)
	}
	var expressions []expression
	switch {
	case op.Type == "LOGICAL_GET":
		return f.start(op)
	case s == nil || len(op.Children) != 1 || json.Unmarshal(op.Expressions, &expressions) != nil:
	case op.Type == "LOGICAL_FILTER":
		for _, e := range expressions {
			s.wanted = s.wanted.And(condition{s.keys, f.zone}.boxes(e))
		}
		s.keys = picked(s.keys, op.ProjectionMap)
		return s
	case op.Type == "LOGICAL_PROJECTION":
		keys := make([]string, len(expressions))
		for i, e := range expressions {
			keys[i] = e.key(s.keys)
		}
		s.keys = keys
		return s
	}
	return nil
}

func (f *finder) start(op *operator) *scan {
	if len(op.Parameters) == 0 {
		return nil
	}
	text, _ := op.Parameters[len(op.Parameters)-1].Value.(string)
	definition, marked := strings.CutPrefix(text, marker)
	if !marked {
		return nil
	}
	s := &scan{definition: definition, keys: make([]string, len(op.ColumnIndexes))}
	for i, c := range op.ColumnIndexes {
		if keys := f.metadata[definition]; c.Index < uint64(len(keys)) {
			s.keys[i] = keys[c.Index]
		}
	}
	s.keys, f.scans = picked(s.keys, op.ProjectionIDs), append(f.scans, s)
	return s
}

func picked(keys []string, indexes []int) []string {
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
