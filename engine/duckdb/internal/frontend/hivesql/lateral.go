package hivesql

import (
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// generators has, for each function of a LATERAL VIEW, the table macros by how many columns they give.
// The number of names after AS thus tells a map from an array.
var generators = map[string]map[int]string{
	"explode":    {1: "explode", 2: "explode_map"},
	"posexplode": {2: "posexplode", 3: "posexplode_map"},
}

// defaultColumns are the names of an array's columns in a LATERAL VIEW that gives none.
var defaultColumns = map[string][]string{"explode": {"col"}, "posexplode": {"pos", "col"}}

const lateralViewUsage = "Write LATERAL VIEW [OUTER] function(...) alias [AS column, ...]"

// rewriteLateralView makes a lateral join of the LATERAL VIEW that starts at an index. r is past those two words.
// It leaves the function's arguments in their place.
func rewriteLateralView(e *edits, start int, r sqltext.Reader) error {
	isOuter := r.Accept("OUTER")
	function, hasSuffix := strings.CutSuffix(strings.ToLower(r.Next().Value), "_outer")
	open := e.index(r)
	arguments, isCall := r.Group()
	if !isCall || len(arguments) == 0 {
		return invalid(lateralViewUsage)
	}
	closing := len(readSoFar(e.statement, r).Trim()) - 1
	alias, columns := readLateralNames(&r)
	if alias == "" {
		alias = fmt.Sprint(HelperPrefix, "lateral_", start)
	}
	if columns == nil {
		columns = defaultColumns[function]
	}
	var before, after string
	switch macros := generators[function]; {
	case macros != nil && macros[len(columns)] == "":
		return invalid("LATERAL VIEW %s cannot give %d columns", function, len(columns))
	case macros != nil:
		before = HelperPrefix + macros[len(columns)]
	case function == "inline":
		before = HelperPrefix + "inline"
	case function == "json_tuple":
		before, after = jsonTuple(e, open, len(arguments.Elements())-1)
	default:
		return unsupported("LATERAL VIEW with "+function, "it takes explode, posexplode, inline and json_tuple")
	}
	join := " CROSS JOIN LATERAL "
	after += " AS " + sqltext.QuoteName(alias)
	if columns != nil {
		after += " (" + quoteNames(columns) + ")"
	}
	if isOuter || hasSuffix {
		join = " LEFT JOIN LATERAL "
		after += " ON true"
	}
	// The brackets stay, for the passes that look for the ends of the arguments.
	e.replace(start, open, join+before)
	e.append(closing, after+" ")
	if end := e.index(r); end > closing+1 {
		e.replace(closing+1, end, " ")
	}
	return nil
}

// jsonTuple returns the SQL around the arguments of json_tuple, whose bracket is at open.
// The arguments become a list of texts, and each column takes one key from it.
func jsonTuple(e *edits, open, keys int) (before, after string) {
	columns := make([]string, max(keys, 1))
	for i := range columns {
		columns[i] = fmt.Sprintf("tailgate_json_member(tailgate_texts[1], tailgate_texts[%d]) AS c%d", i+2, i)
	}
	r := e.statement[open+1:].Reader()
	e.append(open, "CAST(")
	for !r.Done() && !r.Peek().IsAny(",", ")") {
		skipGroupOrToken(&r)
	}
	e.append(e.index(r)-1, " AS VARCHAR)")
	return "(SELECT " + strings.Join(columns, ", ") + " FROM (SELECT list_value", " AS tailgate_texts))"
}

// afterLateralView are the words that can follow a LATERAL VIEW, beside the laterClauses.
var afterLateralView = strings.Fields("LATERAL JOIN INNER LEFT RIGHT FULL CROSS NATURAL PIVOT UNPIVOT SELECT")

// readLateralNames reads the alias of a LATERAL VIEW and those of its columns. Either may be missing.
func readLateralNames(r *sqltext.Reader) (alias string, columns []string) {
	isName := func(r sqltext.Reader) bool {
		next := r.Next()
		isClause := next.IsAny(laterClauses...) || next.IsAny(afterLateralView...) || r.Peek().Is("BY")
		return next.IsName() && !next.Is("AS") && !isClause
	}
	if isName(*r) {
		alias = r.Next().Value
	}
	if !r.Accept("AS") && !isName(*r) {
		return alias, nil
	}
	for r.Peek().IsName() {
		columns = append(columns, r.Next().Value)
		if ahead := *r; !ahead.Accept(",") || !ahead.Peek().IsName() {
			break
		}
		r.Next()
	}
	return alias, columns
}
