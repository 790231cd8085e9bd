package hivesql

import (
	"context"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// upkeep is a statement that brings Hive's knowledge of a table up to date. Here that is never out of date.
type upkeep struct {
	// starts are the words before the table's name, and endings the first words of what may follow it.
	starts, endings []string
	note            string
}

var (
	analyze = upkeep{
		starts: []string{"ANALYZE TABLE"}, endings: []string{"COMPUTE STATISTICS"},
		note: "ANALYZE TABLE did nothing, since the embedded engine keeps its statistics up to date.",
	}
	refresh = upkeep{
		starts: []string{"REFRESH TABLE"},
		note:   "REFRESH TABLE did nothing, since the embedded engine has no cache of a table.",
	}
	repair = upkeep{
		starts:  []string{"MSCK REPAIR TABLE", "REPAIR TABLE"},
		endings: []string{"ADD PARTITIONS", "DROP PARTITIONS", "SYNC PARTITIONS"},
		note: "No partition was looked for, since the embedded engine keeps a table's rows in its database. " +
			"To add the rows of files, use LOAD DATA.",
	}
)

// readUpkeep reads the start of such a statement, if one comes next.
func readUpkeep(r *sqltext.Reader) (_ upkeep, ok bool) {
	for _, statement := range []upkeep{analyze, refresh, repair} {
		if acceptPhrase(r, statement.starts) {
			return statement, true
		}
	}
	return upkeep{}, false
}

// acceptPhrase reads the first of the phrases that comes next, and reports whether there was one.
func acceptPhrase(r *sqltext.Reader, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return r.Accept(strings.Fields(phrase)...) })
}

// rewrite reads the rest of the statement, which starts with the table's name.
func (u upkeep) rewrite(ctx context.Context, r sqltext.Reader, session Session) (Script, error) {
	path := r.Path()
	if r.Accept("PARTITION") {
		r.Group()
	}
	if path == nil || !r.Done() && !acceptPhrase(&r, u.endings) {
		return Script{}, invalid("Write %s name %s", u.starts[0], strings.Join(u.endings, " | "))
	}
	return u.on(ctx, path, session)
}

// on returns the script for a table, or an error if that does not exist.
func (u upkeep) on(ctx context.Context, path []string, session Session) (Script, error) {
	_, err := session.Inspect(ctx, path)
	return loggedNoOp(u.note), err
}

func loggedNoOp(note string) Script {
	script := nativeScript(doNothing)
	script.Notes = []string{note}
	return script
}

// privilegeStatements start Hive's statements on who may do what. To take one and do nothing would mislead.
var privilegeStatements = []string{
	"GRANT", "REVOKE", "DENY", "CREATE ROLE", "DROP ROLE",
	"SHOW GRANT", "SHOW GRANTS ON", "SHOW CURRENT ROLES", "SHOW ROLE GRANT",
}

// refusePrivileges returns an error if one of the privilegeStatements comes next.
func refusePrivileges(r sqltext.Reader) error {
	for _, phrase := range privilegeStatements {
		if r.Accept(strings.Fields(phrase)...) {
			return unsupported(phrase, "it has no privileges or roles. The server's access.rules say who may do what")
		}
	}
	return nil
}
