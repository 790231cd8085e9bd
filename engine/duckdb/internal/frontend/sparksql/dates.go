package sparksql

import (
	"fmt"
	"slices"
	"strings"
)

const (
	microsPerMilli  = 1000
	microsPerSecond = 1000 * microsPerMilli
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	microsPerDay    = 24 * microsPerHour
)

// currentInstant is the same throughout a statement.
var currentInstant = expr{sql: "now()", typ: Timestamp}

var (
	// anyTimestamp takes both kinds of timestamp as they are, and casts the rest to an instant.
	anyTimestamp = where(TimestampNTZ.equals, Timestamp)
	// dayCount takes no bigint.
	dayCount = class(func(argument expr) (expr, bool) {
		accepted, ok := Int.accept(argument)
		return accepted, ok && argument.typ.is(Void, TinyInt, SmallInt, Int, String)
	})
	// constantText takes a string literal or NULL. See withText.
	constantText = class(func(argument expr) (expr, bool) {
		accepted, ok := String.accept(argument)
		return accepted, ok && accepted.has(isLiteral|isNullLiteral)
	})
)

// withText completes a form whose last argument is a constantText. For NULL, the result is the NULL of a type.
func (s signature) withText(result Type, translate func(c *call, text string) expr) function {
	return s.with(func(c *call) expr {
		if text, ok := c.args[len(c.args)-1].text(); ok {
			return translate(c, text)
		}
		return nullFrom(result, c.args[0])
	})
}

// nullFrom returns a NULL that still depends on e, since an aggregate in that decides how many rows there are.
func nullFrom(t Type, e expr) expr { return sql(t, "CASE WHEN $1 IS NULL THEN NULL END", e) }

func dateFunctions() table {
	elapsed := func(unit int64) function {
		return takes(exactly(Timestamp)).with(func(c *call) expr { return sinceEpoch(c.args[0], unit) })
	}
	return table{
		"now current_timestamp": takes().with(func(*call) expr { return currentInstant }),
		"current_date curdate":  takes().with(func(*call) expr { return cast(currentInstant, Date) }),
		"localtimestamp":        takes().with(func(*call) expr { return wallTime(currentInstant) }),

		"date_add dateadd":   takes(Date, dayCount).gives(Date, "$1 + $2"),
		"date_sub":           takes(Date, dayCount).gives(Date, "$1 - $2"),
		"datediff date_diff": takes(Date, Date).gives(Int, "$1 - $2"),
		"add_months":         takes(Date, Int).gives(Date, "$1 + to_months($2)"),
		"last_day":           takes(Date).gives(Date, "last_day($1)"),
		"next_day":           takes(Date, String).with(nextDay),
		"months_between":     takes(Timestamp, Timestamp, optional(Boolean, booleanLiteral(true))).with(monthsBetween),
		"timestampadd":       takes(constant(String), BigInt, anyTimestamp).with(timestampAdd),
		"timestampdiff":      takes(constant(String), Timestamp, Timestamp).with(timestampDiff),
		"trunc":              takes(Date, constantText).withText(Date, truncateDate),
		"date_trunc":         takes(constantText, Timestamp).with(truncateTimestamp),

		"unix_date":           takes(exactly(Date)).gives(Int, "$1 - DATE '1970-01-01'"),
		"date_from_unix_date": takes(Int).gives(Date, "DATE '1970-01-01' + $1"),
		"unix_seconds":        elapsed(microsPerSecond),
		"unix_millis":         elapsed(microsPerMilli),
		"unix_micros":         elapsed(1),
		"timestamp_seconds":   takes(Numeric).with(timestampSeconds),
		"timestamp_millis":    takes(Integral).gives(Timestamp, "make_timestamptz(CAST($1 AS BIGINT) * 1000)"),
		"timestamp_micros":    takes(Integral).gives(Timestamp, "make_timestamptz(CAST($1 AS BIGINT))"),

		"make_date":              takes(Int, Int, Int).gives(Date, "make_date($1, $2, $3)"),
		"make_timestamp":         either(conversion{}.makeTimestamp(Timestamp), midnight()),
		"make_timestamp_ltz":     conversion{}.makeTimestamp(Timestamp),
		"make_timestamp_ntz":     conversion{}.makeTimestamp(TimestampNTZ),
		"try_make_timestamp":     either(conversion{isTry: true}.makeTimestamp(Timestamp), midnight()),
		"try_make_timestamp_ltz": conversion{isTry: true}.makeTimestamp(Timestamp),
		"try_make_timestamp_ntz": conversion{isTry: true}.makeTimestamp(TimestampNTZ),
	}
}

