package seek

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// A reader of a tail must know which rows meet the query's conditions, to know when it has enough. The plan has those
// with views and aliases resolved, but as bound expressions. This file spells them as SQL again, for DuckDB to
// evaluate. It spells only what is certain to mean the same, and gives "" for the rest.

// maxSpelledBytes bounds an expression, which doubles with each projection that uses a column twice.
const maxSpelledBytes = 64 << 10

// infixOperators go between their operands, and the forms of unaryOperators around their only one.
var (
	infixOperators = map[string]string{
		equal: "=", less: "<", lessOrEqual: "<=", greater: ">", greaterOrEqual: ">=",
		"COMPARE_NOTEQUAL":          "<>",
		"COMPARE_DISTINCT_FROM":     "IS DISTINCT FROM",
		"COMPARE_NOT_DISTINCT_FROM": "IS NOT DISTINCT FROM",
		"CONJUNCTION_AND":           "AND",
		"CONJUNCTION_OR":            "OR",
	}
	unaryOperators = map[string]string{
		"OPERATOR_NOT":         "(NOT %s)",
		"OPERATOR_IS_NULL":     "(%s IS NULL)",
		"OPERATOR_IS_NOT_NULL": "(%s IS NOT NULL)",
		"OPERATOR_TRY":         "TRY(%s)",
	}
)

// pureFunctions give the same result for the same arguments, and keep all their arguments when they are bound.
var pureFunctions = strings.Fields(`+ - * / // % || abs
	~~ !~~ ~~* !~~* like_escape not_like_escape ilike_escape not_ilike_escape contains prefix suffix starts_with ends_with
	regexp_matches regexp_full_match lower upper length strlen trim left right substring substr split_part
	-> ->> json_extract json_extract_string json_valid json_exists json_array_length to_json
	struct_extract list_contains epoch_ms`)

// plainTypes are spelled as the plan names them.
var plainTypes = []string{
	"BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP",
	zonedType,
}

// spell returns SQL that computes an expression of the input's columns, or "".
func spell(e expression, input []column) string {
	switch e.Type {
	case "BOUND_REF":
		return e.column(input).sql
	case "VALUE_CONSTANT":
		return spellConstant(e)
	}
	var operands []string
	size := 0
	for _, child := range e.operands() {
		operand := spell(child, input)
		size += len(operand)
		if operand == "" || size > maxSpelledBytes {
			return ""
		}
		operands = append(operands, operand)
	}
	if operands == nil {
		return ""
	}
	return spellOperator(e, operands)
}

func spellOperator(e expression, operands []string) string {
	first, rest := operands[0], strings.Join(operands[1:], ", ")
	switch {
	case infixOperators[e.Type] != "":
		return "(" + strings.Join(operands, " "+infixOperators[e.Type]+" ") + ")"
	case unaryOperators[e.Type] != "":
		return fmt.Sprintf(unaryOperators[e.Type], first)
	case e.Type == "COMPARE_IN":
		return "(" + first + " IN (" + rest + "))"
	case e.Type == "COMPARE_NOT_IN":
		return "(" + first + " NOT IN (" + rest + "))"
	case e.Type == "CASE_EXPR":
		return spellCase(operands)
	case e.Type == "OPERATOR_COALESCE":
		return "COALESCE(" + strings.Join(operands, ", ") + ")"
	case e.Type == "COMPARE_BETWEEN" && len(operands) == 3:
		above, below := e.betweenComparisons()
		return fmt.Sprintf("(%s %s %s AND %s %s %s)",
			first, infixOperators[above], operands[1], first, infixOperators[below], operands[2])
	case e.Type == "OPERATOR_CAST" && e.Details.IsTryCast:
		return spellCast("TRY_CAST", first, e.Returns)
	case e.Type == "OPERATOR_CAST":
		return spellCast("CAST", first, e.Returns)
	case e.Type == "BOUND_FUNCTION" && slices.Contains(pureFunctions, e.builtIn()):
		return sqltext.QuoteName(e.Function.Path...) + "(" + strings.Join(operands, ", ") + ")"
	}
	return ""
}

// spellCase takes each WHEN with its THEN, and then the ELSE.
func spellCase(operands []string) string {
	last := len(operands) - 1
	var branches strings.Builder
	for branch := range slices.Chunk(operands[:last], 2) {
		fmt.Fprintf(&branches, " WHEN %s THEN %s", branch[0], branch[1])
	}
	return "(CASE" + branches.String() + " ELSE " + operands[last] + " END)"
}

// spellCast returns "" for a type that it cannot spell. keyword is CAST or TRY_CAST.
func spellCast(keyword, operand string, to sqlType) string {
	var name string
	switch details := to.Details; {
	case details.Alias == "JSON":
		name = details.Alias
	case details.Alias != "" || details.Collation != "":
		return ""
	case to.ID == "DECIMAL":
		name = fmt.Sprintf("DECIMAL(%d,%d)", details.Width, details.Scale)
	case slices.Contains(plainTypes, to.ID):
		name = to.ID
	default:
		return ""
	}
	return keyword + "(" + operand + " AS " + name + ")"
}

func spellConstant(e expression) string {
	constantType := e.Constant.Type
	if e.Constant.IsNull {
		return spellCast("CAST", "NULL", constantType)
	}
	if text, ok := e.textConstant(); ok {
		return spellCast("CAST", sqltext.QuoteString(text), constantType)
	}
	switch constantType.ID {
	case "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE":
		return spellCast("CAST", sqltext.QuoteString(string(e.Constant.Value)), constantType)
	}
	stored, ok := e.finiteConstant()
	if !ok {
		return ""
	}
	switch constantType.ID {
	case "DECIMAL":
		scale := constantType.Details.Scale
		unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		digits := new(big.Rat).SetFrac(big.NewInt(stored), unit).FloatString(scale)
		return spellCast("CAST", sqltext.QuoteString(digits), constantType)
	case "DATE":
		return fmt.Sprintf("system.main.make_date(CAST(%d AS INTEGER))", stored)
	case "TIMESTAMP":
		return fmt.Sprintf("system.main.make_timestamp(CAST(%d AS BIGINT))", stored)
	case zonedType:
		return fmt.Sprintf("system.main.make_timestamptz(CAST(%d AS BIGINT))", stored)
	}
	return ""
}
