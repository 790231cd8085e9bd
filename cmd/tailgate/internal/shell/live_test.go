package shell

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

func column(name string, id tcli.TTypeId) thrift.Column {
	return thrift.Column{Name: name, Type: thrift.ColumnType{ID: id}}
}

var keyAndCount = []thrift.Column{column("k", tcli.TTypeId_STRING_TYPE), column("n", tcli.TTypeId_BIGINT_TYPE)}

func liveTableOf(t *testing.T, sql string, columns []thrift.Column) *liveTable {
	t.Helper()
	tokens, err := sqltext.Lex(sql)
	testkit.Must(t, err)
	return &liveTable{fold: newFold(orderOf(tokens, columns)), grid: newGrid(columns)}
}

// change applies one page, in which "+Ia1" is an insert of the key a with the count 1.
func change(table *liveTable, changes string) {
	var page [][]any
	for word := range strings.FieldsSeq(changes) {
		page = append(page, []any{word[:2], word[2:3], int64(word[3] - '0')})
	}
	_ = table.apply(page)
}

// shown returns a frame's rows without their borders and padding, and then its notes.
func shown(table *liveTable, height int) string {
	table.drawn = frameInputs{}
	lines, _, _ := table.nextFrame(80, height)
	var words []string
	for _, line := range lines[3:] {
		if line[0] == '|' {
			words = append(words, strings.NewReplacer("|", "", " ", "").Replace(line))
		} else if line[0] != '+' {
			words = append(words, line)
		}
	}
	return strings.Join(words, " ")
}

func TestChangesAddUp(t *testing.T) {
	for changes, want := range map[string]string{
		"+Ia1 +Ib1 +Ic1 -Ua1 +Ua2": "a2 b1 c1",
		"+Ia1 +Ib1 -Da1 +Ia2":      "b1 a2",
		"+Ia1 +Ia1 +Ia1 -Da1":      "a1 a1",
		// A WHERE above an aggregate lets half of an update through.
		"+Ua2 +Ub2 -Ua2 +Ic2": "b2 c2",
		"+Ia1 -Ub1 +Ub2":      "a1 b2 1 retraction matched no row. --changelog shows the changes.",
	} {
		table := liveTableOf(t, "", keyAndCount)
		change(table, changes)
		testkit.Equal(t, shown(table, 24), want)
	}
}

func TestARowWaitsForItsUpdateOnTheNextPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := liveTableOf(t, "", keyAndCount)
		change(table, "+Ia1 +Ib1 -Ua1")
		testkit.Equal(t, shown(table, 24), "a1 b1")
		_, _, isNew := table.nextFrame(80, 24)
		testkit.Equal(t, isNew, false)

		<-time.After(updateGrace)
		_, total, isNew := table.nextFrame(80, 24)
		testkit.Equal(t, isNew && total == 1, true)
		change(table, "+Ua2")
		testkit.Equal(t, shown(table, 24), "a2 b1")
	})
}

func TestRowsAreInTheQuerysOrder(t *testing.T) {
	const partial = " To see the rows in order, select all that ORDER BY names."
	for orderBy, want := range map[string]string{
		"":                                     "c2 a3 b2",
		"ORDER BY n DESC LIMIT 3 EMIT CHANGES": "a3 c2 b2",
		"ORDER BY `N`, k EMIT CHANGES LIMIT 9": "b2 c2 a3",
		"ORDER BY 2 ASC, 1 DESC":               "c2 b2 a3",
		"ORDER BY COUNT( * ) DESC, t.key":      "a3 b2 c2",
		"ORDER BY ALL DESC":                    "c2 b2 a3",
		"ORDER BY n DESC, sum(x), k":           "a3 c2 b2" + partial,
		"ORDER BY count(*) % 2":                "c2 a3 b2" + partial,
		"HAVING f(x ORDER BY k) > 0":           "c2 a3 b2",
	} {
		table := liveTableOf(t, "SELECT t.key k, count(*) AS n FROM t GROUP BY 1 "+orderBy, keyAndCount)
		change(table, "+Ic2 +Ia1 +Ib2 -Ua1 +Ua3")
		if got := shown(table, 24); got != want {
			t.Errorf("%s: got %s, want %s", orderBy, got, want)
		}
	}
}

