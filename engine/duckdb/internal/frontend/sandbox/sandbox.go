// Package sandbox refuses the SQL that DuckDB's own sandbox lets through. That one guards the machine from an instance,
// but leaves the instance's files, settings and functions open to every connection.
//
// It reads the text that DuckDB is about to get, after every rewrite. What it does not know, it refuses.
package sandbox

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Rules are those of one user at one moment.
type Rules struct {
	// Admin may reach the private files and change what others see. Some statements are refused all the same.
	Admin bool
	Paths Paths
	// IsBuiltIn is given a name in lower case.
	IsBuiltIn func(kind Kind, name string) (bool, error)
	// TopicSchemas are the Kafka clusters', in lower case. Searches reports whether a schema is on the session's search path.
	TopicSchemas []string
	Searches     func(schema string) bool

	links links
}

// Check takes one statement.
func (r Rules) Check(sql string) error {
	tokens, err := read(sql)
	if err != nil || len(tokens) == 0 {
		return err
	}
	statement := unwrap(tokens)
	if err := r.checkKind(statement); err != nil {
		return err
	}
	r.links = links{}
	if err := r.checkCalls(statement); err != nil || r.Admin {
		return err
	}
	if err := r.checkFiles(statement); err != nil {
		return err
	}
	return r.checkNames(statement)
}

// read drops the blanks, and refuses what DuckDB would split in another way.
func read(sql string) (tokens sqltext.Tokens, _ error) {
	all, err := sqltext.DuckDB.Lex(sql)
	if err != nil {
		return nil, syntaxError(err.Error())
	}
	for i, token := range all {
		isBare := token.Kind == sqltext.Word || token.Kind == sqltext.Number
		switch {
		case token.Kind == sqltext.Comment || token.Is(";"):
			return nil, syntaxError("unexpected " + token.Text[:1])
		case isBare && strings.ContainsFunc(token.Text, isTakenForSpace):
			return nil, syntaxError("an invisible character in " + strconv.QuoteToASCII(token.Text) + "; put the name in back-quotes")
		case isBare && i+1 < len(all) && all[i+1].Kind == sqltext.String && !token.Is("x"):
			return nil, syntaxError("a string touches " + token.Text)
		case token.Kind != sqltext.Space:
			tokens = append(tokens, token)
		}
	}
	return tokens, nil
}

func isTakenForSpace(r rune) bool { return unicode.Is(unicode.Cf, r) }

func syntaxError(problem string) error {
	return &engine.Error{Class: engine.Invalid, SQLState: "42601", Message: "Parser Error: " + problem}
}

func forNobody(what string) error {
	return engine.Errorf(engine.Denied, "%s is not allowed in the embedded engine", what)
}

func forAdmins(what, why string) error {
	return engine.Errorf(engine.Denied, "%s is only for admins (admin.users) in the embedded engine, since %s", what, why)
}

// isNameLike holds for a string too, which DuckDB takes for a name in many places.
func isNameLike(token sqltext.Token) bool { return token.IsName() || token.Kind == sqltext.String }

// dotted reads a name in its parts.
func dotted(r *sqltext.Reader) (path []string) {
	for isNameLike(r.Peek()) {
		if path = append(path, r.Next().Value); !r.Accept(".") {
			break
		}
	}
	return path
}
