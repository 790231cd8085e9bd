package runtime

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// This file finds the writes in a statement's tokens. Its errors are clauses, such as "it calls nextval".

var (
	// readingVerbs start the statements besides queries that a read-only user may run.
	// The guard allows only the PRAGMAs that show something.
	readingVerbs = strings.Fields(`EXPLAIN DESCRIBE DESC SHOW PRAGMA USE SET RESET
		BEGIN START COMMIT END ROLLBACK ABORT`)
	// afterQuery are the words that can follow a query in brackets.
	afterQuery = strings.Fields("UNION INTERSECT EXCEPT ORDER LIMIT OFFSET FETCH")

	writingFunctions = strings.Fields("nextval setval dbgen dsdgen checkpoint force_checkpoint")
	csvReaders       = strings.Fields("read_csv read_csv_auto read_single_csv_file")
	// rejectOptions make one of csvReaders create tables for the lines that it cannot read.
	rejectOptions = strings.Fields("store_rejects rejects_table rejects_scan")
)

// checkOnlyReads returns why a statement may write, leaving aside its views and macros, or nil.
func checkOnlyReads(statement sqltext.Tokens) error {
	if err := checkVerb(statement); err != nil {
		return err
	}
	switch {
	case statement[0].IsAny("BEGIN", "START") && statement.Contains("WRITE"):
		return errors.New("it begins a transaction that may write")
	case statement[0].Is("EXPLAIN") && !explainsQuery(statement):
		return errors.New("it explains something other than a query")
	case hasWritingCTE(statement):
		return errors.New("it has a write in or after a WITH clause")
	}
	return checkCalls(statement)
}

func checkVerb(statement sqltext.Tokens) error {
	if verb := statement[0]; !startsQuery(verb) && !verb.IsAny(readingVerbs...) {
		return fmt.Errorf("it starts with %.40s", verb.Text)
	}
	return nil
}

func startsQuery(token sqltext.Token) bool {
	return token.StartsQuery() || token.IsAny("PIVOT_WIDER", "PIVOT_LONGER")
}

// explainsQuery reports whether a query follows an EXPLAIN's options. With ANALYZE, whatever follows is run.
func explainsQuery(statement sqltext.Tokens) bool {
	r := statement.Reader()
	r.Accept("EXPLAIN")
	r.AcceptAny("ANALYZE", "ANALYSE")
	after := r
	if _, isGroup := after.Group(); isGroup && !after.Done() && !after.Peek().IsAny(afterQuery...) {
		r = after
	}
	return startsQuery(r.Peek())
}

// onlyPlans reports whether a statement is a DESCRIBE or an EXPLAIN without options, neither of which runs its query.
func onlyPlans(statement sqltext.Tokens) bool {
	r := statement.Reader()
	if r.Accept("EXPLAIN") {
		return startsQuery(r.Peek()) && !r.Peek().Is("(")
	}
	return r.AcceptAny("DESCRIBE", "DESC")
}

// isReadOnlyBegin reports whether a statement that begins a transaction says READ ONLY.
func isReadOnlyBegin(statement sqltext.Tokens) bool { return statement.Contains("ONLY") }

// checkCalls refuses the calls that write, however their names are quoted or qualified.
func checkCalls(statement sqltext.Tokens) error {
	for name, after := range calls(statement) {
		if slices.Contains(writingFunctions, name) {
			return fmt.Errorf("it calls %s", name)
		}
		if !slices.Contains(csvReaders, name) {
			continue
		}
		arguments, _ := after.Group()
		if option, ok := findRejectOption(arguments); ok {
			return fmt.Errorf("it calls %s with %s, which makes tables", name, option)
		}
	}
	return nil
}

// findRejectOption returns the first of rejectOptions among a call's arguments that is not plainly turned off.
func findRejectOption(arguments sqltext.Tokens) (option string, ok bool) {
	for r := arguments.Reader(); !r.Done(); {
		token := r.Next()
		option = strings.ToLower(token.Value)
		if !token.IsName() || !slices.Contains(rejectOptions, option) {
			continue
		}
		isAssigned := r.Accept(":", "=") || r.Accept("=", ">") || r.Accept("=")
		isOff := isAssigned && r.AcceptAny("false", "0") && (r.Done() || r.Peek().IsAny(",", ")"))
		if !isOff {
			return option, true
		}
	}
	return "", false
}

// calls yields, in lower case, each name that a bracket follows, with a reader that starts at that bracket.
func calls(statement sqltext.Tokens) iter.Seq2[string, sqltext.Reader] {
	return func(yield func(string, sqltext.Reader) bool) {
		for r := statement.Reader(); !r.Done(); {
			token := r.Next()
			// DuckDB takes a string for a name in many places.
			isCall := (token.IsName() || token.Kind == sqltext.String) && r.Peek().Is("(")
			if isCall && !yield(strings.ToLower(token.Value), r) {
				return
			}
		}
	}
}