func TestValuesSortAsInSQL(t *testing.T) {
	for _, c := range []struct {
		id        tcli.TTypeId
		direction string
		sorted    []any
	}{
		{tcli.TTypeId_DECIMAL_TYPE, "", []any{"-10.5", "-9.0", "9.5", "10.00000000000000000001", "10.1", nil}},
		{tcli.TTypeId_DOUBLE_TYPE, "DESC", []any{math.NaN(), math.Inf(1), 10.0, 9.0, nil}},
		{tcli.TTypeId_INT_TYPE, "DESC NULLS FIRST", []any{nil, int32(10), int32(9)}},
		{tcli.TTypeId_BOOLEAN_TYPE, "NULLS LAST", []any{false, true, nil}},
	} {
		table := liveTableOf(t, "FROM t ORDER BY x "+c.direction, []thrift.Column{column("x", c.id)})
		for _, value := range slices.Backward(c.sorted) {
			_ = table.apply([][]any{{"+I", value}})
		}
		testkit.Equal(t, shown(table, 24), strings.Join(textsOf(c.sorted), " "))
	}
}

func TestATallTableShowsItsNewestRowsOrItsFirstInOrder(t *testing.T) {
	for sql, want := range map[string]string{
		"":                  "d4 e5 The last 2 of 5 rows.",
		"FROM t ORDER BY k": "a1 b2 The first 2 of 5 rows.",
	} {
		table := liveTableOf(t, sql, keyAndCount)
		change(table, "+Ia1 +Ib2 +Ic3 +Id4 +Ie5")
		testkit.Equal(t, shown(table, 9), want)
		testkit.Equal(t, shown(table, 11), "a1 b2 c3 d4 e5")
	}
}

func TestWideAndUnprintableValuesKeepTheirColumns(t *testing.T) {
	columns := append(slices.Clone(keyAndCount), column("note\n", tcli.TTypeId_STRING_TYPE))
	table := liveTableOf(t, "", columns)
	_ = table.apply([][]any{
		{"+I", strings.Repeat("日本語", 9), int64(1234567890123456), "\x1b[2J\x00\x9b"},
		{"+I", strings.Repeat("x", 1<<20), nil, ""},
	})
	lines, _, _ := table.nextFrame(52, 24)
	testkit.Equal(t, strings.Join(lines, "\n"), `+---------------+------------------+--------------+
| k             |                n | note\n       |
+---------------+------------------+--------------+
| 日本語日本語… | 1234567890123456 | \x1b[2J\x00`+"\uFFFD"+` |
| xxxxxxxxxxxx… |             NULL |              |
+---------------+------------------+--------------+`)
}

func TestAFrameNeverWrapsOrScrolls(t *testing.T) {
	table := liveTableOf(t, "", keyAndCount)
	for n := range int64(20) {
		_ = table.apply([][]any{{"+I", strings.Repeat("語", 20), n}})
	}
	for width := 2; width < 60; width++ {
		for height := 2; height < 30; height += 3 {
			lines, _, _ := table.nextFrame(width, height)
			isTooWide := func(line string) bool { return runewidth.StringWidth(line) >= width }
			if len(lines) >= height || slices.ContainsFunc(lines, isTooWide) {
				t.Fatalf("%d by %d:\n%s", width, height, strings.Join(lines, "\n"))
			}
		}
	}
	lines, _, _ := table.nextFrame(20, 24)
	testkit.Contains(t, lines[len(lines)-1], "No room for 1 more")
}

func TestRowsBeyondTheBoundAreOnlyCounted(t *testing.T) {
	const keys = 5000
	table := liveTableOf(t, "", keyAndCount)
	table.fold.maxBytes = 100 * rowOverhead
	counts := make([]int64, keys)
	for key := range keys {
		_ = table.apply([][]any{{"+I", fmt.Sprint(key, ":"), int64(0)}})
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 4 * keys {
		key := random.IntN(keys)
		counts[key]++
		_ = table.apply([][]any{{"-U", fmt.Sprint(key, ":"), counts[key] - 1}, {"+U", fmt.Sprint(key, ":"), counts[key]}})
		testkit.Equal(t, table.fold.bytes <= table.fold.maxBytes, true)
	}
	testkit.Equal(t, shown(table, 9), fmt.Sprintf("4998:%d 4999:%d The last 2 of 5000 rows.", counts[4998], counts[4999]))

	var whole strings.Builder
	out := bufio.NewWriter(&whole)
	table.printWhole(out, false)
	testkit.Must(t, out.Flush())
	testkit.Contains(t, whole.String(), fmt.Sprintf("The last %d of 5000 rows.", table.fold.kept))
}
