package hive

import (
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/testing/arrowcheck"
	"github.com/tailgate-sql/tailgate/internal/testing/enginekit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

func TestOnlySparksListsOfTablesAreCutToNames(t *testing.T) {
	tracker := arrowcheck.Start()
	t.Cleanup(func() { testkit.Must(t, tracker.Stop()) })
	for _, c := range []struct{ sql, columns, wantFirstColumn, wantRow string }{
		{"SHOW TABLES", "namespace tableName", "tab_name", "b"},
		{"/* why */ show views in `shop` like 'a*'", "namespace viewName", "tab_name", "b"},
		{"SHOW TABLES", "tab_name table_type", "tab_name", "a|b"},
		{"SHOW TABLE EXTENDED LIKE '*'", "namespace tableName", "namespace", "a|b"},
		{"SELECT * FROM tables", "namespace tableName", "namespace", "a|b"},
	} {
		sent := arrowrows.Build(arrowrows.Strings(strings.Fields(c.columns)...), [][]any{{"a", "b"}})
		result := withNamesOnly(parsed.New(c.sql), engine.NewResult(sent))
		testkit.Equal(t, result.Info().Schema.Field(0).Name, c.wantFirstColumn)
		row, err := enginekit.Drain(t.Context(), result)
		testkit.Must(t, err)
		testkit.Equal(t, row, c.wantRow)
	}
}

func TestAnUnknownLayoutOfShowTablesIsRefused(t *testing.T) {
	_, err := enginekit.Configure(Factory, `{backends: ["127.0.0.1:1"], show_tables: spark}`)
	testkit.Fails(t, err, `show_tables: want backend or hive, not "spark"`)
}
