package sparksql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Differences names what a statement uses that runs without the dialect, and can mean something else to Spark.
// It reads only the tokens, in one pass. So it knows no types, and passes over only what its literals show to be safe.
func Differences(statement sqltext.Tokens) (found []string) {
	if statement[0].IsAny(withoutExpressions...) {
		return nil
	}
	var previous sqltext.Token
	var hasStar, hasJoinByName bool
	for r := statement.Reader(); !r.Done(); {
		token := nextToken(&r)
		if what := difference(previous, token, r); what != "" && !slices.Contains(found, what) {
			found = append(found, what)
		}
		hasStar = hasStar || token.Is("*") && previous.IsAny("SELECT", "DISTINCT", ",", ".")
		hasJoinByName = hasJoinByName || token.Is("NATURAL") || token.Is("USING") && new(r).Names() != nil
		previous = token
	}
	if hasStar && hasJoinByName {
		found = append(found, "the order of the columns after USING")
	}
	return found
}

// difference names what differs about one token, or is empty.
func difference(previous, token sqltext.Token, after sqltext.Reader) string {
	ahead := after
	next := nextToken(&ahead)
	switch {
	case token.Kind == sqltext.String, previous.Is(".") && !next.Is("("):
	case token.Is("[") && previous.IsAny("FLOAT", "DOUBLE", "INT", "INTEGER", "BIGINT"): // A type such as FLOAT[3].
	case token.Is("[") && endsOperand(previous) && next.Kind != sqltext.String && !next.Is("]"):
		return "an index in [ ]"
	case token.Is("^"), token.Is("~") && !endsOperand(previous) && !previous.Is("!"), token.Is("PIVOT"):
		return strings.ToUpper(token.Text)
	case token.Is("/") && !previous.Is("/") && !next.Is("/") && !dividesWholeNumbers(previous, next):
		return "/ by zero or of decimals"
	case token.Kind == sqltext.Number && hasSuffix.MatchString(token.Text):
		return "a number's suffix"
	case token.Is(":") && previous.Is(":"):
		return castDifference(nil, after)
	case token.Kind != sqltext.Word:
	case token.IsAny("ORDER", "SORT", "CLUSTER") && after.Accept("BY") && sortsNullsLast(after):
		return "the place of NULL in an ascending order"
	case token.IsAny("DECIMAL", "NUMERIC") && previous.IsName() && !next.Is("("):
		return "DECIMAL without a precision"
	case token.IsAny("CHAR", "VARCHAR") && previous.IsName() && !previous.Is("AS") && next.Is("("):
		return "the length of CHAR and VARCHAR"
	case token.Is("TIMESTAMP") && hasOffset.MatchString(next.Value):
		return offsetInTimestamp
	case startsDateArithmetic(token, after):
		return "arithmetic on dates"
	case next.Is("("):
		return callDifference(strings.ToLower(token.Text), after)
	}
	return ""
}

// startsDateArithmetic reports whether a token starts what is surely a date, with an interval or a date after + or -.
func startsDateArithmetic(token sqltext.Token, after sqltext.Reader) bool {
	switch {
	case token.Is("DATE") && after.Peek().Kind == sqltext.String:
		after.Next()
	case token.IsAny("current_date", "to_date"):
		after.Group()
	default:
		return false
	}
	return after.AcceptAny("+", "-") && after.Peek().IsAny("INTERVAL", "DATE", "current_date", "to_date")
}

const offsetInTimestamp = "a zone in a TIMESTAMP"

var (
	hasSuffix = regexp.MustCompile(`[\d.](?i:[LYSDF]|BD)$`)
	exponent  = regexp.MustCompile(`^\d+[eE]\d*$`)
	hasOffset = regexp.MustCompile(`:\d\d(\.\d+)? ?[-+A-Z]`)
)

func isWhole(token sqltext.Token) bool {
	return token.Kind == sqltext.Number && isDigits(token.Text) && len(token.Text) <= exactDigits
}

func dividesWholeNumbers(dividend, divisor sqltext.Token) bool {
	return isWhole(dividend) && isWhole(divisor) && divisor.Text != "0"
}

func endsOperand(token sqltext.Token) bool {
	return token.IsAny(")", "]") || token.IsName() && !token.IsAny(beforeOperands...) && !token.IsAny("ARRAY", "IN")
}

// neverNull are the columns of topics and windows that people sort by.
var neverNull = []string{"offset", "partition", "timestamp", "window_start", "window_end", "count"}

// sortsNullsLast reports whether an ORDER BY has an ascending item that does not say where NULL goes.
func sortsNullsLast(r sqltext.Reader) bool {
	for more := true; more; more = r.Accept(",") {
		item := readUntil(&r, append([]string{",", ")", "ROWS", "RANGE"}, clauseWords...)...)
		if len(item) > 0 && !item.Contains("DESC", "NULLS") && !slices.Contains(neverNull, strings.ToLower(item[0].Value)) {
			return true
		}
	}
	return false
}

