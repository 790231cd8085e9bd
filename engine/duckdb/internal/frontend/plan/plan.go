// Package plan decides whether a query gives the right rows when it runs over one micro-batch at a time.
// It reads DuckDB's bound plan, in which views and macros are open, and admits only what it knows.
package plan

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
)

// NoLimit is the Limit of a query without LIMIT.
const NoLimit = math.MaxInt64

// Flow says how streams pass through an operator.
type Flow struct {
	// Sources are the definitions that were given to StandIn, once for each branch of a union. It is empty when no stream is read.
	Sources       []string
	Limit, Offset int64
}

// Equal compares the sources in their order.
func (f Flow) Equal(other Flow) bool {
	return slices.Equal(f.Sources, other.Sources) && f.Limit == other.Limit && f.Offset == other.Offset
}

func (f Flow) isLimited() bool { return f.Limit != NoLimit || f.Offset > 0 }

// Refusal names what would be wrong per micro-batch.
type Refusal struct{ What string }

func (r *Refusal) Error() string { return "cannot run " + r.What + " in micro-batches" }

type operator struct {
	Type     string      `json:"type"`
	Children []*operator `json:"children"`
	JoinType string      `json:"join_type"`
	KeepsAll bool        `json:"setop_all"`
	// A CTE_REF's CTEIndex is the TableIndex of its MATERIALIZED_CTE.
	TableIndex uint64 `json:"table_index"`
	CTEIndex   uint64 `json:"cte_index"`
	Parameters []struct {
		Value any `json:"value"`
	} `json:"parameters"`
	// Expressions differs in shape from one operator to the next.
	Expressions json.RawMessage `json:"expressions"`
	Limit       bound           `json:"limit_val"`
	Offset      bound           `json:"offset_val"`
}

type bound struct {
	Type  string `json:"type"`
	Value uint64 `json:"constant_integer"`
}

// Analyse reads the output of json_serialize_plan, for a query in which StandIn has replaced each stream.
func Analyse(serialized string) (Flow, error) {
	var document struct {
		Message string      `json:"error_message"`
		Plans   []*operator `json:"plans"`
	}
	if err := json.Unmarshal([]byte(serialized), &document); err != nil {
		document.Plans, document.Message = nil, err.Error()
	}
	if strings.Contains(strings.ToLower(document.Message), "serializ") {
		// DuckDB cannot show the plan of a file scan, and the file would be read again for every batch.
		return Flow{}, &Refusal{"a join with a file (load it with CREATE TABLE ... AS first)"}
	}
	if len(document.Plans) != 1 {
		return Flow{}, &Refusal{"a query whose plan DuckDB cannot show (" + document.Message + ")"}
	}
	if writes(document.Plans[0]) {
		return Flow{}, &Refusal{"a query that also writes"}
	}
	a := analysis{ctes: map[uint64]outcome{}}
	return a.flow(document.Plans[0])
}

// writes looks everywhere: a CTE that writes runs with every batch, even if nothing reads it.
func writes(op *operator) bool {
	writers := []string{"LOGICAL_INSERT", "LOGICAL_UPDATE", "LOGICAL_DELETE", "LOGICAL_MERGE_INTO", "LOGICAL_COPY_TO_FILE"}
	return slices.Contains(writers, op.Type) || slices.ContainsFunc(op.Children, writes)
}

type analysis struct {
	ctes map[uint64]outcome
}

type outcome struct {
	flow Flow
	err  error
}

func (a analysis) flow(op *operator) (Flow, error) {
	kind := strings.TrimPrefix(op.Type, "LOGICAL_")
	switch {
	case kind == "GET" && standsFor(op) != "":
		return Flow{Sources: []string{standsFor(op)}, Limit: NoLimit}, nil
	case kind == "CTE_REF":
		return a.ctes[op.CTEIndex].flow, a.ctes[op.CTEIndex].err
	case kind == "MATERIALIZED_CTE":
		flow, err := a.flow(op.Children[0])
		a.ctes[op.TableIndex] = outcome{flow, err}
		return a.flow(op.Children[1])
	case kind == "UNION" && op.KeepsAll:
		return a.union(op.Children)
	}

	var flow Flow
	side := -1
	for i, child := range op.Children {
		if kind == "DELIM_JOIN" && isInternalRowNumber(child) {
			child = child.Children[0]
		}
		input, err := a.flow(child)
		switch {
		case err != nil:
			return Flow{}, err
		case input.Sources == nil:
		case side >= 0:
			return Flow{}, &Refusal{"a join of two streams, or a set operation on them"}
		default:
			flow, side = input, i
		}
	}
	switch {
	case side < 0, kind == "PROJECTION":
		return flow, nil
	case kind == "LIMIT":
		return limitFlow(op, flow)
	case !isRowWise(kind, op.JoinType, side):
		return Flow{}, &Refusal{describe(kind, op.JoinType)}
	case flow.isLimited():
		return Flow{}, &Refusal{"a filter or a join over a subquery's LIMIT"}
	}
	return flow, nil
}

