package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

var (
	queries = strings.Fields("SELECT FROM WITH VALUES TABLE ( PIVOT UNPIVOT PIVOT_WIDER PIVOT_LONGER SUMMARIZE DESCRIBE DESC SHOW")
	others  = strings.Fields(`INSERT UPDATE DELETE MERGE TRUNCATE COMMENT COPY EXPORT CALL EXECUTE DEALLOCATE CHECKPOINT VACUUM ANALYZE ANALYSE
		BEGIN START COMMIT END ROLLBACK ABORT`)
	// These would change the instance, or load code into it. The engine answers the plain forms of SET, RESET and USE before they get here.
	refused = []string{
		"ATTACH", "DETACH", "INSTALL", "LOAD", "FORCE INSTALL", "UPDATE EXTENSIONS", "CONNECT", "DISCONNECT", "SET", "RESET", "USE",
		"COPY FROM", "ALTER DATABASE",
	}
	objects = strings.Fields("TABLE VIEW SCHEMA INDEX SEQUENCE TYPE MACRO FUNCTION TRIGGER")
	// pragmas only show something.
	pragmas = strings.Fields(`collations database_list database_size extension_versions functions metadata_info platform show show_databases
		show_tables show_tables_expanded storage_info table_info tpcds tpch user_agent version`)
)

// unwrap returns the statement inside any EXPLAIN and PREPARE, both of which may run it.
func unwrap(statement sqltext.Tokens) sqltext.Tokens {
	for r := statement.Reader(); ; statement = r.Rest() {
		switch {
		case r.Accept("EXPLAIN"):
			r.AcceptAny("ANALYZE", "ANALYSE")
			// Only a statement can follow a list of options, and only more of a query can follow a query in brackets.
			if ahead := r; ahead.Peek().Is("(") {
				if ahead.Group(); !ahead.Done() && !slices.ContainsFunc(queryTails, ahead.Peek().Is) {
					r = ahead
				}
			}
		case r.Accept("PREPARE"):
			r.Next()
			r.Group()
			r.Accept("AS")
		default:
			return statement
		}
	}
}

var queryTails = strings.Fields("UNION INTERSECT EXCEPT ORDER LIMIT OFFSET FETCH")

func (r Rules) checkKind(statement sqltext.Tokens) error {
	head := statement.Reader()
	if head.AcceptAny("SET", "RESET") && head.Accept("VARIABLE") {
		return nil
	}
	head = statement.Reader()
	for _, words := range refused {
		if ahead := head; ahead.Accept(strings.Fields(words)...) && (words != "UPDATE EXTENSIONS" || ahead.Done() || ahead.Peek().Is("(")) {
			return forNobody(words)
		}
	}
	switch {
	case head.Accept("PRAGMA"):
		if name := head.Next().Value; !slices.Contains(pragmas, strings.ToLower(name)) || head.Peek().Is("=") {
			return forNobody("PRAGMA " + name)
		}
	case head.Accept("IMPORT"):
		return r.needAdmin("IMPORT DATABASE", "it runs the SQL in a file")
	case head.Accept("FORCE", "CHECKPOINT"):
		return r.needAdmin("FORCE CHECKPOINT", "it holds up other sessions")
	case head.AcceptAny("CREATE", "DROP", "ALTER"):
		return r.checkObject(statement[0], head)
	case !head.AcceptAny(queries...) && !head.AcceptAny(others...):
		return unexpected(head.Peek())
	}
	return nil
}

func unexpected(token sqltext.Token) error {
	if token.Kind == 0 {
		return syntaxError("syntax error at end of input")
	}
	return syntaxError(fmt.Sprintf("syntax error at or near %.100q", token.Text))
}

func (r Rules) checkObject(verb sqltext.Token, head sqltext.Reader) error {
	skipModifiers(&head)
	switch kind := head.Peek(); {
	case kind.Is("TRIGGER") && verb.Is("CREATE"):
		return r.needAdmin("CREATE TRIGGER", "a trigger runs with the rights of whoever changes its table")
	case head.AcceptAny("SECRET", "EXTERNAL", "EXTENSION", "COLLATION"):
		return forNobody(strings.ToUpper(verb.Text + " " + kind.Text))
	case !head.AcceptAny(objects...):
		return unexpected(kind)
	}
	return nil
}

// skipModifiers takes a reader that is past CREATE, DROP or ALTER.
func skipModifiers(head *sqltext.Reader) (temporary bool) {
	head.Accept("OR", "REPLACE")
	temporary = head.AcceptAny("TEMP", "TEMPORARY")
	for slices.ContainsFunc([]string{"PERSISTENT", "SECURE", "RECURSIVE", "UNIQUE", "MATERIALIZED"}, head.Peek().Is) {
		head.Next()
	}
	return temporary
}

func (r Rules) needAdmin(what, why string) error {
	if r.Admin {
		return nil
	}
	return forAdmins(what, why)
}
