package hive

import (
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

func useSubject(name string) string { return "USE " + strings.ToLower(name) }

// remember notes what a statement that has succeeded has left in the server's memory.
func (s *session) remember(sql string) {
	if first := (sqltext.Tokens{sqltext.FirstToken(sql)}); !first.Contains("SET", "RESET", "USE", "CREATE", "DROP", "ADD", "CACHE", "DECLARE") {
		return
	}
	tokens, _ := sqltext.Lex(sql) // The value of a setting need not be SQL, and only what comes before it is read.
	statement := sqltext.Statements(tokens)[0]
	setting, isSetting := statement.Setting()
	change, isDefinition := statement.Definition()
	switch r := statement.Reader(); {
	case isSetting && (setting.Assign || setting.Reset):
		s.journal.RecordSetting(setting.Key, sql)
	case r.Accept("SET", "TIME", "ZONE"):
		s.journal.RecordSetting("TIME ZONE", sql)
	case r.Accept("SET", "ROLE"):
		s.journal.Record("the role", sql)
	// Every USE is kept, since nothing tells one that names a catalog from one that names a database in it.
	case r.Accept("USE"), r.Accept("SET", "CATALOG"):
		s.journal.Record(useSubject(strings.ReplaceAll(r.Rest().Text(), "`", "")), sql)
	case r.AcceptAny("ADD", "CACHE", "DECLARE"):
		// Three words name it, and a value after them may be a secret.
		words := strings.Fields(strings.ReplaceAll(statement.Text(), "=", " = "))
		s.journal.NotePerishable(fmt.Sprintf("%.100s", strings.Join(words[:min(3, len(words))], " ")))
	case isDefinition && change.Dropped:
		s.journal.ForgetPerishable("TEMPORARY " + change.Kind + " " + change.Name)
		if change.Kind == "DATABASE" || change.Kind == "SCHEMA" || change.Kind == "NAMESPACE" {
			s.journal.Forget(useSubject(change.Name))
		}
	case isDefinition && change.Temporary:
		s.journal.NotePerishable("TEMPORARY " + change.Kind + " " + change.Name)
	}
}
