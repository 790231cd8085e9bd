package live

import (
	"maps"
	"reflect"
	"slices"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/syntax"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// scope says what the names in one SELECT mean. It holds them as sqltext.FoldName gives them.
type scope struct {
	// columns are those of the FROM clause, and tables has what may qualify them.
	columns, tables []string
	// aliases has the items of the select list, in which no alias is left.
	aliases map[string]syntax.Node
	// parameters are those of the lambdas around an expression. They hide all else.
	parameters []string
}

func newScope(from syntax.Node, columns []string) scope {
	s := scope{columns: foldNames(columns), aliases: map[string]syntax.Node{}}
	for _, table := range syntax.JoinedTables(from) {
		s.tables = append(s.tables, foldNames([]string{table.Text("alias"), table.Text("table_name")})...)
	}
	return s
}

func foldNames(names []string) []string {
	folded := make([]string, len(names))
	for i, name := range names {
		folded[i] = sqltext.FoldName(name)
	}
	return folded
}

// within returns the scope of an expression's operands.
func (s scope) within(expression syntax.Node) scope {
	// DuckDB also parses JSON's operator -> as a lambda, but of another syntax_type.
	if expression.Kind() != "LAMBDA" || expression.Text("syntax_type") != "LAMBDA_KEYWORD" {
		return s
	}
	s.parameters = slices.Clip(s.parameters)
	for _, part := range append(expression.Child("lhs").Below(false), expression.Child("lhs")) {
		s.parameters = append(s.parameters, foldNames(part.Texts("column_names"))...)
	}
	return s
}

// isParameter reports whether an expression names a lambda's parameter, or a field of one.
func (s scope) isParameter(expression syntax.Node) bool {
	path := expression.Texts("column_names")
	return len(path) > 0 && slices.Contains(s.parameters, sqltext.FoldName(path[0]))
}

// columnName is a column of the FROM clause, or a field of one.
type columnName struct {
	// table is "" if the name is not qualified.
	table string
	// path has the column, and then the fields.
	path []string
}

// columnOf returns the column that an expression names. ok is false for anything else, such as current_date.
func (s scope) columnOf(expression syntax.Node) (_ columnName, ok bool) {
	path := foldNames(expression.Texts("column_names"))
	if len(path) == 0 || s.isParameter(expression) {
		return columnName{}, false
	}
	// A catalog and a schema may stand before the table. DuckDB tries the longest reading first.
	for i := min(2, len(path)-2); i >= 0; i-- {
		mayBeQualified := i == 0 || !slices.Contains(s.columns, path[0])
		if mayBeQualified && slices.Contains(s.tables, path[i]) && slices.Contains(s.columns, path[i+1]) {
			return columnName{table: path[i], path: path[i+1:]}, true
		}
	}
	return columnName{path: path}, slices.Contains(s.columns, path[0])
}

// presentTimes are the functions that SQL calls without brackets, and that the tree shows as columns.
var presentTimes = []string{"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}

// isPresentTime reports whether an expression is one of the presentTimes.
func (s scope) isPresentTime(expression syntax.Node) bool {
	column, isColumn := s.columnOf(expression)
	return !isColumn && len(column.path) == 1 && slices.Contains(presentTimes, column.path[0])
}

// aliasedBy returns the item of the select list whose alias an expression is, if there is one.
func (s scope) aliasedBy(expression syntax.Node) (item syntax.Node, ok bool) {
	path := expression.Texts("column_names")
	if len(path) != 1 || s.isParameter(expression) {
		return nil, false
	}
	item, ok = s.aliases[sqltext.FoldName(path[0])]
	return item, ok
}

// isMethodCall reports whether a function is called on a column or an alias, as in name.upper().
func (s scope) isMethodCall(call syntax.Node) bool {
	receiver := syntax.Column(call.ColumnPath()...)
	_, isColumn := s.columnOf(receiver)
	_, isAlias := s.aliasedBy(receiver)
	return isColumn || isAlias
}

// withoutAliases puts the item in place of each alias. As in DuckDB, a column of the same name goes first.
func (s scope) withoutAliases(expression syntax.Node) syntax.Node {
	_, isColumn := s.columnOf(expression)
	if item, ok := s.aliasedBy(expression); ok && !isColumn {
		return item
	}
	return expression.MapOperands(s.within(expression).withoutAliases)
}

// find returns the indexes of the candidates that are the same expression. It prefers those whose columns are
// qualified alike, since `id` need not be `b.id` in a join with USING (id).
func (s scope) find(expression syntax.Node, candidates []syntax.Node) (found []int) {
	for _, isStrict := range []bool{true, false} {
		for i, candidate := range candidates {
			if s.isSame(map[string]any(expression), map[string]any(candidate), isStrict) {
				found = append(found, i)
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// isSame compares two parts of the tree, without regard to how their columns and functions are spelled.
func (s scope) isSame(a, b any, isStrict bool) bool {
	isSame := func(a, b any) bool { return s.isSame(a, b, isStrict) }
	switch a := a.(type) {
	case []any:
		b, _ := b.([]any)
		return slices.EqualFunc(a, b, isSame)
	case map[string]any:
		b, _ := b.(map[string]any)
		columnA, isColumnA := s.columnOf(a)
		columnB, isColumnB := s.columnOf(b)
		if isColumnA && isColumnB {
			isUnqualified := columnA.table == "" || columnB.table == ""
			return slices.Equal(columnA.path, columnB.path) && (columnA.table == columnB.table || isUnqualified && !isStrict)
		}
		return maps.EqualFunc(withPlainName(a), withPlainName(b), isSame)
	}
	return reflect.DeepEqual(a, b)
}

// withPlainName spells a call's function in one way. It returns any other node as it is.
func withPlainName(expression syntax.Node) syntax.Node {
	name := functionName(expression)
	if name == "" {
		return expression
	}
	return expression.With("function_name", name).With("qualified_name", nil)
}
