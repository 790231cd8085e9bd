package sparksql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// timeLayout says how a timestamp is written. DuckDB's strptime will not do: it takes much that Java refuses.
type timeLayout struct {
	// pattern is a regular expression, and groups has the field that each of its groups holds.
	pattern string
	groups  []string
}

// layoutField is how a run of letters is read.
type layoutField struct {
	group, pattern string
	width          fieldWidth
}

type fieldWidth uint8

const (
	notNumber fieldWidth = iota
	fixedWidth
	variableWidth
)

const (
	monthNames = "January|February|March|April|May|June|July|August|September|October|November|December"
	monthCodes = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
	// The hours of an offset, and those with its minutes.
	offsetHours   = `[+-](?:0\d|1[0-8])`
	compactOffset = `[+-](?:(?:0\d|1[0-7])[0-5]\d|1800)`
	colonOffset   = `[+-](?:(?:0\d|1[0-7]):[0-5]\d|18:00)`
)

// layoutFields has the letters that can be read, except for S.
var layoutFields = map[string]layoutField{
	"yyyy": {"year", `\d{4}|\+\d{5,6}|-\d{4,6}`, variableWidth},
	"y":    {"year", `-?\d{1,9}`, variableWidth},
	"yy":   {"shortyear", `\d\d`, fixedWidth},
	"M":    {"month", `\d{1,9}`, variableWidth}, "MM": {"month", `\d\d`, fixedWidth},
	"MMM": {"monthname", monthCodes, notNumber}, "MMMM": {"monthname", monthNames, notNumber},
	"d": {"day", `\d{1,9}`, variableWidth}, "dd": {"day", `\d\d`, fixedWidth},
	"D": {"dayofyear", `\d{1,6}`, variableWidth}, "DDD": {"dayofyear", `\d{3}`, fixedWidth},
	"H": {"hour", `\d{1,9}`, variableWidth}, "HH": {"hour", `\d\d`, fixedWidth},
	"h": {"clockhour", `0*(?:1[0-2]|[1-9])`, variableWidth}, "hh": {"clockhour", `0[1-9]|1[0-2]`, fixedWidth},
	"m": {"minute", `\d{1,9}`, variableWidth}, "mm": {"minute", `\d\d`, fixedWidth},
	"s": {"second", `\d{1,9}`, variableWidth}, "ss": {"second", `\d\d`, fixedWidth},
	"a":  {"half", `AM|PM`, notNumber},
	"X":  {"zone", `Z|` + compactOffset + `|` + offsetHours, notNumber},
	"XX": {"zone", `Z|` + compactOffset, notNumber}, "XXX": {"zone", `Z|` + colonOffset, notNumber},
	"x":  {"zone", compactOffset + `|` + offsetHours, notNumber},
	"xx": {"zone", compactOffset, notNumber}, "xxx": {"zone", colonOffset, notNumber},
	"Z": {"zone", compactOffset, notNumber}, "ZZ": {"zone", compactOffset, notNumber},
	"ZZZ": {"zone", compactOffset, notNumber},
}

// rivalGroups are fields that say the same. Java checks that they agree.
var rivalGroups = [][]string{
	{"year", "shortyear"}, {"month", "monthname", "dayofyear"}, {"day", "dayofyear"}, {"hour", "clockhour"},
	{"hour", "half"},
}

// parseDatetime reads a string by one of Java's patterns.
func (c conversion) parseDatetime(text expr, pattern string, to Type) expr {
	layout, err := layoutOf(pattern)
	if err != nil {
		return expr{err: err}
	}
	read := Timestamp
	if to.is(TimestampNTZ) || to.is(Date) && !slices.Contains(layout.groups, "zone") {
		read = TimestampNTZ
	}
	return cast(share(func(v ...expr) expr {
		return c.orFail(layout.read(v[0], read), failure(read, text, unreadable), v[0], stringLiteral(pattern))
	}, text), to)
}

