package sandbox

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// checkFiles checks the paths outside calls: those of COPY and EXPORT, and names that DuckDB would read as files.
// A table's name may stand in many places, so every name and string is taken for one.
func (r Rules) checkFiles(statement sqltext.Tokens) error {
	for rest := statement.Reader(); !rest.Done(); {
		before := statement[:len(statement)-len(rest.Rest())]
		var err error
		switch next := rest.Peek(); {
		case next.Is("COPY") && mayPrecedeStatement(before):
			rest.Next()
			err = r.checkCopy(rest)
		case next.Is("EXPORT") && len(before) == 0:
			rest.Next()
			err = r.checkExport(rest)
		case next.Kind == sqltext.String:
			err = r.checkStrings(&rest)
		case next.IsName():
			err = r.checkTableName(strings.Join(readDottedName(&rest), "."))
		default:
			rest.Next()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mayPrecedeStatement reports whether a statement can start after the tokens: at the very start, or as a CTE's body.
func mayPrecedeStatement(tokens sqltext.Tokens) bool {
	count := len(tokens)
	if count < 2 {
		return count == 0
	}
	return tokens[count-2].IsAny("AS", "MATERIALIZED") && tokens[count-1].Is("(")
}

// checkStrings reads a run of strings, and checks the first one and all of them joined as tables' names.
// DuckDB joins strings that follow each other in some places, and in others takes the second for an alias.
func (r Rules) checkStrings(rest *sqltext.Reader) error {
	pieces := []string{rest.Next().Value}
	for rest.Peek().Kind == sqltext.String {
		pieces = append(pieces, rest.Next().Value)
	}
	if err := r.checkTableName(pieces[0]); err != nil || len(pieces) == 1 {
		return err
	}
	return r.checkTableName(strings.Join(pieces, ""))
}

// checkTableName checks a name as a path, if DuckDB would read it as a file when no table has it.
// It also tries the name without its double quotes, since DuckDB reads those as quotes in some strings.
func (r Rules) checkTableName(name string) error {
	unquoted := strings.ReplaceAll(name, `"`, "")
	if !strings.Contains(name, ".") || !hasFileExtension(unquoted) {
		return nil
	}
	if err := r.checkPath(name); err != nil || unquoted == name {
		return err
	}
	return r.checkPath(unquoted)
}

var fileExtension = regexp.MustCompile(`(?i)\.(?:[ct]sv|json|ndjson|jsonl|parquet|duckdb|ddb|db)(?:\.gz|\.zst)?$`)

// hasFileExtension reports whether a name has an extension by which DuckDB knows a file, at its end or before a ?.
func hasFileExtension(name string) bool {
	const longestExtension = len(".parquet.zst")
	for piece := range strings.SplitSeq(name, "?") {
		// Only the end is matched, since the string may be long.
		end := piece[max(0, len(piece)-longestExtension):]
		if fileExtension.MatchString(end) {
			return true
		}
	}
	return false
}

// checkCopy finds the TO or FROM of a COPY, and checks the file after it. rest follows the word COPY.
func (r Rules) checkCopy(rest sqltext.Reader) error {
	for !atEndOfStatement(rest) {
		if rest.AcceptAny("TO", "FROM") {
			return r.checkTarget("COPY", rest)
		}
		if rest.Accept(".") {
			rest.Next() // A part of a name may be any keyword.
			continue
		}
		readGroupOrToken(&rest)
	}
	return nil
}

// checkExport checks the directory of EXPORT DATABASE [name TO] 'directory'. rest follows the word EXPORT.
func (r Rules) checkExport(rest sqltext.Reader) error {
	rest.Accept("DATABASE")
	afterName := rest
	name := afterName.Next()
	if isNameLike(name) && afterName.Accept("TO") {
		rest = afterName
	}
	return r.checkTarget("EXPORT DATABASE", rest)
}

// checkTarget checks the path that comes next, and the options after it. verb names the statement in a refusal.
func (r Rules) checkTarget(verb string, rest sqltext.Reader) error {
	target := rest.Next()
	isQuoted := target.Kind == sqltext.String || target.Kind == sqltext.QuotedName
	// DuckDB joins the parts of a dotted name, and strings that follow each other.
	goesOn := rest.Peek().Is(".") || rest.Peek().Kind == sqltext.String
	if !isQuoted || goesOn {
		return computedPath(verb)
	}
	for !atEndOfStatement(rest) {
		options := readGroupOrToken(&rest)
		for _, option := range options.Elements() {
			if err := checkOption(option); err != nil {
				return err
			}
		}
	}
	return r.checkPath(target.Value)
}

// pathOptionWords are parts of the names of the options that add to the target's path.
var pathOptionWords = []string{"path", "pattern", "extension", "dir"}

// checkOption wants an option that adds to the target's path to be one string, which stays in that directory.
func checkOption(option sqltext.Tokens) error {
	isSwitch := len(option) < 2 || len(option) == 2 && option[1].IsAny("TRUE", "FALSE")
	if isSwitch {
		return nil
	}
	name := option[0].Value
	isInName := func(word string) bool { return strings.Contains(strings.ToLower(name), word) }
	if !slices.ContainsFunc(pathOptionWords, isInName) {
		return nil
	}
	value := option[1]
	isOneString := len(option) == 2 && value.Kind == sqltext.String
	leavesDirectory := strings.ContainsAny(value.Value, `/\`) || strings.Contains(value.Value, "..")
	if !isOneString || leavesDirectory {
		return onlyForAdmins("Anything but a plain string for "+strings.ToUpper(name),
			"it could lead to another directory")
	}
	return nil
}

// atEndOfStatement reports whether nothing is left, or the bracket that closes a CTE comes next.
func atEndOfStatement(rest sqltext.Reader) bool { return rest.Done() || rest.Peek().Is(")") }

// readGroupOrToken reads a pair of brackets and returns what is inside, or else reads one token and returns nil.
func readGroupOrToken(rest *sqltext.Reader) sqltext.Tokens {
	inside, isGroup := rest.Group()
	if !isGroup {
		rest.Next()
	}
	return inside
}