// sinceEpoch counts units of so many microseconds from 1970 to a timestamp, and rounds down.
func sinceEpoch(timestamp expr, unit int64) expr {
	return sql(BigInt, fmt.Sprintf("$1 // %[1]d - CAST($1 %% %[1]d < 0 AS INTEGER)", unit),
		plain(BigInt, "epoch_us($1)", timestamp))
}

func timestampSeconds(c *call) expr {
	seconds := c.args[0]
	if seconds.typ.isDecimal() && seconds.typ.scale > 6 {
		seconds = sql(seconds.typ, "CASE WHEN $1 <> round($1, 6) "+
			"THEN error('timestamp_seconds takes no fraction of a microsecond') ELSE $1 END", seconds)
	}
	return tryCast(seconds, Timestamp)
}

func nextDay(c *call) expr {
	const names = "['MO', 'TU', 'WE', 'TH', 'FR', 'SA', 'SU']"
	day := sql(Int, "CASE WHEN NOT regexp_full_match(upper($1), "+
		"'MO(N(DAY)?)?|TU(E(SDAY)?)?|WE(D(NESDAY)?)?|TH(U(RSDAY)?)?|FR(I(DAY)?)?|SA(T(URDAY)?)?|SU(N(DAY)?)?') "+
		"THEN error($1 || ' is no day of the week') ELSE list_position("+names+", upper($1)[:2]) END", c.args[1])
	return sql(Date, "$1 + CAST(($2 - isodow($1) + 6) % 7 + 1 AS INTEGER)", c.args[0], day)
}

// monthsBetween counts whole months if the days are the same or both the last, and else 31 days for the rest.
func monthsBetween(c *call) expr {
	return share(func(v ...expr) expr {
		later, earlier := cast(v[0], Date), cast(v[1], Date)
		sinceMidnight := func(timestamp, date expr) expr {
			return sql(BigInt, "(epoch_us($1) - epoch_us($2)) // 1000000", timestamp, cast(date, Timestamp))
		}
		months := sql(Double, "(year($1) - year($2)) * 12 + month($1) - month($2) + "+
			"CASE WHEN day($1) = day($2) OR $1 = last_day($1) AND $2 = last_day($2) THEN 0 "+
			"ELSE ((day($1) - day($2)) * 86400 + $3 - $4) / (31 * 86400) END",
			later, earlier, sinceMidnight(v[0], later), sinceMidnight(v[1], earlier))
		return sql(Double, "CASE $2 WHEN true THEN floor($1 * 1e8 + 0.5) / 1e8 WHEN false THEN $1 END", months, v[2])
	}, c.args...)
}

// unitMonths and unitMicros have the length of each unit.
var (
	unitMonths = map[string]int64{"year": 12, "quarter": 3, "month": 1}
	unitMicros = map[string]int64{
		"week": 7 * microsPerDay, "day": microsPerDay, "dayofyear": microsPerDay, "hour": microsPerHour,
		"minute": microsPerMinute, "second": microsPerSecond, "millisecond": microsPerMilli, "microsecond": 1,
	}
)

func timestampAdd(c *call) expr {
	unit, count, timestamp := strings.ToLower(c.args[0].literal), c.args[1], c.args[2]
	t, length := YearMonth, unitMonths[unit]
	if length == 0 {
		t, length = DayTime, unitMicros[unit]
	}
	if length == 0 {
		return invalid("%s is no unit of timestampadd", c.args[0].literal)
	}
	amount := sql(BigInt, fmt.Sprintf("$1 * %d", length), count)
	if t.is(DayTime) && length < microsPerDay {
		// These are elapsed time, also where they make up a day.
		return addInterval(timestamp, plain(t, "to_microseconds($1)", amount))
	}
	return addInterval(timestamp, intervalFrom(t, amount))
}

