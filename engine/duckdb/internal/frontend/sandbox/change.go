package sandbox

import (
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Change is what a statement does to one named object. The sandbox has no rule on it, but reads the same heads.
type Change struct {
	// Verb is CREATE, ALTER, DROP or COMMENT, or empty for a change of a table's rows.
	// Object is such as TABLE or MACRO. Both are in upper case.
	Verb, Object string
	Path         []string
	// NewName is that of a RENAME TO.
	NewName string
	// Removes is true for DROP and for OR REPLACE.
	Removes     bool
	IsTemporary bool
	// Cascades is true for a CASCADE that is sure to be run, unlike one under EXPLAIN or PREPARE.
	Cascades bool
}

// rowChangers come before the name of a table whose rows are changed.
var rowChangers = [][]string{
	{"INSERT", "INTO"}, {"INSERT", "OR", "REPLACE", "INTO"}, {"INSERT", "OR", "IGNORE", "INTO"}, {"UPDATE"},
	{"DELETE", "FROM"}, {"MERGE", "INTO"}, {"TRUNCATE", "TABLE"}, {"TRUNCATE"},
}

// ChangeIn returns the change of a statement that has passed the sandbox. Its Path is nil if there is none.
func ChangeIn(whole sqltext.Tokens) Change {
	statement := unwrap(whole)
	r := statement.Reader()
	if head, isDDL := readDDL(&r); isDDL {
		change := Change{
			Verb: strings.ToUpper(head.verb.Text), Object: strings.ToUpper(head.object.Text),
			Path: readDottedName(&r), Removes: head.removes, IsTemporary: head.isTemporary,
		}
		change.Cascades = head.drops() && len(statement) == len(whole.Trim()) && r.AcceptRest("CASCADE")
		if r.Accept("RENAME", "TO") {
			change.NewName = r.Next().Value
		}
		return change
	}
	r = statement.Reader()
	if r.Accept("COMMENT", "ON") {
		return commentChange(r)
	}
	for _, words := range rowChangers {
		if r.Accept(words...) {
			return Change{Object: "TABLE", Path: readDottedName(&r)}
		}
	}
	if r.Accept("COPY") {
		path := readDottedName(&r)
		r.Group()
		if r.Accept("FROM") {
			return Change{Object: "TABLE", Path: path}
		}
	}
	return Change{}
}

// commentChange reads what follows COMMENT ON. A column's comment is a change of its table.
func commentChange(r sqltext.Reader) Change {
	object := r.Next()
	change := Change{Verb: "COMMENT", Object: strings.ToUpper(object.Text), Path: readDottedName(&r)}
	if object.Is("COLUMN") && len(change.Path) > 1 {
		change.Object = "TABLE"
		change.Path = change.Path[:len(change.Path)-1]
	}
	return change
}
