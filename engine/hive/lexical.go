package hive

import (
	"fmt"
	"unicode/utf8"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// checkReadable refuses a statement with a lexical error, if that could hide something from the engine's checks.
//
// They see only the tokens before the error, and the backend may find none: Hive's comments do not nest, and Spark has
// raw strings. Any other such statement is the backend's to judge, since the likes of ADD JAR /lib/*.jar are not SQL.
func checkReadable(info engine.SessionInfo, statement *parsed.Statement) error {
	problem := statement.Scanned(sqltext.Hive).Err()
	// The value of a setting need not be SQL.
	if _, isSetting := statement.Setting(); problem == nil || isSetting {
		return nil
	}
	first := statement.First()
	mayHideSetting := first.Kind == 0 || first.IsAny("SET", "RESET", ";") && !hasKnownKey(statement)
	mayHideTopic := info.MayUseTopic != nil
	if !mayHideSetting && !mayHideTopic && utf8.ValidString(statement.Text()) {
		return nil
	}
	return &engine.Error{Class: engine.Invalid, SQLState: "42601", Message: fmt.Sprintf("Syntax error: %v", problem)}
}

// hasKnownKey reports whether a SET can be read as far as its equals sign, whatever follows that.
func hasKnownKey(statement *parsed.Statement) bool {
	setting, _ := statement.Setting()
	return setting.Assign
}
