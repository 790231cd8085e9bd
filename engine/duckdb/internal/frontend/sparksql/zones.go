package sparksql

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Dates and times are computed on wall times, which DuckDB handles without a zone. This file converts between those
// and instants as Java does.

// sessionZone is the name of the session's time zone.
var sessionZone = expr{sql: "current_setting('TimeZone')", typ: String}

// inZone writes out the session's zone in a translated statement. As in Spark, a view keeps the one that it was
// created in.
func inZone(statement, zone string) string {
	return strings.ReplaceAll(statement, sessionZone.sql, stringLiteral(zone).sql)
}

// wallTime returns what the session's clock shows at a date or a timestamp.
func wallTime(e expr) expr {
	switch {
	case e.typ.is(Timestamp):
		return wallTimeIn(sessionZone, e)
	case e.typ.is(TimestampNTZ):
		return e
	}
	return sql(TimestampNTZ, "$1", e)
}

func wallTimeIn(zone, instant expr) expr {
	return plain(TimestampNTZ, "timezone($1, $2)", zone, instant)
}

// instantIn returns the instant at which a zone's clock shows a wall time. Of a time that comes twice, DuckDB takes
// the later and Java the earlier. So the offset of the day before is tried first. UTC has a way that is much faster.
func instantIn(zone, wall expr) expr {
	const early = "make_timestamptz(epoch_us(timezone($1, $2 - to_days(1))) + 86400000000)"
	return sql(Timestamp, "CASE WHEN $1 = 'UTC' AND isfinite($2) THEN make_timestamptz(epoch_us($2)) "+
		"WHEN timezone($1, "+early+") = $2 THEN "+early+" ELSE timezone($1, $2) END", zone, wall)
}

// onWallTime changes a timestamp by its wall time. If the outcome comes twice, it keeps the offset that it had.
func onWallTime(timestamp expr, change func(wall expr, args ...expr) expr, args ...expr) expr {
	if timestamp.typ.is(TimestampNTZ) {
		return change(timestamp, args...)
	}
	return share(func(v ...expr) expr {
		before := wallTime(v[0])
		const kept = "make_timestamptz(epoch_us($2) + (epoch_us($4) - epoch_us($3)))"
		return sql(Timestamp, "CASE WHEN timezone($1, "+kept+") = $4 THEN "+kept+" ELSE timezone($1, $4) END",
			sessionZone, v[0], before, change(before, v[1:]...))
	}, append([]expr{timestamp}, args...)...)
}

// isWallTimeAndInstant reports whether a comparison would have to convert a column to meet a constant instant.
func isWallTimeAndInstant(column, instant expr) bool {
	isColumn := column.traits&inherited == hasColumn
	return isColumn && column.typ.is(Date, TimestampNTZ) && instant.typ.is(Timestamp) && !instant.has(inherited)
}

// compareAcrossZone compares a wall time with an instant. In UTC it converts the instant, which gives the same. DuckDB
// then drops the CASE, and the bare column lets it skip blocks and seek in topics.
func compareAcrossZone(left expr, operator string, right expr) expr {
	return fill(Boolean, "(CASE WHEN $1 = 'UTC' THEN $2 ELSE $3 END)", []expr{
		sessionZone, compare(wallTime(left), operator, wallTime(right)),
		compare(cast(left, Timestamp), operator, cast(right, Timestamp)),
	})
}

// The zones that Java reads. DuckDB reads more, and drops the minutes of UTC-05:30.
const (
	offsetText = `(?:UTC|GMT|UT)?[+-](?:(?:0?\d|1[0-7])(?::[0-5]\d)?|(?:0\d|1[0-7])(?:[0-5]\d|:[0-5]\d:[0-5]\d)|` +
		`18(?::?00)?)`
	zoneText = offsetText + `|(?:US|[A-Z][a-z]+)(?:/[A-Z][\w+-]*)+|[A-Z][A-Za-z]{2,}(?:\d[A-Z]DT)?|Z|UT|GB|NZ`
)

var offsetPattern = regexp.MustCompile(`^(?:` + offsetText + `|Z|UT)$`)

// shortZones are the abbreviations that Java and DuckDB know, and Go does not.
//
//nolint:misspell // ECT is a zone.
var shortZones = strings.Fields("ACT AET AGT ART AST BET BST CAT CNT CST CTT EAT ECT IET IST JST MIT NET NST PLT " +
	"PNT PRT PST SST VST")

// zoneNamed returns DuckDB's name for a zone that the user gave.
func zoneNamed(name expr) expr {
	text, isConstant := name.text()
	switch {
	case isFoldable(name):
		return refuseUnfolded()
	case !isConstant:
		return sql(String, "CASE WHEN NOT regexp_full_match($1, '"+zoneText+"') THEN error('Unknown time zone ' || $1) "+
			"ELSE "+respelledZone("$1")+" END", name)
	case offsetPattern.MatchString(text):
		return plain(String, respelledZone("$1"), name)
	case slices.Contains(shortZones, text):
		return name
	}
	if _, err := time.LoadLocation(text); err != nil || text == "" || text == "Local" {
		return invalid("Unknown time zone %q. Use a name such as 'Europe/Paris', or an offset such as '+01:00'", text)
	}
	return name
}

// respelledZone returns a template that writes an offset as GMT+01:00, and Z as GMT.
func respelledZone(template string) string {
	return "regexp_replace(" + template + `, '^(?:UTC|GMT|UT)?([+-])|^(?:Z|UT)$', 'GMT\1')`
}

func zoneFunctions() table {
	utc := stringLiteral("UTC")
	return table{
		"current_timezone": takes().with(func(*call) expr { return sessionZone }),
		"from_utc_timestamp": takes(Timestamp, String).with(func(c *call) expr {
			return plain(Timestamp, "timezone('UTC', $1)", wallTimeIn(zoneNamed(c.args[1]), c.args[0]))
		}),
		"to_utc_timestamp": takes(Timestamp, String).with(func(c *call) expr {
			return instantIn(zoneNamed(c.args[1]), wallTimeIn(utc, c.args[0]))
		}),
		"convert_timezone": either(
			takes(String, String, TimestampNTZ).with(func(c *call) expr {
				return wallTimeIn(zoneNamed(c.args[1]), instantIn(zoneNamed(c.args[0]), c.args[2]))
			}),
			takes(String, TimestampNTZ).with(func(c *call) expr {
				return wallTimeIn(zoneNamed(c.args[0]), instantIn(sessionZone, c.args[1]))
			})),
	}
}
