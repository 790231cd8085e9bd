package sandbox

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// scanned ends, or stands before a ? in, any name that DuckDB would read as a file when no table has it.
var scanned = regexp.MustCompile(`(?i)\.(?:[ct]sv|json|ndjson|jsonl|parquet|duckdb|ddb|db)(?:\.gz|\.zst)?$`)

// isScanned spares a long string the regular expression.
func isScanned(name string) bool {
	const longestEnd = len(".parquet.zst")
	for piece := range strings.SplitSeq(name, "?") {
		if scanned.MatchString(piece[max(0, len(piece)-longestEnd):]) {
			return true
		}
	}
	return false
}

// checkFiles covers the paths outside calls. A table's name may stand in many places, so every name and string is taken for one.
func (r Rules) checkFiles(statement sqltext.Tokens) error {
	for rest := statement.Reader(); !rest.Done(); {
		var err error
		switch at := len(statement) - len(rest.Rest()); {
		case rest.Peek().Is("COPY") && (at == 0 || at > 1 && statement[at-1].Is("(") && statement[at-2:at-1].Contains("AS", "MATERIALIZED")):
			rest.Next()
			err = r.checkCopy(rest)
		case at == 0 && rest.Accept("EXPORT"):
			err = r.checkExport(rest)
		case rest.Peek().Kind == sqltext.String:
			// DuckDB joins strings that follow each other in some places, and in others takes the second for an alias.
			pieces := []string{rest.Next().Value}
			for rest.Peek().Kind == sqltext.String {
				pieces = append(pieces, rest.Next().Value)
			}
			if err = r.checkTableName(pieces[0]); err == nil && len(pieces) > 1 {
				err = r.checkTableName(strings.Join(pieces, ""))
			}
		case rest.Peek().IsName():
			err = r.checkTableName(strings.Join(dotted(&rest), "."))
		default:
			rest.Next()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkTableName also tries the name without quotes, since DuckDB reads those in some strings.
func (r Rules) checkTableName(name string) error {
	unquoted := strings.ReplaceAll(name, `"`, "")
	if !strings.Contains(name, ".") || !isScanned(unquoted) {
		return nil
	} else if unquoted == name {
		return r.refusePath(name)
	}
	return cmp.Or(r.refusePath(name), r.refusePath(unquoted))
}

func (r Rules) checkCopy(rest sqltext.Reader) error {
	for !rest.Done() && !rest.Peek().Is(")") {
		// A part of a name may be any keyword.
		if rest.Accept(".") {
			rest.Next()
		} else if rest.AcceptAny("TO", "FROM") {
			return r.checkTarget("COPY", rest)
		} else if _, isGroup := rest.Group(); !isGroup {
			rest.Next()
		}
	}
	return nil
}

func (r Rules) checkExport(rest sqltext.Reader) error {
	rest.Accept("DATABASE")
	if ahead := rest; isNameLike(ahead.Next()) && ahead.Accept("TO") {
		rest = ahead
	}
	return r.checkTarget("EXPORT DATABASE", rest)
}

// namingOptions are parts of the names of those that add to the target's path.
var namingOptions = []string{"path", "pattern", "extension", "dir"}

func (r Rules) checkTarget(place string, rest sqltext.Reader) error {
	target := rest.Next()
	// DuckDB joins strings that follow each other.
	if target.Kind != sqltext.String && target.Kind != sqltext.QuotedName || rest.Peek().Is(".") || rest.Peek().Kind == sqltext.String {
		return computedPath(place)
	}
	for !rest.Done() && !rest.Peek().Is(")") {
		options, isGroup := rest.Group()
		if !isGroup {
			rest.Next()
		}
		for _, option := range options.Elements() {
			if len(option) < 2 || len(option) == 2 && option[1:].Contains("TRUE", "FALSE") || !slices.ContainsFunc(namingOptions, func(part string) bool { return strings.Contains(strings.ToLower(option[0].Value), part) }) {
				continue
			}
			if len(option) > 2 || option[1].Kind != sqltext.String || strings.ContainsAny(option[1].Value, `/\`) || strings.Contains(option[1].Value, "..") {
				return forAdmins("Anything but a plain string for "+strings.ToUpper(option[0].Value), "it could lead to another directory")
			}
		}
	}
	return r.refusePath(target.Value)
}
