//go:build interop

package integration

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func installed(tb testing.TB, variable string) string {
	tb.Helper()
	path := os.Getenv(variable)
	if path == "" {
		tb.Fatalf("%s is not set; run these tests with `make interop`", variable)
	}
	return path
}

// testdataPath is absolute, as a command runs in a directory of its own.
func testdataPath(tb testing.TB, name string) string {
	tb.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	testkit.Must(tb, err)
	return path
}

func runJavaTool(t *testing.T, tool, source string, before []string, after ...string) {
	t.Helper()
	process := testkit.Start(t, command(t, tool, slices.Concat(before, []string{testdataPath(t, source)}, after)...))
	if code := process.Wait(t); code != 0 {
		t.Fatalf("%s %s exited with %d: %s", tool, source, code, process)
	}
}

func beeline(t *testing.T, url string, args ...string) *testkit.Process {
	t.Helper()
	home := installed(t, "INTEROP_SPARK_HOME")
	c := command(t, filepath.Join(home, "bin", "beeline"), append([]string{"-u", url, "-n", "ada"}, args...)...)
	c.Env = append(c.Env, "SPARK_HOME="+home, "SPARK_BEELINE_OPTS="+strings.Join(quickJVM, " "))
	return testkit.Start(t, c)
}

// jdbc is a JVM with the stock Hive driver.
type jdbc struct {
	*testkit.Process
	t       testing.TB
	input   io.Writer
	output  *os.File
	answers *bufio.Scanner
}

func sparkJars(tb testing.TB) string {
	tb.Helper()
	return installed(tb, "INTEROP_SPARK_HOME") + "/jars/*"
}

var compilingRemote sync.Mutex

// remoteClasses compiles JdbcRemote only once, as that takes longer than most uses of it.
func remoteClasses(t *testing.T) string {
	t.Helper()
	compilingRemote.Lock()
	defer compilingRemote.Unlock()
	classes := filepath.Dir(binary)
	if _, err := os.Stat(filepath.Join(classes, "JdbcRemote.class")); err != nil {
		runJavaTool(t, "javac", "JdbcRemote.java", []string{"-proc:none", "-d", classes, "-cp", sparkJars(t)})
	}
	return classes
}

func connectJDBC(t *testing.T, url string) *jdbc {
	t.Helper()
	return startJDBC(t, slices.Concat(quickJVM, []string{"-cp", remoteClasses(t) + ":" + sparkJars(t), "JdbcRemote", url})...)
}

// startJDBC runs a Java program that takes commands.
func startJDBC(t testing.TB, javaArgs ...string) *jdbc {
	t.Helper()
	c := command(t, "java", javaArgs...)
	input, err := c.StdinPipe()
	testkit.Must(t, err)
	output, childOutput, err := os.Pipe()
	testkit.Must(t, err)
	var errorOutput testkit.Output
	c.Stdout, c.Stderr = childOutput, &errorOutput
	j := &jdbc{Process: testkit.Start(t, c), t: t, input: input, output: output, answers: bufio.NewScanner(output)}
	testkit.Must(t, childOutput.Close())
	t.Cleanup(func() {
		_ = output.Close()
		if t.Failed() {
			t.Log(errorOutput.String())
		}
	})
	j.answer()
	return j
}

func (j *jdbc) send(parts ...string) {
	j.t.Helper()
	_, err := io.WriteString(j.input, strings.Join(parts, "\t")+"\n")
	testkit.Must(j.t, err)
}

func (j *jdbc) answer() string {
	j.t.Helper()
	testkit.Must(j.t, j.output.SetReadDeadline(time.Now().Add(8*time.Minute)))
	var lines []string
	for j.answers.Scan() {
		if j.answers.Text() == "done" {
			return strings.Join(lines, "\n")
		}
		lines = append(lines, j.answers.Text())
	}
	j.t.Fatalf("the JDBC client stopped answering after %d lines: %v", len(lines), j.answers.Err())
	return ""
}

func (j *jdbc) ask(parts ...string) string {
	j.t.Helper()
	j.send(parts...)
	return j.answer()
}

// execute uses a fetch size of 1,000 and no query timeout.
func (j *jdbc) execute(sql string) string {
	j.t.Helper()
	return j.ask("execute", "1000", "0", sql)
}

func (j *jdbc) query(sql string) {
	j.t.Helper()
	testkit.Equal(j.t, j.execute(sql), "result set")
}

func (j *jdbc) next(count int) string {
	j.t.Helper()
	return j.ask("next", fmt.Sprint(count))
}

// all runs a query to its end, and returns its rows.
func (j *jdbc) all(sql string) string {
	j.t.Helper()
	j.query(sql)
	return j.rest()
}

func (j *jdbc) rest() string {
	j.t.Helper()
	rows := j.next(math.MaxInt32)
	if rows != "end" && !strings.HasSuffix(rows, "\nend") {
		j.t.Fatalf("the result did not end well: %s", rows[max(0, len(rows)-2000):])
	}
	return strings.TrimSpace(strings.TrimSuffix(rows, "end"))
}

// run wants each statement to succeed.
func (j *jdbc) run(statements ...string) {
	j.t.Helper()
	for _, sql := range statements {
		if answer := j.execute(sql); strings.HasPrefix(answer, "error") {
			j.t.Fatalf("%s: %s", sql, answer)
		}
	}
}

// listing returns the rows of a metadata call.
func (j *jdbc) listing(call ...string) string {
	j.t.Helper()
	testkit.Equal(j.t, j.ask(call...), "")
	return j.rest()
}

// tap forwards connections to address, and lets see read or change what their clients send.
func tap(t *testing.T, address string, see func(sent []byte)) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	var copies sync.WaitGroup
	forward := func(to net.Conn, from io.Reader) {
		copies.Go(func() {
			_, _ = io.Copy(to, from)
			_ = to.Close()
		})
	}
	copies.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := new(net.Dialer).DialContext(context.Background(), "tcp", address); err == nil {
				forward(server, watchedReader{client, see})
				forward(client, server)
			}
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		copies.Wait()
	})
	return listener.Addr().String()
}

type watchedReader struct {
	io.Reader
	see func([]byte)
}

func (r watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.see(p[:n])
	return n, err
}