// union takes only streams, since a table's rows would come again with every batch.
func (a analysis) union(branches []*operator) (Flow, error) {
	var all Flow
	streams := 0
	for _, branch := range branches {
		flow, err := a.flow(branch)
		switch {
		case err != nil:
			return Flow{}, err
		case flow.Sources == nil:
		case flow.isLimited():
			return Flow{}, &Refusal{"a UNION with a LIMIT in a branch"}
		default:
			all, streams = Flow{Sources: slices.Concat(all.Sources, flow.Sources), Limit: NoLimit}, streams+1
		}
	}
	if streams > 0 && streams < len(branches) {
		return Flow{}, &Refusal{"a UNION with a table"}
	}
	return all, nil
}

// isInternalRowNumber spots the numbering that DuckDB adds to match a correlated subquery to its rows.
// A window that the user wrote has a place in the query's text.
func isInternalRowNumber(op *operator) bool {
	var expressions []struct {
		Type     string  `json:"type"`
		Alias    string  `json:"alias"`
		Location *uint64 `json:"query_location"`
	}
	if op.Type != "LOGICAL_WINDOW" || json.Unmarshal(op.Expressions, &expressions) != nil || len(expressions) != 1 {
		return false
	}
	e := expressions[0]
	return e.Type == "WINDOW_ROW_NUMBER" && e.Alias == "limit_rownum" && (e.Location == nil || *e.Location >= math.MaxUint32)
}

func limitFlow(op *operator, flow Flow) (Flow, error) {
	for _, b := range []bound{op.Limit, op.Offset} {
		if b.Type != "UNSET" && b.Type != "CONSTANT_VALUE" {
			return Flow{}, &Refusal{"a LIMIT or an OFFSET that is not a constant number of rows"}
		}
	}
	if flow.Offset > 0 || flow.isLimited() && op.Offset.Value > 0 {
		return Flow{}, &Refusal{"OFFSET together with a subquery's LIMIT"}
	}
	if op.Limit.Type == "CONSTANT_VALUE" {
		flow.Limit = int64(min(uint64(flow.Limit), op.Limit.Value))
	}
	flow.Offset = int64(min(op.Offset.Value, NoLimit))
	return flow, nil
}

// isRowWise is the allow-list: what an operator makes of one of the stream's rows must not depend on its other rows.
// side is the input on which the stream arrives.
func isRowWise(kind, joinType string, side int) bool {
	switch kind {
	case "FILTER", "UNNEST", "GET", "EXPRESSION_GET", "CROSS_PRODUCT":
		return true
	case "COMPARISON_JOIN", "ANY_JOIN":
		if side == 1 {
			return slices.Contains([]string{"INNER", "RIGHT", "RIGHT_SEMI", "RIGHT_ANTI"}, joinType)
		}
		fallthrough
	case "ASOF_JOIN", "DELIM_JOIN":
		return side == 0 && slices.Contains([]string{"INNER", "LEFT", "SEMI", "ANTI", "MARK", "SINGLE"}, joinType)
	}
	return false
}

var descriptions = map[string]string{
	"AGGREGATE_AND_GROUP_BY": "an aggregate or GROUP BY",
	"ORDER_BY":               "ORDER BY",
	"TOP_N":                  "ORDER BY",
	"WINDOW":                 "a window function",
	"UNION":                  "a UNION without ALL",
	"RECURSIVE_CTE":          "a recursive CTE",
}

func describe(kind, joinType string) string {
	switch {
	case descriptions[kind] != "":
		return descriptions[kind]
	case joinType == "" || kind == "ASOF_JOIN":
		return strings.ReplaceAll(kind, "_", " ")
	case slices.Contains([]string{"LEFT", "RIGHT", "FULL", "OUTER"}, joinType):
		return "an outer join that keeps the table's unmatched rows"
	}
	return "a subquery or a join that must see the whole stream"
}
