package values

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

const sessionZone = "America/New_York"

// scalarType makes random values of a type as text, with its extremes among them.
type scalarType struct {
	// name holds in the engines that `only` lists, or else in all. names has the exceptions.
	name, only string
	names      map[string]string
	random     func(r *rand.Rand) string
	floatBits  int
	zoned      bool
}

// nameIn returns the name of the type in an engine, or "" if that has no such type.
func (s *scalarType) nameIn(engine string) string {
	if s.only != "" && !strings.Contains(s.only, engine) {
		return ""
	}
	return cmp.Or(s.names[engine], s.name)
}

// literal returns the SQL for a value, which is then cast to the type.
func (s *scalarType) literal(engine, text string) string {
	switch {
	case s.name == "BINARY":
		raw, _ := base64.StdEncoding.DecodeString(text)
		return fmt.Sprintf(cmp.Or(map[string]string{"duckdb": "unhex('%x')"}[engine], "X'%x'"), raw)
	// Its planner would make a decimal of a constant.
	case s.floatBits > 0 && engine == "flink":
		return "CASE WHEN RAND() > 2 THEN '0' ELSE '" + text + "' END"
	case s.zoned && engine == "flink":
		instant, _ := time.Parse(zonedLayout, text)
		return fmt.Sprintf("TO_TIMESTAMP_LTZ(%d, 3)", instant.UnixMilli())
	}
	var quoted strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < ' ' || unit > '~' || unit == '\'' || unit == '\\' {
			fmt.Fprintf(&quoted, `\u%04x`, unit)
		} else {
			quoted.WriteByte(byte(unit))
		}
	}
	return "'" + quoted.String() + "'"
}

const (
	wallLayout  = "2006-01-02 15:04:05.999999999"
	zonedLayout = wallLayout + "-07:00"
)

// canonical returns the text in which a value must arrive.
func (s *scalarType) canonical(text string) string {
	if s.floatBits > 0 {
		number, _ := strconv.ParseFloat(text, s.floatBits)
		return strconv.FormatFloat(number, 'g', -1, s.floatBits)
	}
	if s.zoned {
		instant, _ := time.Parse(zonedLayout, text)
		zone, _ := time.LoadLocation(sessionZone)
		return instant.In(zone).Format(wallLayout)
	}
	return text
}

// either gives one of the special values one time in three.
func either(random func(*rand.Rand) string, special ...string) func(*rand.Rand) string {
	return func(r *rand.Rand) string {
		if random == nil || r.IntN(3) == 0 {
			return special[r.IntN(len(special))]
		}
		return random(r)
	}
}

func randomBytes(r *rand.Rand, count int) []byte {
	raw := make([]byte, count)
	for i := range raw {
		raw[i] = byte(r.Uint32())
	}
	return raw
}

func integers(bits uint, signed bool) func(*rand.Rand) string {
	lowest := new(big.Int)
	if signed {
		lowest.Lsh(big.NewInt(-1), bits-1)
	}
	above := func(distance *big.Int) string { return distance.Add(distance, lowest).String() }
	span := new(big.Int).Lsh(big.NewInt(1), bits)
	return either(func(r *rand.Rand) string { return above(new(big.Int).SetBytes(randomBytes(r, int(bits/8)))) },
		"0", lowest.String(), above(span.Sub(span, big.NewInt(1))))
}

func decimals(precision, scale int) *scalarType {
	return &scalarType{name: fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), random: func(r *rand.Rand) string {
		random := new(big.Int).SetBytes(randomBytes(r, 32)).String()[:1+r.IntN(precision)]
		digits := []string{"", "1", strings.Repeat("9", precision), random}[r.IntN(4)]
		sign := []string{"", "-"}[min(r.IntN(2), len(digits))]
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		return sign + strings.TrimSuffix(digits[:len(digits)-scale]+"."+digits[len(digits)-scale:], ".")
	}}
}

// floats makes random floats and their extremes. Engines spell the infinities as Java does.
func floats(random func(*rand.Rand) any, extremes ...string) func(*rand.Rand) string {
	return either(func(r *rand.Rand) string { return strings.Replace(fmt.Sprint(random(r)), "Inf", "Infinity", 1) },
		append(extremes, "NaN", "Infinity", "-Infinity", "0", "0.1")...)
}

