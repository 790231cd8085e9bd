package harness

import (
	"context"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// slowNotice is logged for any statement that takes long, as one may on a busy machine.
var slowNotice = regexp.MustCompile(`Query \S+ is running\.\n`)

// sparkNotice is logged for much ordinary SQL, such as an ORDER BY.
var sparkNotice = regexp.MustCompile(`Spark can give another answer for: .*\n`)

// SQL runs a script with `tailgate sql`, and returns its CSV and its log. Each statement must succeed.
func (s *Server) SQL(script string) string {
	s.tb.Helper()
	code, output := s.TrySQL("", script)
	if code != 0 {
		s.tb.Fatal(output)
	}
	return output
}

// TrySQL is [Server.SQL] for a script that may fail. The options follow the address, as in a JDBC URL:
// "/;user=ada?tailgate.engine=local".
func (s *Server) TrySQL(options, script string) (exitCode int, output string) {
	s.tb.Helper()
	exitCode, output = Run(s.tb, "sql", s.Address+options, "--format", "csv", "-e", script)
	return exitCode, sparkNotice.ReplaceAllString(slowNotice.ReplaceAllString(output, ""), "")
}

// Session is a session of the Go client.
type Session struct {
	*thrift.Client
	tb testing.TB
}

// Connect opens a session without a login. It stays open until the server ends.
func (s *Server) Connect() Session {
	s.tb.Helper()
	client, err := thrift.Connect(s.tb.Context(), thrift.Endpoint{Address: s.Address}, nil)
	testkit.Must(s.tb, err)
	// The collector would close the socket of a client that the test is done with, and so cancel its operations.
	s.tb.Cleanup(func() { runtime.KeepAlive(client) })
	return Session{Client: client, tb: s.tb}
}

// Run submits a statement that must succeed, and waits until its result can be fetched.
func (s Session) Run(sql string) *thrift.Operation {
	s.tb.Helper()
	operation, err := s.Submit(s.tb.Context(), sql)
	testkit.Must(s.tb, err)
	_, err = operation.Wait(s.tb.Context())
	testkit.Must(s.tb, err)
	return operation
}

// FetchAll reads a result to its end in small pages, and closes it.
func FetchAll(tb testing.TB, operation *thrift.Operation) (rows [][]any) {
	tb.Helper()
	// Pages of this size end in the middle of a byte of the null bitmap.
	const pageSize = 11
	for {
		page, err := operation.Fetch(tb.Context(), pageSize)
		if eof.Is(err) {
			testkit.Must(tb, operation.Close(tb.Context()))
			return rows
		}
		testkit.Must(tb, err)
		rows = append(rows, page...)
	}
}

// Table runs a query to its end, and returns its rows. Those of a changelog are folded.
func (s Session) Table(sql string) Folded {
	s.tb.Helper()
	operation := s.Run(sql)
	outcome, err := operation.Wait(s.tb.Context())
	testkit.Must(s.tb, err)
	table := Folded{}
	testkit.Must(s.tb, table.Apply(FetchAll(s.tb, operation), outcome.Changelog))
	return table
}

// Answer logs in with the Go client, and runs statements in a session of their own. It returns the text of the first
// error, or else the rows of the last statement: a line for each, with spaces between the values.
func (s *Server) Answer(login thrift.Endpoint, settings map[string]string, statements ...string) (rows string) {
	s.tb.Helper()
	ctx := s.tb.Context()
	login.Address = s.Address
	client, err := thrift.Connect(ctx, login, settings)
	if err != nil {
		return err.Error()
	}
	defer func() { testkit.Must(s.tb, client.Close(ctx)) }()
	for _, sql := range statements {
		rows, err = rowsAsText(ctx, client, sql)
		if err != nil {
			return err.Error()
		}
	}
	return rows
}

func rowsAsText(ctx context.Context, client *thrift.Client, sql string) (string, error) {
	operation, err := client.Submit(ctx, sql)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for {
		page, err := operation.Fetch(ctx, 1000)
		if eof.Is(err) {
			return strings.TrimSpace(text.String()), nil
		}
		if err != nil {
			return "", err
		}
		for _, row := range page {
			fmt.Fprintln(&text, row...)
		}
	}
}
