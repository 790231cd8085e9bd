package hivesql

import (
	_ "embed" // For macros.sql.
	"regexp"
	"strings"
)

// These names are also in macros.sql, and so in users' stored databases.
const (
	// HelperPrefix starts the names of the macros that only other macros and rewrites call.
	HelperPrefix = "tailgate_"
	// UserVariable is DuckDB's variable that holds the user's name on each connection.
	UserVariable = "tailgate_user"
)

//go:embed macros.sql
var macros string

// Macros returns DuckDB's statements that define Hive's functions.
func Macros() []string { return strings.Split(strings.TrimSuffix(macros, ";\n"), ";\n") }

// IsMacro reports whether a name in lower case is that of one of the Macros, or is kept for their helpers.
func IsMacro(name string) bool {
	if strings.HasPrefix(name, HelperPrefix) {
		return true
	}
	definition := regexp.MustCompile(`MACRO "?` + regexp.QuoteMeta(name) + `"?[(\s]`)
	return definition.MatchString(macros)
}
