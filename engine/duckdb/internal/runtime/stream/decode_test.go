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
	for _, c := range []struct{ format, message string }{
		{"json", `{"id":1234567,"customer":"customer-123","amount":512.25,` +
			`"placed":"2024-02-29 13:45:00.125","status":"shipped"}`},
		{"csv", `1234567,customer-123,512.25,2024-02-29 13:45:00.125`},
	} {
		b.Run(c.format, func(b *testing.B) {
			const columns = "id BIGINT, customer STRING, amount DECIMAL(10,2), placed TIMESTAMP"
			decode, rows := newDecoder(b, c.format, columns)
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