func moments(fromYear, toYear int, unit time.Duration, layout string) func(*rand.Rand) string {
	from := time.Date(fromYear, 1, 1, 0, 0, 0, 0, time.UTC)
	to := time.Date(toYear+1, 1, 1, 0, 0, 0, 0, time.UTC)
	skippedByTheCalendar := time.Date(max(fromYear, 1582), 10, 10, 0, 0, 0, 0, time.UTC)
	skippedByTheZone := time.Date(2024, 3, 10, 2, 30, 0, 0, time.UTC)
	return either(func(r *rand.Rand) string {
		moment := time.Unix(from.Unix()+r.Int64N(to.Unix()-from.Unix()), r.Int64N(1e9)).UTC().Truncate(unit)
		if layout == zonedLayout {
			moment = moment.In(time.FixedZone("", (r.IntN(49)-24)*1800))
		}
		return moment.Format(layout)
	}, from.Format(layout), to.Add(-unit).Format(layout),
		skippedByTheCalendar.Format(layout), skippedByTheZone.Format(layout))
}

func texts(r *rand.Rand) string {
	var text strings.Builder
	for range r.IntN(6) {
		pieces := []string{
			`"`, `'`, `\`, `","`, "]}", "\n", "\t", "\x00", " ", "null", "é", "\u2028", "\ufeff", "😀",
			string(r.Int32N(0xd800)), string(0x10000 + r.Int32N(0x100000)),
		}
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

var scalarTypes = []*scalarType{
	{name: "BOOLEAN", random: either(nil, "true", "false")},
	{name: "TINYINT", random: integers(8, true)},
	{name: "SMALLINT", random: integers(16, true)},
	{name: "INT", random: integers(32, true)},
	{name: "BIGINT", random: integers(64, true)},
	{name: "FLOAT", names: map[string]string{"trino": "REAL"}, floatBits: 32,
		random: floats(func(r *rand.Rand) any { return math.Float32frombits(r.Uint32()) }, "3.4028235e38", "1e-45")},
	{name: "DOUBLE", floatBits: 64, random: floats(func(r *rand.Rand) any { return math.Float64frombits(r.Uint64()) },
		"1.7976931348623157e308", "5e-324")},
	decimals(3, 0), decimals(9, 2), decimals(18, 10), decimals(38, 0), decimals(38, 18), decimals(38, 38),
	{name: "STRING", names: map[string]string{"trino": "VARCHAR"}, random: texts},
	{name: "BINARY", names: map[string]string{"trino": "VARBINARY", "flink": "BYTES"},
		random: func(r *rand.Rand) string { return base64.StdEncoding.EncodeToString(randomBytes(r, r.IntN(6))) }},
	{name: "DATE", random: moments(1, 9999, time.Second, time.DateOnly)},
	{name: "TIMESTAMP(6)", names: map[string]string{"spark": "TIMESTAMP_NTZ"},
		random: moments(1, 9999, time.Microsecond, wallLayout)},
	{name: "TIMESTAMP(9)", only: "duckdb flink trino", random: moments(1700, 2200, time.Nanosecond, wallLayout)},
	{name: "TIMESTAMP(3) WITH TIME ZONE",
		names: map[string]string{"duckdb": "TIMESTAMPTZ", "spark": "TIMESTAMP", "flink": "TIMESTAMP_LTZ(3)"},
		zoned: true, random: moments(2, 9998, time.Millisecond, zonedLayout)},
	{name: "TIME(0)", only: "duckdb flink trino", names: map[string]string{"duckdb": "TIME"},
		random: moments(2000, 2000, time.Second, time.TimeOnly)},
	{name: "UUID", only: "duckdb trino", random: func(r *rand.Rand) string {
		return fmt.Sprintf("%x-%x-%x-%x-%x", randomBytes(r, 4), randomBytes(r, 2), randomBytes(r, 2), randomBytes(r, 2),
			randomBytes(r, 6))
	}},

	{name: "UTINYINT", only: "duckdb", random: integers(8, false)},
	{name: "USMALLINT", only: "duckdb", random: integers(16, false)},
	{name: "UINTEGER", only: "duckdb", random: integers(32, false)},
	{name: "UBIGINT", only: "duckdb", random: integers(64, false)},
	{name: "HUGEINT", only: "duckdb", random: integers(128, true)},
	{name: "UHUGEINT", only: "duckdb", random: integers(128, false)},
	{name: "BIGNUM", only: "duckdb", random: integers(400, true)},
	{name: "TIME_NS", only: "duckdb", random: moments(2000, 2000, time.Nanosecond, "15:04:05.999999999")},
	{name: "TIMETZ", only: "duckdb", random: either(nil, "00:00:00+15:59", "23:59:59.999999-08")},
	{name: "BIT", only: "duckdb", random: func(r *rand.Rand) string { return fmt.Sprintf("0%b", r.Uint32()) }},
	{name: "INTERVAL", only: "duckdb", random: either(func(r *rand.Rand) string {
		return fmt.Sprintf("%d years %d days %02d:%02d:00.000001", 2+r.IntN(1e6), 2+r.IntN(1e9), r.IntN(2e9),
			r.IntN(60))
	}, "00:00:00", "-1 month", "-00:00:00.5")},
	{name: "mood", only: "duckdb", random: either(nil, "glad", "böse")},
}
