package smoke

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestShellFormats(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t)
	const query = `SELECT * FROM (VALUES (1, 'a,"b', 1.50, [1]), (20, '', NULL, NULL), ` +
		`(NULL, '日本\u001b', 0, [])) t(n, s, d, l)`
	for format, want := range map[string]string{
		"csv": "n,s,d,l\n1,\"a,\"\"b\",1.50,[1]\n20,\"\",,\n,日本\x1b,0.00,[]\n",
		"json": `{"n":1,"s":"a,\"b","d":1.50,"l":[1]}` + "\n" + `{"n":20,"s":"","d":null,"l":null}` + "\n" +
			`{"n":null,"s":"日本\u001b","d":0.00,"l":[]}` + "\n",
		"table": `+------+----------+------+------+
|    n | s        |    d | l    |
+------+----------+------+------+
|    1 | a,"b     | 1.50 | [1]  |
|   20 |          | NULL | NULL |
| NULL | 日本\x1b | 0.00 | []   |
+------+----------+------+------+
`,
	} {
		url := "jdbc:hive2://" + s.Address + "/demo;auth=noSasl"
		code, output := harness.Run(t, "sql", url, "--format", format, "-e", query)
		testkit.Equal(t, output, want)
		testkit.Equal(t, code, 0)
	}
}

func TestShellScriptStopsAtItsFirstError(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t)
	script := "\uFEFF-- a; comment\r\nCREATE TABLE t AS SELECT ';\\'' AS a;\r\nFROM t;\r\nFROM nope;\r\nDROP TABLE t"
	code, output := harness.Run(t, "sql", s.Address, "--format", "csv", "-f",
		harness.WriteFile(t, t.TempDir(), "a.sql", script))
	testkit.Equal(t, code, 1)
	testkit.Contains(t, output, "a\n;'\nError: [42704]")

	piped := harness.Tailgate(t, "sql", s.Address+"?tailgate.result.max_rows=1", "--format", "csv")
	piped.Stdin = strings.NewReader("SHOW TABLES; FROM range(5)")
	p := testkit.Start(t, piped)
	testkit.Equal(t, p.Wait(t), 0)
	testkit.Contains(t, p.String(), "tab_name\nt\nrange\n0\nThe result was cut")
}

func TestShellShowsRowsAsTheyArriveAndCtrlCStopsAnIdleStream(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	s := harness.Serve(t, "--kafka", cluster.Broker)
	client := harness.Start(t, "sql", s.Address, "-e", "SELECT value FROM kafka.t")
	for _, value := range []string{"first", "second"} {
		cluster.Produce(t, "t", value)
		client.Await(t, value)
	}
	s.AwaitMetric("tailgate_active_fetches", 1)
	client.Signal(t, os.Interrupt)
	testkit.Equal(t, client.Wait(t), 130)
	testkit.Equal(t, s.Metric("tailgate_sessions"), 0)
}

func TestCtrlCStopsAScriptOfShortStatements(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t)
	script := harness.WriteFile(t, t.TempDir(), "long.sql", strings.Repeat("SELECT 'working';", 20_000))
	for range 10 {
		client := harness.Start(t, "sql", s.Address, "-f", script)
		client.Await(t, "working")
		client.Signal(t, os.Interrupt)
		testkit.Equal(t, client.Wait(t), 130)
	}
}

func TestShellFailsWhenTheServerDiesMidStream(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t)
	client := harness.Start(t, "sql", s.Address, "-e", "FROM demo.ticks")
	client.Await(t, "APPLE")
	s.Kill()
	testkit.Equal(t, client.Wait(t), 1)
	testkit.Contains(t, client.String(), "lost the connection")
}

func TestShellPromptOnATerminal(t *testing.T) {
	t.Parallel()
	s := harness.Serve(t)
	home := t.TempDir()
	start := func() (p *testkit.Process, enter func(keys, thenShows string)) {
		terminal, device, err := pty.Open()
		testkit.Must(t, err)
		testkit.Must(t, pty.Setsize(terminal, &pty.Winsize{Rows: 50, Cols: 200}))
		c := harness.Tailgate(t, "sql", s.Address)
		c.Env = append(c.Env, "HOME="+home, "TERM=xterm")
		c.Stdin, c.Stdout, c.Stderr = device, device, device
		c.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		p = testkit.Start(t, c)
		testkit.Must(t, device.Close())
		copied := make(chan struct{})
		go func() {
			defer close(copied)
			_, _ = io.Copy(p, terminal)
		}()
		t.Cleanup(func() {
			p.Kill()
			<-copied
			_ = terminal.Close()
		})
		p.Await(t, "tailgate> ")
		return p, func(keys, thenShows string) {
			_, err := io.WriteString(terminal, keys)
			testkit.Must(t, err)
			p.Await(t, "(?s)"+thenShows)
		}
	}

	p, enter := start()
	enter("CREATE TEMP TABLE mine AS SELECT 'kept' || 'after';\r", `1 row affected.*tailgate> `)
	enter("SELECT * FROM demo.ticks WHERE id < 0;\r", `id < 0;`)
	s.AwaitMetric("tailgate_active_fetches", 1)
	enter("\x03", `Stopped\..*tailgate> `)
	enter("FROM mine;\r", `keptafter.*tailgate> `)
	enter("SELEC;\r", `Parser Error.*tailgate> `)
	enter("SELECT 4000 -- comment\r", `\.\.\. `)
	enter("+ 321;\r", `4321.*tailgate> `)
	enter("\x04", "")
	testkit.Equal(t, p.Wait(t), 0)
	history, err := os.Stat(filepath.Join(home, ".tailgate_history"))
	testkit.Must(t, err)
	testkit.Equal(t, history.Mode().Perm(), 0o600)

	_, enter = start()
	enter("\x1b[A\r", "4321")
}