// timestampDiff counts the whole units between two wall times.
func timestampDiff(c *call) expr {
	unit, start, end := strings.ToLower(c.args[0].literal), wallTime(c.args[1]), wallTime(c.args[2])
	if length := unitMicros[unit]; length > 0 && unit != "dayofyear" {
		return sql(BigInt, fmt.Sprintf("(epoch_us($2) - epoch_us($1)) // %d", length), start, end)
	}
	if unitMonths[unit] == 0 {
		return invalid("%s is no unit of timestampdiff", c.args[0].literal)
	}
	// As in Java, the last day counts only once the first's time of day is reached.
	const wholeDays = "(epoch_us($2) - epoch_us($1)) // 86400000000"
	const last = "(CAST($1 AS DATE) + CAST(" + wholeDays + " AS INTEGER))"
	return sql(BigInt, fmt.Sprintf("(((year(%[1]s) - year($1)) * 12 + month(%[1]s) - month($1)) * 32 + "+
		"day(%[1]s) - day($1)) // 32 // %[2]d", last, unitMonths[unit]), start, end)
}

// truncationUnit returns DuckDB's name for a unit of trunc or date_trunc.
func truncationUnit(text string) string {
	unit := strings.ToLower(text)
	if long, ok := map[string]string{"yyyy": "year", "yy": "year", "mm": "month", "mon": "month", "dd": "day"}[unit]; ok {
		return long
	}
	return unit
}

// truncateDate gives NULL for a unit that it does not know, as Spark does.
func truncateDate(c *call, text string) expr {
	unit := truncationUnit(text)
	if unitMonths[unit] == 0 && unit != "week" {
		return nullFrom(Date, c.args[0])
	}
	return sql(Date, "date_trunc($1, $2)", stringLiteral(unit), c.args[0])
}

func truncateTimestamp(c *call) expr {
	unit, timestamp := truncationUnit(c.args[0].literal), c.args[1]
	truncate := func(wall expr, _ ...expr) expr {
		return sql(TimestampNTZ, "date_trunc($1, $2)", stringLiteral(unit), wall)
	}
	switch {
	case unitMonths[unit] > 0 || unit == "week":
		return cast(truncate(wallTime(timestamp)), Timestamp)
	case slices.Contains([]string{"day", "hour", "minute"}, unit):
		return onWallTime(timestamp, truncate)
	case unitMicros[unit] > 0 && unit != "dayofyear":
		length := unitMicros[unit]
		return plain(Timestamp, fmt.Sprintf("make_timestamptz($1 * %d)", length), sinceEpoch(timestamp, length))
	}
	return nullFrom(Timestamp, timestamp)
}

func midnight() function {
	return takes(exactly(Date)).with(func(c *call) expr { return cast(c.args[0], Timestamp) })
}

// makeTimestamp takes the fields of a wall time, and for an instant a zone. A 60th second starts the next minute.
func (c conversion) makeTimestamp(to Type) function {
	fields := takes(Int, Int, Int, Int, Int, decimalOf(16, 6))
	if to.is(Timestamp) {
		fields = append(fields, optional(String))
	}
	return fields.with(func(made *call) expr {
		date := c.finish(Date, "printf('%07d-%d-%d', $1, $2, $3)", made.args[:3]...)
		// Spark lets the microseconds overflow an int. Here that fails, also in a try.
		clock := c.finish(BigInt, "CASE WHEN CAST($3 * 1000000 AS INTEGER) BETWEEN 0 AND 60000000 "+
			"AND $1 BETWEEN 0 AND 23 AND $2 BETWEEN 0 AND 59 "+
			"THEN CAST(CAST((($1 * 60 + $2) * 60 + $3) * 1000000 AS BIGINT) AS VARCHAR) "+
			"ELSE $1 || ':' || $2 || ':' || $3 || ' (no time of day)' END", made.args[3:6]...)
		wall := sql(TimestampNTZ, "$1 + to_microseconds($2)", date, clock)
		if len(made.args) > 6 {
			return instantIn(zoneNamed(made.args[6]), wall)
		}
		return cast(wall, to)
	})
}
