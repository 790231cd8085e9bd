package plan

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// ClockFunctions tell the present time. DuckDB's binder may put their values in their place, as it does in
// now() - INTERVAL 1 HOUR, so a plan need not show them.
var ClockFunctions = strings.Fields(`now get_current_timestamp transaction_timestamp current_date today
	get_current_time current_localtime current_localtimestamp`)

// unsteadyFunctions may give another value for the same arguments a moment later.
var unsteadyFunctions = slices.Concat(ClockFunctions, strings.Fields(`random uuid uuidv4 uuidv7 gen_random_uuid
	nextval currval txid_current current_query_id current_transaction_id`))

var errUnsteady = &Refusal{What: "the present time or a random value beneath an aggregate of a changelog"}

// CheckRepeatable returns a *Refusal unless a row of a stream always gives the same rows. Only then does running the
// query on a retracted row undo what it did when that row was added.
// The query has passed Analyse. serialized is its plan while the ClockFunctions are random, and fail to be constants.
func CheckRepeatable(serialized string) error {
	var document syntax.Node
	if err := json.Unmarshal([]byte(serialized), &document); err != nil {
		return err
	}
	plans := document.Children("plans")
	if len(plans) == 0 {
		// The time is used where only a constant binds.
		return errUnsteady
	}
	root := plans[0]
	if root.Contains(readsTable) {
		return &Refusal{What: "a join of a changelog with a table, which may change before a row is retracted"}
	}
	unsteady, isUsed := unsteadyColumns(root)
	if isUsed || slices.Contains(unsteady, true) {
		return errUnsteady
	}
	return nil
}

// unsteadyColumns marks those of an operator's columns that come of an unsteady function. Such a column does no harm
// until it is used, which is common for one that is declared AS PROCTIME(). It is followed through projections and
// filters, and counts as used by any other operator.
func unsteadyColumns(op syntax.Node) (columns []bool, isUsed bool) {
	var input []bool
	for _, child := range op.Children("children") {
		childColumns, isUsed := unsteadyColumns(child)
		if isUsed {
			return nil, true
		}
		input = append(input, childColumns...)
	}
	isUnsteady := func(n syntax.Node) bool {
		index, _ := n["index"].(float64)
		return n.Kind() == "BOUND_REF" && int(index) < len(input) && input[int(index)] ||
			n.Kind() == "BOUND_FUNCTION" && isUnsteadyCall(n)
	}
	usesAny := op.With("children", nil).Contains(isUnsteady)
	switch op.Kind() {
	case "LOGICAL_PROJECTION":
		for _, expression := range op.Children("expressions") {
			columns = append(columns, expression.Contains(isUnsteady))
		}
		return columns, false
	case "LOGICAL_FILTER":
		return input, usesAny
	}
	return nil, usesAny || slices.Contains(input, true)
}

func isUnsteadyCall(call syntax.Node) bool {
	name := functionOf(call)
	countsFromToday := name == "age" && len(call.Children("children")) == 1
	return countsFromToday || slices.Contains(unsteadyFunctions, name)
}

// functionOf returns the name of the function that an expression or a scan calls.
func functionOf(node syntax.Node) string {
	path := node.Child("qname").Texts("path")
	if len(path) == 0 {
		return node.Text("name")
	}
	return path[len(path)-1]
}

// readsTable reports whether a node is a scan of anything but a stream's events or its own arguments.
func readsTable(scan syntax.Node) bool {
	if scan.Kind() != "LOGICAL_GET" {
		return false
	}
	for _, parameter := range scan.Children("parameters") {
		if definition, isStandIn := strings.CutPrefix(parameter.Text("value"), marker); isStandIn {
			return definition == ""
		}
	}
	return !slices.Contains([]string{"unnest", "range", "generate_series", "json_each", "json_tree"}, functionOf(scan))
}
