package stream

import (
	"testing"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/frontend/flinkddl"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/kafka/format"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// newDecoder returns the decoder of a format, and the rows that it fills, for a list of columns in Flink's syntax.
func newDecoder(tb testing.TB, formatName, columns string) (format.Decoder, *column.Vector) {
	tb.Helper()
	declared, err := flinkddl.Parse("(" + columns + ") WITH ('connector'='kafka')")
	testkit.Must(tb, err)
	f, _, err := format.Parse(formatName, "", nil, false)
	testkit.Must(tb, err)
	rows := column.NewRows(declared.Fields)
	return f.NewDecoder(format.Env{Log: func(string) {}}, formatColumns(declared.Fields, rows.Children)), rows
}

func TestNestedColumnsAreStillFilledAfterCompacting(t *testing.T) {
	decode, rows := newDecoder(t, "json", "id INT, tags ARRAY<STRING>")
	latest := newLatestRows(rows)
	upsert := func(message string) {
		testkit.Must(t, decode(t.Context(), "t", []byte(message), rows.Len()))
		rows.EndRow()
		latest.upsertLast(rows.Children[:1], false)
	}
	upsert(`{"id":1,"tags":["replaced"]}`)
	upsert(`{"id":1,"tags":["a"]}`)
	latest.compact()
	upsert(`{"id":2,"tags":["b","c"]}`)

	tags := rows.Children[1]
	testkit.Equal(t, tags.Offsets(0, 2), []int{0, 1, 3})
	testkit.Equal(t, string(tags.Children[0].Data), "abc")
}

func BenchmarkDecode(b *testing.B) {
	const flat = "id BIGINT, customer STRING, amount DECIMAL(10,2), placed TIMESTAMP"
	const nested = "id BIGINT, lines ARRAY<ROW<sku STRING, n INT, gift BOOLEAN>>, tags MAP<STRING, STRING>"
	for _, c := range []struct{ name, format, columns, message string }{
		{"json", "json", flat, `{"id":1234567,"customer":"customer-123","amount":512.25,` +
			`"placed":"2024-02-29 13:45:00.125","status":"shipped"}`},
		{"nested-json", "json", nested, `{"kind":"order","id":1234567,"lines":[{"sku":"a-1","n":2},` +
			`{"sku":"b-22","n":1,"gift":true}],"tags":{"shop":"east","via":"web"}}`},
		{"csv", "csv", flat, `1234567,customer-123,512.25,2024-02-29 13:45:00.125`},
		{"quoted-csv", "csv", flat, `1234567,"customer, ""123""",512.25,"2024-02-29 13:45:00.125"`},
	} {
		b.Run(c.name, func(b *testing.B) {
			decode, rows := newDecoder(b, c.format, c.columns)
			message := []byte(c.message)
			b.ReportAllocs()
			for b.Loop() {
				if err := decode(b.Context(), "orders", message, 0); err != nil {
					b.Fatal(err)
				}
				rows.Truncate(0)
			}
		})
	}
}
