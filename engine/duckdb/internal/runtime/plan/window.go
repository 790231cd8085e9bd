package plan

import (
	"encoding/json"
	"slices"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
)

// This file follows columns up a plan, to find the results that are the bounds of a window, and what time that cuts.
// What it does not understand has no known origin, so at worst a window stays open.

// WindowBound is a column that is a window's window_start or window_end, unchanged.
type WindowBound struct {
	Window hivesql.Window
	IsEnd  bool
	// Times has what the window cuts, once for each branch of a union. It is empty if one of those is something else.
	Times []TimeSource
}

// TimeSource is a column of a stream, unchanged, or else the Clock.
type TimeSource struct {
	Definition, Column string
}

// Clock is the TimeSource of PROCTIME() and now().
var Clock = TimeSource{}

// WindowBounds returns, by their positions, the columns of a query that are bounds of windows. hasWindow says whether
// the query has a window at all. serialized is as for Analyse. streamColumns has the names of the columns of each
// stream's view, by its definition.
func WindowBounds(serialized string, streamColumns map[string][]string) (_ map[int]WindowBound, hasWindow bool) {
	root, _ := decode(serialized)
	if root == nil {
		return nil, false
	}
	t := &tracer{streamColumns: streamColumns, ctes: map[uint64]output{}}
	bounds := map[int]WindowBound{}
	for i, column := range t.outputOf(root).columns {
		if column.role == startRole || column.role == endRole {
			bounds[i] = WindowBound{Window: column.window, IsEnd: column.role == endRole, Times: column.times}
		}
	}
	return bounds, t.hasWindow
}

// role is what a column is to a window.
type role int

const (
	noRole role = iota
	// markerRole is that of the copy of the time column, from which the window's bounds are made.
	markerRole
	startRole
	endRole
)

// origin is what is known of a column. Its zero value is nothing.
type origin struct {
	times  []TimeSource
	role   role
	window hivesql.Window
}

// or returns the origin of a column of a union.
func (o origin) or(other origin) origin {
	if o.role != other.role || o.window != other.window {
		return origin{}
	}
	if o.times == nil || other.times == nil {
		return origin{role: o.role, window: o.window}
	}
	return origin{times: slices.Concat(o.times, other.times), role: o.role, window: o.window}
}

// output has the first columns that come out of an operator.
type output struct {
	columns []origin
	// isWhole means that those are all, so that the places of any that are added after them are known.
	isWhole bool
	// stream is the definition of a stream whose view is still to come above the operator.
	stream string
}

func unknownColumns(count int) output { return output{columns: make([]origin, count), isWhole: true} }

func (o output) column(index int) origin {
	if index >= len(o.columns) {
		return origin{}
	}
	return o.columns[index]
}

func (o output) followedBy(next output) output {
	if !o.isWhole {
		return output{columns: o.columns}
	}
	return output{columns: slices.Concat(o.columns, next.columns), isWhole: next.isWhole}
}

// expression is one of an operator's, with the fields that matter here.
type expression struct {
	Type  string `json:"type"`
	Alias string `json:"alias"`
	// Index is the input's column that a BOUND_REF reads.
	Index    int `json:"index"`
	Function struct {
		Path []string `json:"path"`
	} `json:"qname"`
}

func (e expression) isClock() bool {
	path := e.Function.Path
	return len(path) > 0 && slices.Contains([]string{"now", "get_current_timestamp"}, path[len(path)-1])
}

// tracer finds the outputs of one plan's operators.
type tracer struct {
	streamColumns map[string][]string
	// ctes has the CTEs that have been met, by their table index.
	ctes      map[uint64]output
	hasWindow bool
}

func (t *tracer) outputOf(op *operator) output {
	if op.kind() == "MATERIALIZED_CTE" {
		t.ctes[op.TableIndex] = t.outputOf(op.Children[0])
		return t.outputOf(op.Children[1])
	}
	var inputs []output
	for _, child := range op.Children {
		inputs = append(inputs, t.outputOf(child))
	}
	var expressions []expression
	_ = json.Unmarshal(op.Expressions, &expressions) // The operators that need them have them in this shape.
	switch op.kind() {
	case "GET":
		isPlainScan := len(inputs) == 0 && len(op.ColumnIndexes) > 0
		return output{columns: make([]origin, len(op.ColumnIndexes)), isWhole: isPlainScan, stream: op.standsFor()}
	case "CTE_REF":
		return t.ctes[op.CTEIndex]
	case "FILTER", "DISTINCT", "ORDER_BY", "LIMIT":
		return inputs[0]
	case "UNNEST", "WINDOW":
		return inputs[0].followedBy(unknownColumns(len(expressions)))
	case "PROJECTION":
		return t.project(inputs[0], expressions)
	case "UNION":
		return unite(inputs)
	case "CROSS_PRODUCT", "COMPARISON_JOIN", "ANY_JOIN", "ASOF_JOIN", "DELIM_JOIN":
		return join(op.JoinType, inputs[0], inputs[1])
	}
	return output{}
}

func (t *tracer) project(input output, expressions []expression) output {
	projected := unknownColumns(len(expressions))
	// A stream's view is the first projection with as many columns, since only it adds the computed ones.
	names := t.streamColumns[input.stream]
	isView := input.stream != "" && len(names) == len(expressions)
	if !isView {
		projected.stream = input.stream
	}
	markerAt := slices.IndexFunc(input.columns, func(column origin) bool { return column.role == markerRole })
	for i, e := range expressions {
		var column origin
		switch {
		case e.isClock():
			column.times = []TimeSource{Clock}
		case isView:
			column.times = []TimeSource{{Definition: input.stream, Column: names[i]}}
		case markerAt >= 0 && e.Alias == hivesql.WindowStart:
			column = input.columns[markerAt]
			column.role = startRole
		case markerAt >= 0 && e.Alias == hivesql.WindowEnd:
			column = input.columns[markerAt]
			column.role = endRole
		case e.Type == "BOUND_REF":
			column = input.column(e.Index)
		}
		if window, isMarker := hivesql.WindowMarkedBy(e.Alias); isMarker {
			t.hasWindow = true
			column = markerOf(window, column)
		}
		projected.columns[i] = column
	}
	return projected
}

// markerOf returns the origin of the copy of a window's time column.
func markerOf(window hivesql.Window, column origin) origin {
	marker := origin{role: markerRole, window: window}
	// The bound of another window is not the time that it was made from.
	if column.role == noRole {
		marker.times = column.times
	}
	return marker
}

func unite(branches []output) output {
	united := output{columns: slices.Clone(branches[0].columns), isWhole: branches[0].isWhole}
	for _, branch := range branches[1:] {
		for i, column := range united.columns {
			united.columns[i] = column.or(branch.column(i))
		}
	}
	return united
}

func join(joinType string, left, right output) output {
	switch joinType {
	case "SEMI", "ANTI":
		return left
	case "RIGHT_SEMI", "RIGHT_ANTI":
		return right
	case "MARK":
		return left.followedBy(unknownColumns(1))
	}
	return left.followedBy(right)
}
