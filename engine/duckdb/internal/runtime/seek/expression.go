package seek

import (
	"encoding/json"
	"math"
)

// expression is a bound expression in DuckDB's plan, with the fields that matter here.
type expression struct {
	Type     string       `json:"type"`
	Returns  sqlType      `json:"return_type"`
	Children []expression `json:"children"`
	// Index is the input column that a reference reads.
	Index int `json:"index"`
	// Constant is the value of a constant.
	Constant struct {
		IsNull bool            `json:"is_null"`
		Type   sqlType         `json:"type"`
		Value  json.RawMessage `json:"value"`
	} `json:"value"`
	// Function is the name of a function or an aggregate, after those of its catalog and its schema.
	Function struct {
		Path []string `json:"path"`
	} `json:"qname"`
	// Details says which of its ends a BETWEEN includes, and whether a cast gives NULL in place of an error.
	Details struct {
		IncludesLower bool `json:"lower_inclusive"`
		IncludesUpper bool `json:"upper_inclusive"`
		IsTryCast     bool `json:"try_cast"`
	} `json:"function_data"`
	// Whens and Else are the parts of a CASE.
	Whens []struct {
		When expression `json:"when_expr"`
		Then expression `json:"then_expr"`
	} `json:"case_checks"`
	Else *expression `json:"else_expr"`
	// Filter is the FILTER clause of an aggregate, or nil.
	Filter *expression `json:"filter"`
}

type sqlType struct {
	ID      string `json:"id"`
	Details struct {
		// Alias is the name of a type such as JSON, which is stored as the type of that ID.
		Alias     string `json:"alias"`
		Collation string `json:"collation"`
		Width     int    `json:"width"`
		Scale     int    `json:"scale"`
	} `json:"type_info"`
}

// column returns the input column if e is a plain reference to one, and otherwise the zero column.
func (e expression) column(input []column) column {
	if e.Type != "BOUND_REF" || e.Index >= len(input) {
		return column{}
	}
	return input[e.Index]
}

// operands returns the expressions directly under e. Those of a CASE are in the order in which they are written.
func (e expression) operands() []expression {
	if e.Else == nil {
		return e.Children
	}
	var parts []expression
	for _, branch := range e.Whens {
		parts = append(parts, branch.When, branch.Then)
	}
	return append(parts, *e.Else)
}

// key returns the key of the stream's column if e is a plain reference to one, and otherwise "".
func (e expression) key(input []column) string { return e.column(input).key }

// builtIn returns the name of the function or the aggregate if that is one of DuckDB's own, and otherwise "".
func (e expression) builtIn() string {
	path := e.Function.Path
	if len(path) != 3 || path[0] != "system" {
		return ""
	}
	return path[2]
}

// withoutCast returns the operand if e is a cast, and otherwise e.
func (e expression) withoutCast() expression {
	if e.Type == "OPERATOR_CAST" && len(e.Children) == 1 {
		return e.Children[0]
	}
	return e
}

// finiteConstant returns the value if e is a constant that DuckDB stores as an integer, as it does dates and times.
func (e expression) finiteConstant() (value int64, ok bool) {
	if e.Type != "VALUE_CONSTANT" {
		return 0, false
	}
	// A NULL has no value, and the extremes stand for infinity.
	if err := json.Unmarshal(e.Constant.Value, &value); err != nil {
		return 0, false
	}
	return value, -math.MaxInt64 < value && value < math.MaxInt64
}

// textConstant returns the value if e is a string that is compared byte by byte.
func (e expression) textConstant() (text string, ok bool) {
	if e.Type != "VALUE_CONSTANT" || e.Constant.Type.ID != "VARCHAR" || e.Constant.Type.Details.Collation != "" {
		return "", false
	}
	err := json.Unmarshal(e.Constant.Value, &text)
	return text, err == nil
}
