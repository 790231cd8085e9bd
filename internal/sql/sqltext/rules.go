package sqltext

import "strings"

const hintStart, hintEnd = "/*+", "*/"

// Rules are one engine's lexical rules, as they differ from Hive's. Back-quotes make a name under all of them:
// where an engine lacks those they mean nothing else, and PyHive cannot connect without them.
type Rules struct {
	rawStrings, doubleQuotedNames, flatComments bool
	// calcite has // comments, and hints whose insides are tokens.
	calcite bool
}

// The rules of each engine.
var (
	Hive   = Rules{}
	DuckDB = Rules{rawStrings: true, doubleQuotedNames: true}
	Trino  = Rules{rawStrings: true, doubleQuotedNames: true, flatComments: true}
	Flink  = Rules{rawStrings: true, flatComments: true, calcite: true}
)

// AsHive returns Hive's rules, with those of the engine that do not contradict them.
func (rules Rules) AsHive() Rules { return Rules{calcite: rules.calcite} }

// agreesWithHive reports whether text has none of the characters on which these rules and Hive's part ways.
func (rules Rules) agreesWithHive(text string) bool {
	has := func(part string) bool { return strings.Contains(text, part) }
	switch {
	case rules.rawStrings && has(`\`):
		return false
	case rules.doubleQuotedNames && has(`"`):
		return false
	case rules.flatComments && has("/*"):
		return false
	case rules.calcite && (has("//") || has(hintStart) || has(hintEnd)):
		return false
	}
	return true
}

// FirstDifference returns the first thing in sql that Hive's rules read otherwise than these, or nil.
func (rules Rules) FirstDifference(sql string) *Error {
	if rules.agreesWithHive(sql) {
		return nil
	}
	for offset := 0; offset < len(sql); {
		native, _ := rules.next(sql[offset:])
		hive, _ := rules.AsHive().next(sql[offset:])
		switch {
		// Neither can read on, which Scan reports.
		case native.Text == "" && hive.Text == "":
			return nil
		case sql[offset] == '"' && rules.doubleQuotedNames:
			return (&Error{Problem: "text in double quotes"}).at(sql, offset)
		case sql[offset] == '/' && native != hive:
			return (&Error{Problem: "a comment inside a comment"}).at(sql, offset)
		// Even a string that keeps its value may change its meaning: Hive's LIKE gives \_ one.
		case native != hive || native.Kind == String && strings.Contains(native.Text, `\`):
			return (&Error{Problem: "a string with a backslash"}).at(sql, offset)
		}
		offset += len(native.Text)
	}
	return nil
}
