// Package shell is `tailgate sql`: a client that prints rows as they arrive.
package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
	"github.com/tailgate-sql/tailgate/thrift"
)

const (
	fetchSize      = 10_000
	connectTimeout = 30 * time.Second
	// stopTimeout is how long a server gets to confirm a cancel or a close before its socket is dropped.
	stopTimeout = 5 * time.Second
	logInterval = 500 * time.Millisecond
)

// ErrInterrupted is the result of a statement that Ctrl-C stopped.
var ErrInterrupted = errors.New("interrupted")

// Shell is a session with a server. Rows go to one writer, and everything else to another.
type Shell struct {
	client     *thrift.Client
	address    string
	newPrinter func(out *bufio.Writer, columns []thrift.Column) printer
	out        *bufio.Writer
	notes      io.Writer
	// chatty adds row counts and timings.
	chatty bool
}

// Connect opens a session. An empty url means the default address. askPassword, which may be nil, is for a server that turns out to want one.
func Connect(ctx context.Context, url, format string, out, notes io.Writer, askPassword func(prompt string) (string, error)) (*Shell, error) {
	newPrinter, known := printers[format]
	if !known {
		return nil, fmt.Errorf("unknown format %q; want table, csv or json", format)
	}
	endpoint, settings, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	connect := func() (*thrift.Client, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return thrift.Connect(ctx, endpoint, settings)
	}
	client, err := connect()
	if refusal, refused := errors.AsType[*thrift.Error](err); refused && endpoint.Password == "" && strings.Contains(refusal.Message, "password") {
		if askPassword == nil {
			err = fmt.Errorf("%w. Give ;user=NAME in the URL, and the password or a token in TAILGATE_PASSWORD", err)
		} else if endpoint.Password, err = askPassword("Password for " + endpoint.User + ": "); err == nil {
			client, err = connect()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", endpoint.Address, err)
	}
	return &Shell{client: client, address: endpoint.Address, newPrinter: newPrinter, out: bufio.NewWriter(out), notes: notes}, nil
}

// Close ends the session. A server that does not answer cleans up by itself.
func (s *Shell) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	_ = s.client.Close(ctx)
}

// DescribeError adds the SQLSTATE to a server's error. Its text may quote a message, so it is made safe for a terminal.
func DescribeError(err error) string {
	text := printableLines(err.Error())
	if reported, ok := errors.AsType[*thrift.Error](err); ok && reported.SQLState != "" {
		return fmt.Sprintf("[%s] %s", reported.SQLState, text)
	}
	return text
}

// RunScripts stops at the first error. A script that cannot be split into statements runs nothing.
func (s *Shell) RunScripts(ctx context.Context, scripts []string) error {
	var all []sqltext.Tokens
	for _, script := range scripts {
		statements, err := sqltext.Parse(script)
		if err != nil {
			return err
		}
		all = append(all, statements...)
	}
	return s.runAll(ctx, all)
}

// runAll listens for Ctrl-C throughout, so that one between two statements is not lost.
func (s *Shell) runAll(ctx context.Context, statements []sqltext.Tokens) error {
	interrupted, stopListening := signal.NotifyContext(ctx, os.Interrupt)
	ctx, dropConnection := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		<-interrupted.Done()
		stopListening() // A second Ctrl-C ends the process.
		_ = await.Sleep(ctx, stopTimeout)
		dropConnection()
	})
	defer watcher.Wait()
	defer dropConnection()
	defer stopListening()

	for _, statement := range statements {
		err := s.run(ctx, interrupted, statement.Text())
		if interrupted.Err() != nil {
			if err == nil {
				s.note("The last statement had already finished.")
			}
			return ErrInterrupted
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *Shell) run(ctx, interrupted context.Context, sql string) error {
	started := time.Now()
	operation, err := s.client.Submit(ctx, sql)
	if err != nil {
		return err
	}
	cancelled := make(chan struct{})
	stopWatching := context.AfterFunc(interrupted, func() {
		defer close(cancelled)
		_ = operation.Cancel(ctx) // If it fails, the connection is dropped in a moment.
	})
	summary, err := s.show(ctx, operation)
	if !stopWatching() {
		<-cancelled
	}
	s.showLog(ctx, operation)
	if closeErr := operation.Close(ctx); err == nil {
		err = closeErr
	}
	if s.chatty && summary != "" {
		s.note(fmt.Sprintf("%s (%s)", summary, time.Since(started).Round(time.Millisecond)))
	}
	return err
}

func (s *Shell) show(ctx context.Context, operation *thrift.Operation) (summary string, err error) {
	outcome, err := operation.Wait(ctx)
	switch {
	case err != nil:
		return "", err
	case outcome.Columns == nil && outcome.RowsAffected > 0:
		return countRows(outcome.RowsAffected) + " affected", nil
	case outcome.Columns == nil:
		return "OK", nil
	}
	p := s.newPrinter(s.out, outcome.Columns)
	var count int64
	for logged := time.Now(); err == nil; {
		var rows [][]any
		if err = s.out.Flush(); err == nil {
			rows, err = operation.Fetch(ctx, fetchSize)
		}
		if err == nil {
			p.print(rows)
			count += int64(len(rows))
			err = s.out.Flush()
		}
		if time.Since(logged) > logInterval {
			s.showLog(ctx, operation)
			logged = time.Now()
		}
	}
	if eof.Is(err) {
		err = nil
	}
	if err == nil || count > 0 {
		p.finish()
		summary = countRows(count)
	}
	return summary, cmp.Or(err, s.out.Flush())
}

func countRows(count int64) string {
	if count == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", count)
}

func (s *Shell) showLog(ctx context.Context, operation *thrift.Operation) {
	lines, _ := operation.Log(ctx) // A lost connection is reported by the next call.
	for _, line := range lines {
		s.note(printable(line))
	}
}

func (s *Shell) note(line string) { _, _ = fmt.Fprintln(s.notes, line) }
