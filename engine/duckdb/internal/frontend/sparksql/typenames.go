package sparksql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// typeNames gives the type for each name in lower case.
type typeNames map[string]Type

// sparkTypes are the names in a user's statement.
var sparkTypes = typeNames{
	"void": Void, "boolean": Boolean, "tinyint": TinyInt, "byte": TinyInt, "smallint": SmallInt, "short": SmallInt,
	"int": Int, "integer": Int, "bigint": BigInt, "long": BigInt, "float": Float, "real": Float, "double": Double,
	"decimal": decimalOf(10, 0), "dec": decimalOf(10, 0), "numeric": decimalOf(10, 0),
	"string": String, "varchar": String, "char": String, "character": String, "binary": Binary, "date": Date,
	"timestamp": Timestamp, "timestamp_ltz": Timestamp, "timestamp_ntz": TimestampNTZ, "interval": Interval,
}

// duckTypes are the names that DuckDB gives for a column. One that Spark lacks is read as the nearest that holds it.
var duckTypes = typeNames{
	"null": Void, "boolean": Boolean, "tinyint": TinyInt, "smallint": SmallInt, "integer": Int, "bigint": BigInt,
	"utinyint": SmallInt, "usmallint": Int, "uinteger": BigInt, "ubigint": decimalOf(20, 0),
	"hugeint": decimalOf(maxDigits, 0), "float": Float, "double": Double, "decimal": decimalOf(18, 3),
	"varchar": String, "json": String, "uuid": String, "enum": String, "blob": Binary, "date": Date,
	"timestamp": TimestampNTZ, "timestamp_s": TimestampNTZ, "timestamp_ms": TimestampNTZ, "timestamp_ns": TimestampNTZ,
	"interval": Interval,
}

// parseType reads a type as Spark spells it, such as ARRAY<STRUCT<a: INT>>.
func parseType(text string) (_ Type, ok bool) { return sparkTypes.parse(sqltext.Hive.Scan(text)) }

// storedType returns the type for one of DuckDB's.
func storedType(text string) Type {
	if t, ok := duckTypes.parse(sqltext.DuckDB.Scan(text)); ok {
		return t
	}
	return Type{kind: otherKind, other: text}
}

func (names typeNames) parse(text *sqltext.Scanned) (_ Type, ok bool) {
	r := text.Tokens().Reader()
	t, ok := names.read(&r, 0)
	return t, ok && r.Done() && text.Err() == nil
}

const maxTypeDepth = 100

// read takes a nested type in Spark's spelling or in DuckDB's. If ok is false, r is anywhere inside it.
func (names typeNames) read(r *sqltext.Reader, depth int) (t Type, ok bool) {
	if r.Peek().IsAny("ARRAY", "MAP", "STRUCT") && depth < maxTypeDepth {
		t, ok = names.readNested(r, depth)
	} else {
		t, ok = names.readPlain(r)
	}
	for r.Accept("[", "]") {
		t = arrayOf(t)
	}
	return t, ok
}

func (names typeNames) readNested(r *sqltext.Reader, depth int) (_ Type, ok bool) {
	container := r.Next()
	if !r.AcceptAny("<", "(") {
		return Type{}, false
	}
	var fields []field
	for more := true; more; more = r.Accept(",") {
		var f field
		if container.Is("STRUCT") {
			f.name = r.Next().Value
			r.Accept(":")
		}
		if f.typ, ok = names.read(r, depth+1); !ok {
			return Type{}, false
		}
		fields = append(fields, f)
	}
	switch {
	case !r.AcceptAny(">", ")"):
		return Type{}, false
	case container.Is("ARRAY"):
		return Type{kind: arrayKind, fields: fields}, len(fields) == 1
	case container.Is("MAP"):
		return Type{kind: mapKind, fields: fields}, len(fields) == 2
	}
	return structOf(fields...), true
}

func (names typeNames) readPlain(r *sqltext.Reader) (t Type, ok bool) {
	t, ok = names[strings.ToLower(r.Next().Value)]
	if t.is(Interval) {
		return readIntervalUnits(r)
	}
	sizes, hasSizes := r.Group()
	switch {
	case t.isDatetime() && r.Accept("WITH", "TIME", "ZONE"):
		t = Timestamp
	case t.isDatetime() && r.Accept("WITHOUT", "TIME", "ZONE"):
		t = TimestampNTZ
	case t.isDecimal() && hasSizes:
		return readDecimal(sizes.Elements())
	}
	return t, ok && (!hasSizes || t.is(String))
}

func readDecimal(sizes []sqltext.Tokens) (_ Type, ok bool) {
	var numbers [2]int
	if len(sizes) > len(numbers) {
		return Type{}, false
	}
	for i, size := range sizes {
		var err error
		if numbers[i], err = strconv.Atoi(size.Text()); err != nil {
			return Type{}, false
		}
	}
	precision, scale := numbers[0], numbers[1]
	return decimalOf(precision, scale), 0 < precision && precision <= maxDigits && 0 <= scale && scale <= precision
}

// readIntervalUnits reads the DAY TO SECOND after INTERVAL, if it is there.
func readIntervalUnits(r *sqltext.Reader) (_ Type, ok bool) {
	if !r.Peek().IsAny(intervalUnits...) {
		return Interval, true
	}
	from := strings.ToLower(r.Next().Value)
	if !r.Accept("TO") {
		return intervalOf(from, from), true
	}
	to := strings.ToLower(r.Next().Value)
	isInOrder := slices.Index(intervalUnits, from) < slices.Index(intervalUnits, to)
	return intervalOf(from, to), isInOrder && intervalOf(from, from).is(intervalOf(to, to))
}