func layoutOf(pattern string) (layout timeLayout, _ error) {
	parts, err := splitDatePattern(pattern)
	if err != nil {
		return layout, err
	}
	// Java does not go back to try another width. So only one of the numbers that touch can have several.
	hasVariable, hasFraction, hasClosed := false, false, false
	for _, part := range parts {
		field, isKnown := layoutFields[part.letters]
		if count := len(part.letters); strings.HasPrefix(part.letters, "S") && count <= 9 {
			field, isKnown = layoutField{"fraction", `\d` + strings.Repeat(`\d?`, count-1), variableWidth}, true
		}
		startsWithDigit := part.text != "" && '0' <= part.text[0] && part.text[0] <= '9'
		switch {
		case part.letters == "]":
			layout.pattern += ")?"
			hasClosed = true
			continue
		case hasClosed:
			return layout, unsupported("reading by the date pattern %q, which goes on after an optional part", pattern)
		case part.letters == "[":
			layout.pattern += "(?:"
			hasFraction = hasVariable
			continue
		case hasVariable && (field.width == variableWidth || startsWithDigit), hasFraction && field.width != notNumber:
			return layout, unsupported("reading by the date pattern %q, whose numbers run together", pattern)
		case part.letters == "":
			layout.pattern += regexp.QuoteMeta(part.text)
		case !isKnown || layout.conflictsWith(field.group):
			return layout, unsupported("reading %s in the date pattern %q", part.letters, pattern)
		default:
			layout.pattern += "(" + field.pattern + ")"
			layout.groups = append(layout.groups, field.group)
		}
		hasVariable = field.width == variableWidth || hasVariable && field.width == fixedWidth
		hasFraction = field.group == "fraction"
	}
	if layout.groups == nil {
		return layout, unsupported("reading by the date pattern %q, which has no field", pattern)
	}
	layout.pattern = "(?i)^" + layout.pattern + "$"
	return layout, nil
}

func (l timeLayout) conflictsWith(group string) bool {
	return slices.ContainsFunc(l.groups, func(earlier string) bool {
		return earlier == group || slices.ContainsFunc(rivalGroups, func(rivals []string) bool {
			return slices.Contains(rivals, earlier) && slices.Contains(rivals, group)
		})
	})
}

// read returns the timestamp in a text, or NULL if there is none. A wall time ignores the text's zone.
func (l timeLayout) read(text expr, to Type) expr {
	groups := "[" + joined(l.groups, ", ", sqltext.QuoteString) + "]"
	found := plain(Void, "CASE WHEN regexp_matches($1, $2) THEN regexp_extract($1, $2, "+groups+") END",
		text, stringLiteral(l.pattern))
	convert := lambda(func(v ...expr) expr {
		wall := sql(TimestampNTZ, l.wallTemplate(), v[0])
		if to.is(TimestampNTZ) {
			return wall
		}
		if !slices.Contains(l.groups, "zone") {
			return instantIn(sessionZone, wall)
		}
		named := respelledZone("regexp_replace(nullif(struct_extract($1, 'zone'), ''), '^z$', 'Z')")
		return instantIn(sql(String, "coalesce("+named+", $2)", v[0], sessionZone), wall)
	}, Void)
	return plain(to, "invoke($1, $2)", convert, found)
}

// wallTemplate makes a wall time of $1, a struct of the groups. It gives NULL for a field that is out of range.
func (l timeLayout) wallTemplate() string {
	has := func(group string) bool { return slices.Contains(l.groups, group) }
	text := func(group string) string { return "struct_extract($1, '" + group + "')" }
	number := func(group, absent string) string {
		if !has(group) {
			return absent
		}
		return "coalesce(TRY_CAST(" + text(group) + " AS BIGINT), " + absent + ")"
	}
	year, month := number("year", "1970"), number("month", "1")
	hour, minute, second, micros := number("hour", "0"), number("minute", "0"), number("second", "0"), "0"
	if has("shortyear") {
		year = "2000 + " + number("shortyear", "-30")
	}
	if has("monthname") {
		month = "(strpos('" + monthCodes + "', lower(" + text("monthname") + "[:3])) + 3) // 4"
	}
	if has("clockhour") {
		hour = number("clockhour", "0") + " % 12"
	}
	if has("half") {
		hour = "(" + hour + " + CASE WHEN upper(" + text("half") + ") = 'PM' THEN 12 ELSE 0 END)"
	}
	if has("fraction") {
		micros = "CAST((" + text("fraction") + " || '000000')[:6] AS BIGINT)"
	}
	date := "make_date(" + year + ", " + month + ", " + number("day", "1") + ")"
	isValid := "$1 IS NOT NULL AND " + hour + " < 24 AND " + minute + " < 60 AND " + second + " < 60"
	if has("dayofyear") {
		date = "(" + date + " + CAST(" + number("dayofyear", "1") + " - 1 AS INTEGER))"
		isValid += " AND year(" + date + ") = " + year
	}
	clock := "CAST((" + hour + " * 60 + " + minute + ") * 60 + " + second + " AS BIGINT) * 1000000 + " + micros
	return "try(CASE WHEN " + isValid + " THEN " + date + " + to_microseconds(" + clock + ") END)"
}
