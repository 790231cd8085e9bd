package plan

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
)

// unsteadyFunctions may give another value for the same arguments a moment later.
var unsteadyFunctions = strings.Fields(`now get_current_timestamp transaction_timestamp current_date today
	get_current_time current_localtime current_localtimestamp random uuid uuidv4 uuidv7 gen_random_uuid
	nextval currval txid_current current_query_id current_transaction_id`)

// CheckRepeatable returns a *Refusal unless a row of a stream always gives the same rows. Only then does running the
// query on a retracted row undo what it did when that row was added. serialized is as for Analyse, which has passed it.
// processingTimes are the streams' columns that are PROCTIME(), which do no harm unless the query uses them.
func CheckRepeatable(serialized string, processingTimes []string) error {
	var document syntax.Node
	if err := json.Unmarshal([]byte(serialized), &document); err != nil {
		return err
	}
	for _, node := range document.Below(true) {
		isProcessingTime := slices.Contains(processingTimes, node.Text("alias"))
		switch kind := node.Kind(); {
		case kind == "LOGICAL_GET" && readsTable(node):
			return &Refusal{What: "a join of a changelog with a table, which may change before a row is retracted"}
		case kind == "BOUND_COLUMN_REF" && isProcessingTime,
			kind == "BOUND_FUNCTION" && !isProcessingTime && slices.Contains(unsteadyFunctions, functionOf(node)):
			return &Refusal{What: "the present time or a random value beneath an aggregate of a changelog"}
		}
	}
	return nil
}

// functionOf returns the name of the function that an expression or a scan calls.
func functionOf(node syntax.Node) string {
	path := node.Child("qname").Texts("path")
	if len(path) == 0 {
		return node.Text("name")
	}
	return path[len(path)-1]
}

// readsTable reports whether a scan's rows come from anything but a stream's events or the scan's own arguments.
func readsTable(scan syntax.Node) bool {
	for _, parameter := range scan.Children("parameters") {
		if definition, isStandIn := strings.CutPrefix(parameter.Text("value"), marker); isStandIn {
			return definition == ""
		}
	}
	return !slices.Contains([]string{"unnest", "range", "generate_series", "json_each", "json_tree"}, functionOf(scan))
}
