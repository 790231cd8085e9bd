package hivesql

import (
	_ "embed" // For the script.
	"regexp"
	"strings"
)

//go:embed macros.sql
var macros string

// Macros returns DuckDB's statements that define Hive's functions. The names of their helpers start with HelperPrefix.
func Macros() []string { return strings.Split(strings.TrimSuffix(macros, ";\n"), ";\n") }

// Names that the script and the engine share.
const (
	HelperPrefix = "tailgate_"
	UserVariable = "tailgate_user"
)

// IsMacro reports whether a name in lower case is one of those, or is kept for helpers.
func IsMacro(name string) bool {
	return strings.HasPrefix(name, HelperPrefix) || regexp.MustCompile(`MACRO "?`+regexp.QuoteMeta(name)+`"?[(\s]`).MatchString(macros)
}
