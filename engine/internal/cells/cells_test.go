package cells

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func read(typeName, value string) (string, error) {
	layout := NewLayout([]Member{{"c", ParseType(sqltext.Trino, typeName, Standard)}})
	batch, err := layout.Batch([]jsontext.Value{jsontext.Value("[" + value + "]")})
	if err != nil {
		return "", err
	}
	defer batch.Release()
	return strings.Clone(batch.Column(0).ValueStr(0)), nil
}

func TestValues(t *testing.T) {
	for _, c := range [][3]string{
		{"bigint", "9007199254740993", "9007199254740993"},
		{"boolean", `"TRUE"`, "true"},
		{"varchar", `"\ud800"`, "\uFFFD"},
		{"bingtile", `{"x":1}`, `{"x":1}`},
		{"timestamp(3)", `"2024-02-29T01:02:10.000Z"`, "2024-02-29 01:02:10"},
		{"timestamp(0)", `"2024-02-29 01:02:10"`, "2024-02-29 01:02:10"},
		{"array(real)", `[0.1, "NaN", null, 1.0E20]`, `[0.1,"NaN",null,1e+20]`},
		{"map(decimal(3,1), array(integer))", `{"1": [], "1": null}`, `{"1.0":[],"1.0":null}`},
		{`row("a\" varchar, b row(c varbinary))`, `["\"", {"c": "/w=="}]`, `{"a\\":"\"","b":{"c":"/w=="}}`},
	} {
		got, err := read(c[0], c[1])
		testkit.Must(t, err)
		testkit.Equal(t, got, c[2])
	}
}

func TestAValueThatDoesNotFitIsAnError(t *testing.T) {
	for _, c := range [][2]string{
		{"tinyint", "128"}, {"decimal(5,2)", "1.234"}, {"decimal(5,2)", "1E-3"}, {"decimal(5,2)", `"x"`},
		{"boolean", `"maybe"`},
		{"varbinary", `"*"`}, {"array(integer)", "{}"}, {"map(integer, integer)", "1"},
		{"row(a integer)", "[1, 2]"}, {"integer", ""},
	} {
		_, err := read(c[0], c[1])
		testkit.Fails(t, err, "column c")
	}
	_, err := read("integer", "1, 2")
	testkit.Fails(t, err, "more than its 1 columns")
}

// Flink strips a decimal's trailing zeros, and then writes it as Java's BigDecimal does.
func TestDecimalsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 2000 {
		digits := fmt.Sprint(1 + random.IntN(9))
		for range random.IntN(20) {
			digits += fmt.Sprint(random.IntN(10))
		}
		zeros, scale, sign := random.IntN(18), random.IntN(39), []string{"", "-"}[random.IntN(2)]
		exact, _ := new(big.Rat).SetString(fmt.Sprintf("%s%se%d", sign, digits, zeros-scale))
		sent := fmt.Sprintf("%s%sE%+d", sign, strings.TrimSuffix(digits[:1]+"."+digits[1:], "."), len(digits)-1+zeros-scale)
		got, err := read(fmt.Sprintf("decimal(38,%d)", scale), sent)
		testkit.Must(t, err)
		testkit.Equal(t, got, exact.FloatString(scale))
	}
}

func TestParseType(t *testing.T) {
	const row = "ROW<`a, b` DECIMAL(5, 2) NOT NULL 'why', `c` MAP<INT, BYTES>> NOT NULL"
	for text, want := range map[string]string{
		row:                                  "STRUCT<a, b:DECIMAL(5,2),c:MAP<INT,BINARY>>",
		"TIMESTAMP(3) *ROWTIME*":             "TIMESTAMP",
		"array(timestamp(3) with time zone)": "ARRAY<STRING>",
		"timestamp(12)":                      "STRING",
		"map(":                               "STRING",
	} {
		testkit.Equal(t, ParseType(sqltext.Flink, text, Standard).String(), want)
	}
}
