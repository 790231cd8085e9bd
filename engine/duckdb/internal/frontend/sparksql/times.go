package sparksql

import (
	"regexp"
	"strings"
)

// time casts from or to a date, a timestamp or an interval. The types differ, and neither is Void.
func (c conversion) time(e expr, to Type) expr {
	from := e.typ
	switch {
	case from.isInterval() || to.isInterval():
		return c.interval(e, to)
	case from.isDatetime() && to.is(Timestamp):
		return instantIn(sessionZone, wallTime(e))
	case from.isDatetime() && to.isDatetime():
		return sql(to, "$1", wallTime(e))
	case from.is(Date) && to.is(String):
		return datetimeAsString(e)
	case from.isDatetime() && to.is(String):
		return datetimeAsString(wallTime(e))
	case from.is(String):
		return c.readDatetime(e, to)
	case from.isNumeric() && to.is(Timestamp):
		return c.secondsAsTimestamp(e)
	case from.is(Timestamp) && to.isIntegral():
		return c.apply(sinceEpoch(e, microsPerSecond), to)
	case from.is(Timestamp) && to.isNumeric():
		return c.apply(sql(Double, "epoch_us($1) / 1e6", e), to)
	}
	return cannotCast(from, to)
}

// datetimeAsString writes a date or a wall time. DuckDB has no sign for a year, and writes (BC).
func datetimeAsString(e expr) expr {
	return sql(String, "CASE WHEN year($1) NOT BETWEEN 1 AND 9999 THEN "+yearTemplate(4)+
		` || regexp_replace(CAST($1 AS VARCHAR), '^\d+| \(BC\)', '', 'g') ELSE CAST($1 AS VARCHAR) END`, e)
}

func (c conversion) secondsAsTimestamp(seconds expr) expr {
	micros := sql(hugeInt, "CAST($1 AS HUGEINT) * 1000000", seconds)
	switch {
	case seconds.typ.isFloating():
		micros = plain(Double, "trunc(CAST($1 AS DOUBLE) * 1e6)", seconds)
	case seconds.typ.isDecimal():
		micros = plain(seconds.typ, "trunc($1 * 1000000)", cast(seconds, decimalOf(maxDigits, seconds.typ.scale)))
	}
	if seconds.typ.isFloating() && c.isTry {
		micros = plain(Double, "CASE WHEN isfinite($1) THEN $1 END", micros)
	}
	return plain(Timestamp, "make_timestamptz(CAST($1 AS BIGINT))", micros)
}

// The dates and timestamps that Spark reads. A date ignores what follows it.
const (
	timeBlanks    = `[\x00-\x20\x7f]*`
	dateText      = timeBlanks + `[+-]?\d{4,7}(?:-\d\d?(?:-\d\d?(?:[ T](?s:.*))?)?)?` + timeBlanks
	timestampText = `^` + timeBlanks + `([+-]?\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d?)(?::(\d\d?)(?::(\d\d?)` +
		`(?:\.(\d*))?` + timeBlanks + `(` + zoneText + `)?)?)?)?)?)?` + timeBlanks + `$`
)

// plainDatetime matches the usual literals, which DuckDB reads as Spark does.
var plainDatetime = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?)?$`)

// namedTimes has the wall times that a constant can name, as templates on the current one.
var namedTimes = map[string]string{
	"today": "CAST($1 AS DATE)", "yesterday": "CAST($1 AS DATE) - 1", "tomorrow": "CAST($1 AS DATE) + 1", "now": "$1",
}

// readDatetime casts a string to a date or a timestamp.
func (c conversion) readDatetime(e expr, to Type) expr {
	text, _ := e.text()
	switch name := strings.ToLower(strings.TrimSpace(text)); {
	case plainDatetime.MatchString(text) && to.is(Timestamp):
		return cast(c.finish(TimestampNTZ, "$1", e), to)
	case plainDatetime.MatchString(text):
		return c.finish(to, "$1", e)
	case name == "epoch" && to.is(Timestamp):
		return plain(to, "make_timestamptz(0)")
	case name == "epoch":
		return sql(to, "'1970-01-01'")
	case name == "now" && to.is(Timestamp):
		return currentInstant
	case namedTimes[name] != "":
		return cast(sql(TimestampNTZ, namedTimes[name], wallTime(currentInstant)), to)
	case to.is(Date):
		const completed = `regexp_extract(regexp_extract($1, '-?\d+(?:-\d+)*') || '-1-1', '^-?\d+-\d+-\d+')`
		return c.finish(to, "CASE WHEN regexp_full_match($1, '"+dateText+"') THEN "+completed+" ELSE "+malformed+" END", e)
	}
	return share(func(v ...expr) expr {
		groups := []string{"year", "month", "day", "hour", "minute", "second", "fraction", "zone"}
		found := timeLayout{pattern: timestampText, groups: groups}.read(v[0], to)
		// Spark puts a time without a date on the current day.
		refusal := failure(to, e, "'tailgate.dialect=spark does not support a time without a date: ' || $1")
		found = sql(to, `CASE WHEN regexp_matches($1, '^`+timeBlanks+`(?:T\d|\d\d?:)') THEN `+refusal+` ELSE $2 END`,
			v[0], found)
		return c.orFail(found, failure(to, e, unreadable), v[0], stringLiteral("a "+to.String()))
	}, e)
}

// unreadable is the message for the text $1, in which $2 was wanted.
const unreadable = `'Cannot read "' || $1 || '" as ' || $2`

// failure returns a template that fails with a message about a text. DuckDB computes nothing with error() in advance,
// and a condition on such a time would become no seek. So for a constant, a cast fails in its place.
func failure(t Type, text expr, message string) string {
	if text.has(inherited) {
		return "error(" + message + ")"
	}
	return withCast(t, "make_timestamp(CAST("+message+" AS BIGINT))")
}

// orFail applies a failure if nothing was found in a text, unless the conversion is a TRY_CAST.
func (c conversion) orFail(found expr, failure string, text, wanted expr) expr {
	if c.isTry {
		return found
	}
	return sql(found.typ, "coalesce($3, CASE WHEN $1 IS NOT NULL THEN "+failure+" END)", text, wanted, found)
}
