// Package dialect reads a statement by the setting tailgate.dialect, for an engine whose lexical rules are not Hive's.
package dialect

import (
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Read returns the tokens of the request, without the semicolons at its end. native.Spell makes SQL of them again.
func Read(native sqltext.Rules, request engine.Request) (sqltext.Tokens, error) {
	rules := native
	switch request.Dialect {
	case engine.HiveDialect:
		rules = native.AsHive()
		if err := CheckBackslashes(rules, request.SQL); err != nil {
			return nil, err
		}
	case engine.NativeDialect:
		if native.MayHideEscape(request.SQL) {
			return nil, syntaxError(`The statement was not run: its \' may be a quote in a parameter, as Hive clients write one, ` +
				`and tailgate.dialect=native would end the string there. Use SET tailgate.dialect=hive for statements with parameters`)
		}
	default:
		if difference := native.FirstDifference(request.SQL); difference != nil {
			return nil, syntaxError("The statement was not run: it has " + difference.Error() + ", which Hive and this engine read differently. " +
				`Choose with SET tailgate.dialect=hive, where \' is a quote and "text" a string, as in the parameters of JDBC and Python clients; ` +
				"or with SET tailgate.dialect=native for the engine's own rules")
		}
	}
	tokens, err := rules.Lex(request.SQL)
	if err != nil {
		return nil, syntaxError("Syntax error: " + err.Error())
	}
	for last := len(tokens) - 1; last >= 0 && (tokens[last].IsBlank() && !tokens[last].IsHint() || tokens[last].Is(";")); last-- {
		tokens = tokens[:last]
	}
	if request.Dialect == engine.HiveDialect {
		return sqltext.Tokens(tokens).EscapeLikePatterns(), nil
	}
	return tokens, nil
}

// Setting finds a SET or RESET in a request whose tokens Read has given.
// A value without quotes is taken as Hive takes it, so that the // of a URL is no comment.
func Setting(request engine.Request, tokens sqltext.Tokens) (sqltext.Setting, bool) {
	setting, ok := sqltext.ParseSetting(request.SQL)
	if !ok || setting.Quoted || strings.HasPrefix(setting.Value, "'") {
		setting, ok = tokens.Setting()
	}
	// The engine has the better error for what follows a value.
	hasTail := tokens.Contains(";") || !setting.Quoted && strings.HasPrefix(setting.Value, "'")
	return setting, ok && !hasTail
}

// CheckBackslashes is for text that will be read by Hive's rules. Hive JDBC does not double a parameter's backslashes.
func CheckBackslashes(rules sqltext.Rules, sql string) error {
	if rules.MayHideTrailingBackslash(sql) {
		return syntaxError(`The statement was not run: its \' may be a parameter that ends with a backslash, which would turn the next one into SQL. ` +
			"Double the backslashes in such a value; if there is none, take the apostrophe out of the comment or the quoted text that follows")
	}
	return nil
}

func syntaxError(message string) error {
	return &engine.Error{Class: engine.Invalid, SQLState: "42601", Message: message}
}
