package format

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// mutated changes, drops or adds a character in every second text.
func mutated(random *rand.Rand, text string) []byte {
	const alphabet = "0123456789-+.:eTZ ,/"
	at, other := random.IntN(len(text)), string(alphabet[random.IntN(len(alphabet))])
	return []byte([]string{text, text, text, text[:at] + other + text[at+1:], text[:at] + text[at+1:], text[:at] + other + text[at:]}[random.IntN(6)])
}

func TestUsualNumbersAreReadAsAnyOther(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(9, 0)), 0
	for range 50_000 {
		whole := strconv.FormatInt(int64(random.Uint64())>>random.IntN(64), 10)
		text, scale := mutated(random, whole+[]string{"", ".5", ".00", ".125"}[random.IntN(4)]), random.IntN(8)
		if got, ok := usualNumber(text, scale); ok {
			n, isNumber := scaleNumber(string(text), scale)
			want, err := strconv.ParseInt(n.sign+"0"+n.digits, 10, 64)
			if taken++; !isNumber || err != nil || n.dropped != "" || got != want {
				t.Fatalf("%s at scale %d gives %d, but otherwise %+v", text, scale, got, n)
			}
		}
	}
	testkit.Equal(t, taken > 20_000, true)
}

func TestUsualTimestampsAreReadAsAnyOther(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(9, 0)), 0
	layouts := []string{time.DateTime, "2006-01-02 15:04:05.000", "2006-01-02T15:04:05.999999999", time.RFC3339, time.RFC3339Nano}
	for range 50_000 {
		text := mutated(random, time.Unix(random.Int64N(3e11)-6e10, random.Int64N(1e9)).UTC().Format(layouts[random.IntN(len(layouts))]))
		if got, ok := usualTimestamp(text); ok {
			want, _, isTimestamp := parseTimestamp(string(text))
			if taken++; !isTimestamp || !got.Equal(want) {
				t.Fatalf("%s gives %s, but otherwise %s", text, got, want)
			}
		}
	}
	testkit.Equal(t, taken > 25_000, true)
}

func BenchmarkJSON(b *testing.B) {
	fields := []column.Field{
		{Name: "id", Type: column.Type{Kind: column.BigInt}}, {Name: "customer", Type: column.Type{Kind: column.String}},
		{Name: "amount", Type: column.Type{Kind: column.Decimal, Precision: 10, Scale: 2}}, {Name: "placed", Type: column.Type{Kind: column.Timestamp}},
	}
	rows := column.NewRows(fields)
	decode := jsonFormat{}.NewDecoder(Env{}, Target{Fields: fields, Columns: rows.Children})
	message := []byte(`{"id":1234567,"customer":"customer-123","amount":512.25,"placed":"2024-02-29 13:45:00.125","status":"shipped"}`)
	b.ReportAllocs()
	for b.Loop() {
		if err := decode(b.Context(), "orders", message, 0); err != nil {
			b.Fatal(err)
		}
		rows.Truncate(0)
	}
}
