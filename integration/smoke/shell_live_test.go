package smoke

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// terminalInput matches a control sequence, with its number and its letter, or else one character.
var terminalInput = regexp.MustCompile(`(?s)\x1b\[\??(\d*)([A-Za-z])|.`)

// screen returns what an endlessly large terminal shows after all that it was sent, without the log's lines.
func (term terminal) screen() string {
	lines := [][]rune{nil}
	var row, column int
	for _, input := range terminalInput.FindAllStringSubmatch(term.String(), -1) {
		switch letter := input[2]; {
		case letter == "A":
			up, _ := strconv.Atoi(input[1])
			row -= up
		case letter == "J":
			lines = lines[:row+1]
			fallthrough
		case letter == "K":
			lines[row] = lines[row][:column]
		case letter != "":
		case input[0] == "\r":
			column = 0
		case input[0] == "\n":
			if row++; row == len(lines) {
				lines = append(lines, nil)
			}
		default:
			after := lines[row][min(column+1, len(lines[row])):]
			lines[row] = append(append(lines[row][:column], []rune(input[0])...), after...)
			column++
		}
	}
	var shown []string
	for _, line := range lines {
		if text := string(line); !logLine.MatchString(text) || strings.HasSuffix(text, " rows.") {
			shown = append(shown, text)
		}
	}
	return strings.Join(shown, "\n")
}

func (term terminal) awaitScreen(t *testing.T, want string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the terminal shows\n%s", term.screen())
		}
	}()
	testkit.Eventually(t, "the terminal shows\n"+want, func() bool { return term.screen() == want })
}

func TestShellShowsAChangelogAsOneTable(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "stock", 1)
	cluster.Produce(t, "stock",
		`{"after":{"id":1,"n":5},"op":"c"}`, `{"after":{"id":2,"n":7},"op":"c"}`, `{"after":{"id":3,"n":9},"op":"c"}`)
	s := harness.Serve(t, "--kafka", cluster.Broker)
	s.SQL("CREATE TABLE stock (id INT, n INT) WITH ('connector'='kafka', 'topic'='stock', 'format'='debezium-json')")
	start := func(sql string, flags ...string) terminal {
		return startOnTerminal(t, harness.Tailgate(t, append([]string{"sql", s.Address, "-e", sql}, flags...)...), 80)
	}
	table := func(rows string) string { return "+----+---+\n| id | n |\n+----+---+\n" + rows + "+----+---+\n" }

	live, failing := start("FROM stock"), start("FROM stock")
	raw, csv := start("FROM stock", "--changelog"), start("FROM stock", "--format", "csv")
	piped := harness.Start(t, "sql", s.Address, "-e", "FROM stock")
	live.awaitScreen(t, table("|  1 | 5 |\n|  2 | 7 |\n|  3 | 9 |\n")+"ROWS: 3  LAG: 0")
	testkit.Contains(t, live.String(), "Caught up")

	cluster.Produce(t, "stock",
		`{"before":{"id":1,"n":5},"after":{"id":1,"n":6},"op":"u"}`, `{"before":{"id":2,"n":7},"op":"d"}`)
	last := table("|  1 | 6 |\n|  3 | 9 |\n")
	live.awaitScreen(t, last+"ROWS: 2  LAG: 0")
	raw.Await(t, `\| -D \|  2 \| 7 \|`)
	piped.Await(t, `\| -D \|  2 \| 7 \|`)
	csv.Await(t, `-D,2,7`)

	testkit.Must(t, pty.Setsize(live.controller, &pty.Winsize{Rows: 7, Cols: 80}))
	live.awaitScreen(t, "| id | n |\n|  3 | 9 |\nThe last 1 of 2 rows.\nROWS: 2  LAG: 0")
	testkit.Must(t, pty.Setsize(live.controller, &pty.Winsize{Rows: 50, Cols: 80}))
	live.Signal(t, os.Interrupt)
	testkit.Equal(t, live.Wait(t), 130)
	live.awaitScreen(t, last)

	failing.awaitScreen(t, last+"ROWS: 2  LAG: 0")
	cluster.Produce(t, "stock", "no JSON")
	testkit.Equal(t, failing.Wait(t), 1)
	<-failing.closed
	testkit.Contains(t, failing.screen(), last+"Error: ")

	// A table's own column of that name is no changelog.
	lookalike := start("SELECT '-D' AS op, 1 AS n")
	testkit.Contains(t, lookalike.finish(t, 0), "| -D | 1 |")
}

func TestShellShowsALiveTopNInItsOrder(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "a", "a", "b")
	s := harness.Serve(t, "--kafka", cluster.Broker)
	const query = "SELECT value v, count(*) n FROM kafka.t GROUP BY v ORDER BY count(*) DESC LIMIT 2 EMIT CHANGES"
	table := func(rows string) string { return "+---+---+\n| v | n |\n+---+---+\n" + rows + "+---+---+\n" }
	live := startOnTerminal(t, harness.Tailgate(t, "sql", s.Address, "-e", query), 80)
	live.awaitScreen(t, table("| a | 2 |\n| b | 1 |\n")+"ROWS: 2  LAG: 0")
	cluster.Produce(t, "t", "c", "c", "c")
	live.awaitScreen(t, table("| c | 3 |\n| a | 2 |\n")+"ROWS: 2  LAG: 0")

	// A result that ends is printed whole, however narrow the terminal.
	ended := startOnTerminal(t, harness.Tailgate(t, "sql", s.Address, "-e", query+" LIMIT 2"), 6)
	testkit.Equal(t, ended.Wait(t), 0)
	ended.awaitScreen(t, table("| c | 3 |\n| a | 2 |\n"))
}

func TestShellKeepsTheRowWhoseUpdateALimitCutsOff(t *testing.T) {
	t.Parallel()
	const query = "SELECT count(*) + 1000000 n FROM demo.ticks HAVING count(*) > 0 EMIT CHANGES LIMIT 2"
	ended := startOnTerminal(t, harness.Tailgate(t, "sql", harness.Serve(t).Address, "-e", query), 80)
	testkit.Equal(t, ended.Wait(t), 0)
	<-ended.closed
	testkit.Contains(t, ended.screen(), "\n| 100")
}
