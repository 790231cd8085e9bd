package sparksql

import (
	"cmp"
	"slices"
	"strings"
)

func dateFieldFunctions() table {
	ofClock := func(template string) function {
		return takes(anyTimestamp).with(func(c *call) expr { return sql(Int, template, wallTime(c.args[0])) })
	}
	return table{
		"year":           takes(Date).gives(Int, "year($1)"),
		"quarter":        takes(Date).gives(Int, "quarter($1)"),
		"month":          takes(Date).gives(Int, "month($1)"),
		"weekofyear":     takes(Date).gives(Int, "week($1)"),
		"day dayofmonth": takes(Date).gives(Int, "day($1)"),
		"dayofyear":      takes(Date).gives(Int, "dayofyear($1)"),
		"dayofweek":      takes(Date).gives(Int, "dayofweek($1) + 1"),
		"weekday":        takes(Date).gives(Int, "isodow($1) - 1"),
		"dayname":        takes(Date).gives(String, "strftime($1, '%a')"),
		"monthname":      takes(Date).gives(String, "strftime($1, '%b')"),
		"hour":           ofClock("hour($1)"),
		"minute":         ofClock("minute($1)"),
		"second":         ofClock("second($1)"),

		"extract date_part datepart": takes(constantText, Any).with(extractField),
	}
}

// fieldSpellings has the other names of each field. Most fields have the name of the function that gives them.
var fieldSpellings = map[string]string{
	"year": "y years yr yrs", "yearofweek": "", "quarter": "qtr", "month": "mon mons months",
	"weekofyear": "week w weeks", "day": "d days", "dayofweek": "dow", "dayofweek_iso": "dow_iso", "dayofyear": "doy",
	"hour": "h hours hr hrs", "minute": "m min mins minutes", "second": "s sec seconds secs",
}

// fieldCalled returns the field that has a name, or "".
func fieldCalled(name string) string {
	for field, spellings := range fieldSpellings {
		isOwnName := field == name && field != "weekofyear" && field != "dayofyear"
		if isOwnName || slices.Contains(strings.Fields(spellings), name) {
			return field
		}
	}
	return ""
}

// secondsType is that of the field second, which has the fraction.
var secondsType = decimalOf(8, 6)

func extractField(c *call) expr {
	name, source := c.args[0], c.args[1]
	field := fieldCalled(strings.ToLower(name.literal))
	switch {
	case name.isNull():
		return nullFrom(Double, source)
	case field == "":
		return invalid("%s is no field of a date, a timestamp or an interval", name.literal)
	case source.typ.isInterval():
		return intervalField(field, source)
	case !source.typ.isDatetime() && !source.typ.is(String, Void):
		return invalid("A value of the type %s has no %s", source.typ, name.literal)
	case field == "yearofweek":
		return sql(Int, "isoyear($1)", cast(source, Date))
	case field == "dayofweek_iso":
		return sql(Int, "isodow($1)", cast(source, Date))
	case field == "second":
		timestamp, _ := anyTimestamp.accept(source)
		return sql(secondsType, "microsecond($1) * 0.000001", wallTime(timestamp))
	}
	return c.invoke(field, source)
}

// intervalFields has the template for each field, on an interval's months or on its microseconds.
var intervalFields = map[string]string{
	"year": "$1 // 12", "month": "$1 % 12", "day": "$1 // 86400000000", "hour": "$1 // 3600000000 % 24",
	"minute": "$1 // 60000000 % 60", "second": "($1 % 60000000) * 0.000001",
}

func intervalField(field string, interval expr) expr {
	if !slices.Contains(unitsOf(interval.typ), field) {
		return invalid("A value of the type %s has no %s", interval.typ, field)
	}
	result := map[string]Type{"year": Int, "day": Int, "second": secondsType}[field]
	result.kind = cmp.Or(result.kind, tinyIntKind)
	switch {
	case unitMonths[field] > 0:
		return sql(result, intervalFields[field], monthsIn(interval))
	case field == "day":
		return sql(result, "day($2) + "+intervalFields[field], clockMicrosIn(interval), interval)
	}
	return sql(result, intervalFields[field], clockMicrosIn(interval))
}
