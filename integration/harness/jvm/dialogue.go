package jvm

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// answerTimeout leaves room for the longest step of a benchmark.
const answerTimeout = 8 * time.Minute

// TimedReader is a socket or a pipe.
type TimedReader interface {
	io.Reader
	SetReadDeadline(time.Time) error
}

// Dialogue talks to a Java program that takes commands. A command is a line with tabs between its parts, and each
// answer ends with the line "done".
type Dialogue struct {
	// TB is the test that fails if the program stops answering.
	TB      testing.TB
	input   io.Writer
	output  TimedReader
	answers *bufio.Scanner
}

// NewDialogue writes commands to a program's input, and reads answers from its output.
func NewDialogue(tb testing.TB, input io.Writer, output TimedReader) *Dialogue {
	return &Dialogue{TB: tb, input: input, output: output, answers: bufio.NewScanner(output)}
}

// Send sends a command, and does not wait for its answer.
func (d *Dialogue) Send(command ...string) {
	d.TB.Helper()
	_, err := io.WriteString(d.input, strings.Join(command, "\t")+"\n")
	testkit.Must(d.TB, err)
}

// Receive waits for the next answer, and returns its lines.
func (d *Dialogue) Receive() string {
	d.TB.Helper()
	testkit.Must(d.TB, d.output.SetReadDeadline(time.Now().Add(answerTimeout)))
	var lines []string
	for d.answers.Scan() {
		if d.answers.Text() == "done" {
			return strings.Join(lines, "\n")
		}
		lines = append(lines, d.answers.Text())
	}
	d.TB.Fatalf("the Java program stopped answering after %d lines: %v", len(lines), d.answers.Err())
	return ""
}

// Ask sends a command, and returns its answer.
func (d *Dialogue) Ask(command ...string) string {
	d.TB.Helper()
	d.Send(command...)
	return d.Receive()
}
