package shell

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// order is a query's ORDER BY, in terms of its result's columns. A changelog says which rows are in a top n,
// but not where, so the client has to sort them.
type order struct {
	keys []sortKey
	// isPartial means that the ORDER BY goes on with something that is no column of the result.
	isPartial bool
}

type sortKey struct {
	column                   int
	isDecimal                bool
	isDescending, nullsFirst bool
}

func (o order) sorts() bool { return len(o.keys) > 0 }

// orderOf reads a query's outermost ORDER BY, as far as that names columns of the result.
func orderOf(query sqltext.Tokens, columns []thrift.Column) (o order) {
	query, _, _ = query.CutEmit()
	selected := clause(query, []string{"SELECT"}, "FROM", "WHERE", "GROUP", "ORDER", "UNION").Elements()
	for _, element := range clause(query, []string{"ORDER", "BY"}, "LIMIT", "OFFSET", "FETCH").Elements() {
		expression, key := cutDirection(withoutBlanks(element))
		named := columnsNamed(expression, selected, columns)
		if len(named) == 0 {
			o.isPartial = true
		}
		for _, key.column = range named {
			id := columns[key.column].Type.ID
			key.isDecimal = id == tcli.TTypeId_DECIMAL_TYPE
			// The text of a nested value does not sort as the value does.
			o.isPartial = o.isPartial || isNested(id)
			if !o.isPartial {
				o.keys = append(o.keys, key)
			}
		}
	}
	return o
}

// clause returns the tokens between the first start outside parentheses, and the next of the ends there.
func clause(query sqltext.Tokens, start []string, ends ...string) sqltext.Tokens {
	r := query.Reader()
	skip := func() {
		if _, isGroup := r.Group(); !isGroup {
			r.Next()
		}
	}
	for !r.Done() && !r.Accept(start...) {
		skip()
	}
	r.AcceptAny("DISTINCT")
	rest := r.Rest()
	for skip(); !r.Done() && !r.Peek().IsAny(ends...); {
		r.AcceptAny(",", ".", "AS") // A name follows, even if it is spelled like a keyword.
		skip()
	}
	return rest[:len(rest)-len(r.Rest())]
}

func withoutBlanks(tokens sqltext.Tokens) sqltext.Tokens {
	return slices.DeleteFunc(slices.Clone(tokens), sqltext.Token.IsBlank)
}

// cutDirection takes ASC, DESC, NULLS FIRST and NULLS LAST off an element of an ORDER BY.
func cutDirection(element sqltext.Tokens) (expression sqltext.Tokens, key sortKey) {
	end := len(element)
	if end > 2 && element[end-2].Is("NULLS") {
		key.nullsFirst = element[end-1].Is("FIRST")
		end -= 2
	}
	if end > 1 && element[end-1].IsAny("ASC", "DESC") {
		key.isDescending = element[end-1].Is("DESC")
		end--
	}
	return element[:end], key
}

// columnsNamed returns the columns that an expression of an ORDER BY stands for:
// by ALL, by a position, by a name, or by being spelled as in the select list.
func columnsNamed(expression sqltext.Tokens, selected []sqltext.Tokens, columns []thrift.Column) (named []int) {
	for c, column := range columns {
		switch {
		case len(expression) != 1:
		case expression[0].Is("ALL"):
			named = append(named, c)
		case expression[0].Kind == sqltext.Number:
			if expression[0].Text == strconv.Itoa(c+1) {
				return []int{c}
			}
		case strings.EqualFold(expression[0].Value, column.Name):
			return []int{c}
		}
	}
	// A star in the select list can stand for several columns, and then the positions differ.
	if len(named) > 0 || len(selected) != len(columns) {
		return named
	}
	for c, item := range selected {
		if isSpelledAs(withoutBlanks(item), expression, columns[c].Name) {
			return []int{c}
		}
	}
	return nil
}

// isSpelledAs reports whether an item of a select list is the expression, with or without the alias.
func isSpelledAs(item, expression sqltext.Tokens, alias string) bool {
	isSame := func(a, b sqltext.Token) bool {
		return a.Text == b.Text || a.IsName() && b.IsName() && strings.EqualFold(a.Value, b.Value)
	}
	if len(item) < len(expression) || !slices.EqualFunc(item[:len(expression)], expression, isSame) {
		return false
	}
	rest := item[len(expression):].Reader()
	rest.Accept("AS")
	return rest.Done() || strings.EqualFold(rest.Next().Value, alias) && rest.Done()
}

// valuesOf returns what compare needs of a row.
func (o order) valuesOf(cells []any) (values []any) {
	for _, key := range o.keys {
		value := cells[key.column]
		if text, isText := value.(string); isText && key.isDecimal {
			if number, ok := new(big.Rat).SetString(text); ok {
				value = number
			}
		}
		values = append(values, value)
	}
	return values
}

// compare orders two rows by their valuesOf.
func (o order) compare(a, b []any) int {
	for i, key := range o.keys {
		if result := key.compare(a[i], b[i]); result != 0 {
			return result
		}
	}
	return 0
}

func (k sortKey) compare(a, b any) int {
	switch {
	case (a == nil || b == nil) && k.nullsFirst:
		return compareBools(a != nil, b != nil)
	case a == nil || b == nil:
		return compareBools(a == nil, b == nil)
	case k.isDescending:
		return compareValues(b, a)
	}
	return compareValues(a, b)
}

// compareValues orders two values of one column. Dates and timestamps are text, which sorts as they do.
func compareValues(a, b any) int {
	switch a := a.(type) {
	case bool:
		return compareWith(a, b, compareBools)
	case int8:
		return compareWith(a, b, cmp.Compare)
	case int16:
		return compareWith(a, b, cmp.Compare)
	case int32:
		return compareWith(a, b, cmp.Compare)
	case int64:
		return compareWith(a, b, cmp.Compare)
	case float64:
		return compareWith(a, b, compareFloats)
	case string:
		return compareWith(a, b, strings.Compare)
	case []byte:
		return compareWith(a, b, bytes.Compare)
	case *big.Rat:
		return compareWith(a, b, (*big.Rat).Cmp)
	}
	return 0
}

// compareWith takes values of different types for equal. Only a decimal that is no number makes them differ.
func compareWith[T any](a T, b any, compare func(a, b T) int) int {
	if b, isSameType := b.(T); isSameType {
		return compare(a, b)
	}
	return 0
}

// compareFloats puts NaN after all numbers, as SQL does.
func compareFloats(a, b float64) int {
	return cmp.Or(compareBools(math.IsNaN(a), math.IsNaN(b)), cmp.Compare(a, b))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func isNested(id tcli.TTypeId) bool {
	return id == tcli.TTypeId_ARRAY_TYPE || id == tcli.TTypeId_MAP_TYPE || id == tcli.TTypeId_STRUCT_TYPE
}
