// Package jdbc lets Go tests use real JDBC clients: the stock Hive driver and beeline from Spark's distribution, and
// the standalone Hive and Kyuubi drivers. It needs Java 17, and the jars that `make interop` installs.
//
// Start reading at [Client]. testdata/JdbcRemote.java is its other half, and lists the commands.
package jdbc

import (
	"fmt"
	"math"
	"net"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jvm"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// Client is a JVM with the stock Hive driver, which holds any number of connections. A package's tests share one. A
// test that kills its client starts its own.
type Client struct {
	*testkit.Process
	address string
}

// StartClient starts a JVM that runs until the test ends.
func StartClient(tb testing.TB) *Client {
	tb.Helper()
	source := harness.Path(tb, "integration/harness/jdbc/testdata/JdbcRemote.java")
	jars := jvm.SparkJars(tb)
	program := jvm.Program{Name: "jdbc", Jars: jars, Classes: jvm.Compile(tb, source, jars)}
	process := testkit.Start(tb, program.Command(tb, "JdbcRemote"))
	return &Client{Process: process, address: process.Await(tb, `listening on (\S+)\n`)[1]}
}

// Connection is a JDBC connection, with its latest statement and result. Rows come as lines, with "|" between their
// values. An exception comes as a line that starts with "error".
type Connection struct{ *jvm.Dialogue }

// Connect opens a connection that is closed when the test ends. The user is ada, unless the URL names another.
func (c *Client) Connect(tb testing.TB, url string) Connection {
	tb.Helper()
	socket, err := new(net.Dialer).DialContext(tb.Context(), "tcp", c.address)
	testkit.Must(tb, err)
	tb.Cleanup(func() { _ = socket.Close() })
	connection := Connection{jvm.NewDialogue(tb, socket, socket)}
	connection.Do("connect", url)
	return connection
}

// Do sends a command that has no answer unless it fails, such as "close" or "rewind".
func (c Connection) Do(command ...string) {
	c.TB.Helper()
	testkit.Equal(c.TB, c.Ask(command...), "")
}

// Execute runs a statement with a fetch size of 1,000 and no query timeout. It returns "result set", "updated" and a
// count, or the error.
func (c Connection) Execute(sql string) string {
	c.TB.Helper()
	return c.Ask("execute", "1000", "0", sql)
}

// Run runs statements that must each succeed.
func (c Connection) Run(statements ...string) {
	c.TB.Helper()
	for _, sql := range statements {
		answer := c.Execute(sql)
		if answer != "result set" && !strings.HasPrefix(answer, "updated ") {
			c.TB.Fatalf("%s: %s", sql, answer)
		}
	}
}

// Query starts a statement that must have a result.
func (c Connection) Query(sql string) {
	c.TB.Helper()
	testkit.Equal(c.TB, c.Execute(sql), "result set")
}

// Next reads count rows. If there are fewer, a last line has "end" or the error.
func (c Connection) Next(count int) string {
	c.TB.Helper()
	return c.Ask("next", fmt.Sprint(count))
}

// Skip reads count rows that must be there, but whose values the test cannot know.
func (c Connection) Skip(count int) {
	c.TB.Helper()
	testkit.Equal(c.TB, c.Ask("skip", fmt.Sprint(count)), fmt.Sprint("skipped ", count))
}

// Rest reads the remaining rows of a result that must end well.
func (c Connection) Rest() string {
	c.TB.Helper()
	rows := c.Next(math.MaxInt32)
	if rows != "end" && !strings.HasSuffix(rows, "\nend") {
		c.TB.Fatalf("the result did not end well: %s", rows[max(0, len(rows)-2000):])
	}
	return strings.TrimSpace(strings.TrimSuffix(rows, "end"))
}

// All runs a query to its end, and returns its rows.
func (c Connection) All(sql string) string {
	c.TB.Helper()
	c.Query(sql)
	return c.Rest()
}

// Listing returns the rows of a metadata call, or of "prepare".
func (c Connection) Listing(command ...string) string {
	c.TB.Helper()
	c.Do(command...)
	return c.Rest()
}
