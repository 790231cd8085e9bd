package frontend

import (
	"cmp"
	"context"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/hivesql"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime"
	"github.com/tailgate-sql/tailgate/engine/internal/dialect"
	"github.com/tailgate-sql/tailgate/internal/sessions/planning"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const maxNesting = 1000

// Statement is one statement of a client, with its variables replaced.
type Statement struct {
	Kind parsed.Kind
	// Tokens has no blank at either end. It is empty only for a SET whose value is not SQL.
	Tokens sqltext.Tokens
	// rawSetting is that SET.
	rawSetting sqltext.Setting
	// isSpark and isReadOnly are the request's SparkAnswers and ReadOnly.
	isSpark, isReadOnly bool
	// mayMeanSpark is for a client that has chosen neither Spark's answers nor DuckDB's own rules.
	mayMeanSpark bool
}

// Read returns the statement of a request. It lists no tokens before the text has passed the limits.
// It changes nothing, so a statement for which it returns a planning.Need can be sent again.
func (s *Session) Read(ctx context.Context, request engine.Request) (Statement, error) {
	sent := parsed.From(ctx, request.SQL)
	// A setting is not planned, however long its value, and must not wait.
	if _, isSetting := sent.Setting(); isSetting {
		ctx = planning.WithGrant(ctx, 0)
	}
	tokens, err := s.readTokens(ctx, sent, request)
	if err != nil {
		// The value of a setting need not be SQL.
		if setting, ok := sent.Setting(); ok && setting.Raw {
			return Statement{Kind: parsed.Set, rawSetting: setting}, nil
		}
		return Statement{}, err
	}
	if err := protectUserVariable(tokens); err != nil {
		return Statement{}, err
	}
	return Statement{
		Kind: kindOf(tokens), Tokens: tokens, isSpark: request.SparkAnswers, isReadOnly: request.ReadOnly,
		mayMeanSpark: !request.SparkAnswers && request.Dialect != engine.NativeDialect,
	}, nil
}

func (s *Session) readTokens(
	ctx context.Context, sent *parsed.Statement, request engine.Request,
) (sqltext.Tokens, error) {
	d := cmp.Or(request.Dialect, engine.HiveDialect)
	// The text is checked as the client sent it too, since that is where a badly escaped parameter shows.
	scanned, err := s.scan(sent, d)
	if err != nil {
		return nil, err
	}
	if strings.Contains(sent.Text(), "${") && s.variables.areSubstituted() {
		scanned, err = s.substitute(ctx, scanned, d)
		if err != nil {
			return nil, err
		}
	}
	if err := s.checkPlanningMemory(ctx, scanned, 0); err != nil {
		return nil, err
	}
	s.pointOutStrippedHint(scanned, request.Log)
	var tokens sqltext.Tokens
	switch {
	case request.SparkAnswers:
		// Its LIKE patterns get their escape character on the syntax tree, where they need not be literals.
		tokens = dialect.Tokens(scanned, engine.NativeDialect)
	case d == engine.NativeDialect:
		tokens = withHiveQuotes(dialect.Tokens(scanned, d))
	default:
		tokens = dialect.Tokens(scanned, d)
	}
	keepHints(tokens)
	statements := sqltext.Statements(tokens)
	if len(statements) != 1 {
		return nil, engine.Errorf(engine.Invalid,
			"Send one statement at a time; this call has %d, and none was run", len(statements))
	}
	return quoteDefault(statements[0].Trim()), nil
}

// scan applies the dialect's checks and the engine's limits, neither of which needs a list of tokens.
func (s *Session) scan(statement *parsed.Statement, d engine.Dialect) (*sqltext.Scanned, error) {
	scanned, err := dialect.Scan(sqltext.DuckDB, d, statement)
	if err != nil {
		return nil, err
	}
	if scanned.Depth() > maxNesting {
		return nil, engine.Errorf(engine.Exhausted, "The statement's brackets are nested more than %d deep", maxNesting)
	}
	return scanned, s.checkTokenCount(scanned)
}

func (s *Session) checkTokenCount(scanned *sqltext.Scanned) error {
	maxTokens := int64(s.frontend.db.Memory()) / bytesPerToken
	if int64(scanned.Count()) > maxTokens {
		return engine.Errorf(engine.Exhausted, "The statement has %d tokens, and the engine's memory is enough "+
			"to plan %d. Split it, or load the rows from a file", scanned.Count(), maxTokens)
	}
	return nil
}

// substitute replaces each ${name}, and scans the text again if that has changed it.
func (s *Session) substitute(
	ctx context.Context, scanned *sqltext.Scanned, d engine.Dialect,
) (*sqltext.Scanned, error) {
	if err := s.checkPlanningMemory(ctx, scanned, hivesql.Growth(scanned.Text(), s.variable)); err != nil {
		return nil, err
	}
	rules := sqltext.Hive
	if d == engine.NativeDialect {
		rules = sqltext.DuckDB
	}
	text, err := hivesql.Substitute(rules, scanned, s.variable)
	if err != nil {
		return nil, err
	}
	if text == scanned.Text() {
		return scanned, nil
	}
	return s.scan(parsed.New(text), d)
}

// withHiveQuotes gives strings and quoted names the text that Hive's rules would read them from.
// A stream's definition is stored as the text of its tokens, and is read again by those rules.
func withHiveQuotes(native sqltext.Tokens) sqltext.Tokens {
	tokens := make(sqltext.Tokens, 0, len(native))
	for i, token := range native {
		switch token.Kind {
		case sqltext.String:
			token.Text = sqltext.Hive.QuoteString(token.Value)
		case sqltext.QuotedName:
			token.Text = sqltext.Hive.QuoteName(token.Value)
			// Two names that touch would become one, once they have the same quotes.
			if i > 0 && native[i-1].Kind == sqltext.QuotedName {
				tokens = append(tokens, sqltext.Token{Kind: sqltext.Space, Text: " ", Value: " "})
			}
		}
		tokens = append(tokens, token)
	}
	return tokens
}

// quoteDefault quotes `default` where it names the database, because DuckDB reserves the word.
func quoteDefault(statement sqltext.Tokens) sqltext.Tokens {
	namesOnlyDatabases := statement[0].IsAny("USE", "SHOW")
	return statement.Replace(func(previous, token sqltext.Token, after sqltext.Reader) sqltext.Token {
		if !token.Is(runtime.DefaultSchema) {
			return token
		}
		isQualifier := after.Accept(".") && after.Peek().IsName()
		if namesOnlyDatabases || isQualifier || previous.IsAny(".", "DATABASE", "SCHEMA", "EXISTS") {
			token.Kind = sqltext.QuotedName
		}
		return token
	})
}

// protectUserVariable refuses a statement that could change whom current_user() names.
// It looks everywhere, since EXPLAIN ANALYZE runs the statement after it.
func protectUserVariable(statement sqltext.Tokens) error {
	for r := statement.Reader(); !r.Done(); {
		token := r.Next()
		if token.Is("VARIABLE") && strings.EqualFold(r.Peek().Value, hivesql.UserVariable) {
			return engine.Errorf(engine.Denied,
				"The variable %s holds the user's name, and cannot be changed", hivesql.UserVariable)
		}
	}
	return nil
}

// kindOf goes by the final tokens, since a variable may have supplied the first word.
// SET VARIABLE is no setting, but SQL that DuckDB runs.
func kindOf(statement sqltext.Tokens) parsed.Kind {
	r := statement.Reader()
	kind := parsed.KindOf(r.Next())
	if kind == parsed.Set && r.Peek().Is("VARIABLE") {
		return parsed.Other
	}
	return kind
}
