package hive

import (
	"fmt"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// remember notes in the replay log what a statement that has succeeded has left in the server's memory.
func (c *connector) remember(statement *parsed.Statement) {
	if !statement.First().IsAny("SET", "RESET", "USE", "CREATE", "DROP", "ADD", "CACHE", "DECLARE") {
		return
	}
	// The tokens end at a lexical error, or at a semicolon. The value of a setting may have either,
	// since it need not be SQL, and only what comes before it is read.
	tokens := sqltext.Statements(statement.Scanned(sqltext.Hive).Tokens())[0]
	sql := statement.Text()
	if setting, ok := tokens.Setting(); ok && (setting.Assign || setting.Reset) {
		c.replayLog.RecordSetting(setting.Key, sql)
		return
	}
	if definition, ok := tokens.Definition(); ok {
		c.rememberDefinition(definition)
		return
	}
	r := tokens.Reader()
	switch {
	case r.Accept("SET", "TIME", "ZONE"):
		c.replayLog.RecordSetting("TIME ZONE", sql)
	case r.Accept("SET", "ROLE"):
		c.replayLog.Record("the role", sql)
	case r.Accept("USE"), r.Accept("SET", "CATALOG"):
		// The USE of each name is kept, since nothing tells a catalog from a database in it.
		name := strings.ReplaceAll(r.Rest().Text(), "`", "")
		c.replayLog.Record(useSubject(name), sql)
	case r.AcceptAny("ADD", "CACHE", "DECLARE"):
		c.replayLog.AddUnreplayable(firstWords(tokens))
	}
}

// rememberDefinition is remember for a CREATE or a DROP.
func (c *connector) rememberDefinition(definition sqltext.Definition) {
	// A DROP does not say whether its object is temporary.
	temporaryName := "TEMPORARY " + definition.Kind + " " + definition.Name
	if !definition.Dropped {
		if definition.Temporary {
			c.replayLog.AddUnreplayable(temporaryName)
		}
		return
	}
	c.replayLog.RemoveUnreplayable(temporaryName)
	switch definition.Kind {
	case "DATABASE", "SCHEMA", "NAMESPACE":
		c.replayLog.Forget(useSubject(definition.Name))
	}
}

// useSubject is the replay log's subject for the USE of a database or a catalog.
func useSubject(name string) string { return "USE " + strings.ToLower(name) }

// firstWords names a statement by its first three words, such as ADD JAR /x.jar. A value after them may be a secret.
func firstWords(statement sqltext.Tokens) string {
	words := strings.Fields(strings.ReplaceAll(statement.Text(), "=", " = "))
	words = words[:min(3, len(words))]
	return fmt.Sprintf("%.100s", strings.Join(words, " "))
}