// differentCalls has the functions that both have, each with a test for the arguments on which they can differ.
var differentCalls = map[string]func(args []sqltext.Tokens) bool{
	"concat":         func(args []sqltext.Tokens) bool { return slices.ContainsFunc(args, mayBeNull) },
	"split":          func(args []sqltext.Tokens) bool { return len(args) > 1 && mayBePattern(args[1]) },
	"regexp_extract": takesCount(2), "regexp_extract_all": takesCount(2), "log": takesCount(1),
	"trim": takesCount(2), "ltrim": takesCount(2), "rtrim": takesCount(2),
	"datediff": takesCount(3), "date_diff": takesCount(3),
	"substr": mayStartBeforeText, "substring": mayStartBeforeText,
	"left": mayCountBack, "right": mayCountBack,
	"upper": hasSpecialLetters, "ucase": hasSpecialLetters, "lower": hasSpecialLetters, "lcase": hasSpecialLetters,
	"extract": isOfOtherPart, "date_part": isOfOtherPart, "datepart": isOfOtherPart,
}

// alwaysDifferent are the functions that can differ whatever their arguments look like.
var alwaysDifferent = strings.Fields(`regexp_replace dayofweek weekday hash element_at array_distinct array_contains
	array_sort array_agg array_position array_intersect array_prepend array_append flatten min_by max_by kurtosis skewness
	to_json isnan typeof map_concat levenshtein url_encode url_decode to_binary bit_count`)

func callDifference(name string, r sqltext.Reader) string {
	if slices.Contains(alwaysDifferent, name) {
		return name
	}
	if sparkTypes[name].isIntegral() {
		value, _ := r.Group()
		return castDifference(value, sqltext.Tokens{sqltext.Verbatim(name)}.Reader())
	}
	differs := differentCalls[name]
	if differs == nil && name != "cast" && name != "try_cast" {
		return ""
	}
	inside, _ := r.Group()
	if differs == nil {
		r = inside.Reader()
		value := readUntil(&r, "AS")
		r.Accept("AS")
		return castDifference(value, r)
	}
	if args := inside.Elements(); len(args) > 0 && differs(args) {
		return name
	}
	return ""
}

// castDifference is for a cast of a value, which may be unknown, to the type that comes next in r.
func castDifference(value sqltext.Tokens, r sqltext.Reader) string {
	isExact := len(value) == 1 && (isDigits(value[0].Value) || value[0].Is("NULL"))
	hasExponent := func(token sqltext.Token) bool {
		return token.Kind != sqltext.String && exponent.MatchString(token.Text)
	}
	switch to := sparkTypes[strings.ToLower(r.Peek().Text)]; {
	case to.isIntegral() && !isExact:
		return "a cast of a fraction to a whole number"
	case r.Peek().IsAny("ARRAY", "MAP", "STRUCT") && !isExact:
		return "a cast of a nested value"
	case to.is(Timestamp) && len(value) == 1 && hasOffset.MatchString(value[0].Value):
		return offsetInTimestamp
	case to.is(String) && (value.Contains("DOUBLE", "FLOAT", "ARRAY", "MAP", "named_struct") ||
		slices.ContainsFunc(value, hasExponent)):
		return "a cast of a double or a nested value to a string"
	}
	return ""
}

func takesCount(count int) func(args []sqltext.Tokens) bool {
	return func(args []sqltext.Tokens) bool { return len(args) == count }
}

func mayBeNull(argument sqltext.Tokens) bool {
	return len(argument) != 1 || argument[0].Kind != sqltext.String && argument[0].Kind != sqltext.Number
}

func mayBePattern(argument sqltext.Tokens) bool {
	return mayBeNull(argument) || regexp.QuoteMeta(argument[0].Value) != argument[0].Value
}

// mayStartBeforeText reports whether the position or the length of a substring may be less than one.
func mayStartBeforeText(args []sqltext.Tokens) bool {
	return len(args) > 2 && slices.ContainsFunc(args[1:], func(argument sqltext.Tokens) bool {
		return len(argument) != 1 || !isWhole(argument[0]) || argument[0].Text == "0"
	})
}

func mayCountBack(args []sqltext.Tokens) bool { return len(args) == 2 && args[1].Contains("-") }

// hasSpecialLetters reports whether a literal has a letter whose other case Java spells in its own way.
func hasSpecialLetters(args []sqltext.Tokens) bool {
	return strings.ContainsAny(args[0].Text(), "ßİΣ")
}

func isOfOtherPart(args []sqltext.Tokens) bool {
	parts := []string{"dow", "dayofweek", "second", "seconds", "sec", "secs", "s"}
	return len(args[0]) > 0 && slices.Contains(parts, strings.ToLower(args[0][0].Value))
}
