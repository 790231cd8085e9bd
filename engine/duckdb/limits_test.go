package duckdb

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRefusedStatementTakesASmallMultipleOfItsSize(t *testing.T) {
	const size = 8 << 20
	rows := strings.Repeat("(1,'a'),", size/8)
	u := newUser(t, "memory: 256MiB").as(engine.SessionInfo{Settings: map[string]string{"rows": rows[:size/16]}})
	const tooMany = "has 6291462 tokens"
	for _, c := range []struct {
		name, sql, want string
		dialect         engine.Dialect
		// A scan takes the text's size, a variable that of its value, and a text that grows is copied several times.
		multiple uint64
	}{
		{"plain", "VALUES " + rows + "(1,'a')", tooMany, engine.HiveDialect, 2},
		{"native", "VALUES " + rows + `(1,"a")`, tooMany, engine.NativeDialect, 3},
		{"before variables", "VALUES " + rows + "(1,'${rows}')", tooMany, engine.HiveDialect, 2},
		{"after variables", "VALUES " + strings.Repeat("${rows}", 16) + "(1,'a')", tooMany, engine.HiveDialect, 10},
		{"nested", "SELECT " + strings.Repeat("(", size), "nested more than 1000 deep", engine.HiveDialect, 2},
	} {
		u.dialect = c.dialect
		var err error
		allocated := allocatedBy(func() { _, err = u.execute(c.sql) })
		testkit.Fails(t, err, c.want)
		t.Logf("%s: %d MiB", c.name, allocated>>20)
		if allocated > c.multiple*size {
			t.Errorf("%s: the refusal allocated %d bytes, over %d times the text", c.name, allocated, c.multiple)
		}
	}
}

func TestTokenLimitFollowsTheMemory(t *testing.T) {
	const limit = 64 << 20 / 1600
	u := newUser(t, "memory: 64MiB")
	// A setting counts like any statement, and spares DuckDB the planning. It has five tokens before its value.
	setting := func(tokens int) string { return "SET a.b=" + strings.Repeat("x ", tokens-5) }
	u.run(setting(limit))
	want := fmt.Sprintf("has %d tokens, and the engine's memory is enough to plan %d", limit+1, limit)
	u.expectError(setting(limit+1), want)
}
