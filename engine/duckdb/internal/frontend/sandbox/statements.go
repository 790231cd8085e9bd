package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

var (
	// otherVerbs start the statements that are allowed, besides the queries and writes that every engine has.
	otherVerbs = strings.Fields(`PIVOT_WIDER PIVOT_LONGER DESCRIBE DESC SHOW
		TRUNCATE COMMENT COPY EXPORT CALL EXECUTE DEALLOCATE CHECKPOINT VACUUM ANALYZE ANALYSE
		BEGIN START COMMIT END ROLLBACK ABORT`)

	// refusedStarts begin the statements that would change the instance, or load code into it.
	// The engine answers the plain forms of SET, RESET and USE before they get here.
	refusedStarts = [][]string{
		{"ATTACH"}, {"DETACH"}, {"INSTALL"}, {"LOAD"}, {"FORCE", "INSTALL"}, {"CONNECT"}, {"DISCONNECT"},
		{"SET"}, {"RESET"}, {"USE"}, {"COPY", "FROM"}, {"ALTER", "DATABASE"},
	}

	// allowedObjects are what may be created, dropped and altered.
	allowedObjects = strings.Fields("TABLE VIEW SCHEMA INDEX SEQUENCE TYPE MACRO FUNCTION TRIGGER")

	// allowedPragmas only show something.
	allowedPragmas = strings.Fields(`collations database_list database_size extension_versions functions
		metadata_info platform show show_databases show_tables show_tables_expanded storage_info table_info
		tpcds tpch user_agent version`)

	// queryContinuations can follow a query that is in brackets.
	queryContinuations = strings.Fields("UNION INTERSECT EXCEPT ORDER LIMIT OFFSET FETCH")
)

// unwrap returns the statement inside any EXPLAIN and PREPARE, both of which may run it.
func unwrap(statement sqltext.Tokens) sqltext.Tokens {
	r := statement.Reader()
	for {
		switch {
		case r.Accept("EXPLAIN"):
			r.AcceptAny("ANALYZE", "ANALYSE")
			skipExplainOptions(&r)
		case r.Accept("PREPARE"):
			r.Next()  // The name.
			r.Group() // The types of the parameters.
			r.Accept("AS")
		default:
			return r.Rest()
		}
	}
}

// skipExplainOptions reads the brackets that come next, if they hold options and not a query.
// Only a statement can follow a list of options, and only more of a query can follow a query in brackets.
func skipExplainOptions(r *sqltext.Reader) {
	after := *r
	_, isGroup := after.Group()
	if isGroup && !after.Done() && !after.Peek().IsAny(queryContinuations...) {
		*r = after
	}
}

// checkKind refuses a statement by the words at its start.
func (r Rules) checkKind(statement sqltext.Tokens) error {
	head := statement.Reader()
	if head.Accept("SET", "VARIABLE") || head.Accept("RESET", "VARIABLE") {
		return nil
	}
	for _, words := range refusedStarts {
		if head.Accept(words...) {
			return notAllowed(strings.Join(words, " "))
		}
	}
	// Anything else after these two words updates a table named extensions.
	if head.AcceptRest("UPDATE", "EXTENSIONS") || head.Accept("UPDATE", "EXTENSIONS", "(") {
		return notAllowed("UPDATE EXTENSIONS")
	}
	verb := head.Next()
	switch {
	case verb.Is("PRAGMA"):
		return checkPragma(head)
	case verb.Is("IMPORT"):
		return r.needAdmin("IMPORT DATABASE", "it runs the SQL in a file")
	case verb.Is("FORCE") && head.Peek().Is("CHECKPOINT"):
		return r.needAdmin("FORCE CHECKPOINT", "it holds up other sessions")
	case verb.IsAny("CREATE", "DROP", "ALTER"):
		return r.checkObjectKind(verb, head)
	case verb.StartsQuery(), verb.StartsWrite(), verb.IsAny(otherVerbs...):
		return nil
	}
	return unexpected(verb)
}

// checkPragma refuses a PRAGMA that does more than show something. rest follows that word.
func checkPragma(rest sqltext.Reader) error {
	name := rest.Next().Value
	if !slices.Contains(allowedPragmas, strings.ToLower(name)) || rest.Peek().Is("=") {
		return notAllowed("PRAGMA " + name)
	}
	return nil
}

// checkObjectKind refuses a CREATE, DROP or ALTER by the kind of its object. rest follows the verb.
func (r Rules) checkObjectKind(verb sqltext.Token, rest sqltext.Reader) error {
	skipModifiers(&rest)
	object := rest.Next()
	switch {
	case verb.Is("CREATE") && object.Is("TRIGGER"):
		return r.needAdmin("CREATE TRIGGER", "a trigger runs with the rights of whoever changes its table")
	case object.IsAny("SECRET", "EXTERNAL", "EXTENSION", "COLLATION"):
		return notAllowed(strings.ToUpper(verb.Text + " " + object.Text))
	case object.IsAny(allowedObjects...):
		return nil
	}
	return unexpected(object)
}

// skipModifiers reads the words between CREATE, DROP or ALTER and the kind of object.
func skipModifiers(r *sqltext.Reader) (isTemporary bool) {
	r.Accept("OR", "REPLACE")
	isTemporary = r.AcceptAny("TEMP", "TEMPORARY")
	for r.Peek().IsAny("PERSISTENT", "SECURE", "RECURSIVE", "UNIQUE", "MATERIALIZED") {
		r.Next()
	}
	return isTemporary
}

// unexpected refuses a word that we do not know as DuckDB would refuse one, since it is most likely a typo.
func unexpected(token sqltext.Token) error {
	if token.Kind == 0 {
		return syntaxError("syntax error at end of input")
	}
	return syntaxError(fmt.Sprintf("syntax error at or near %.100q", token.Text))
}

// needAdmin refuses something unless the user is an admin.
func (r Rules) needAdmin(what, why string) error {
	if r.Admin {
		return nil
	}
	return onlyForAdmins(what, why)
}
