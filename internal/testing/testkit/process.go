package testkit

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"
)

// ProcessTimeout bounds each wait for a process. It leaves room for a JVM that starts on a busy machine.
const ProcessTimeout = 3 * time.Minute

// Output collects what a process writes. It can be read while it is written.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Process is a child that is killed, if it still runs, when its test ends.
type Process struct {
	// Output has both standard output and standard error.
	Output
	command *exec.Cmd
	exited  chan struct{}
}

// Start starts command. Its output is shown if the test fails.
func Start(tb testing.TB, command *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{command: command, exited: make(chan struct{})}
	if command.Stdout == nil {
		command.Stdout = &p.Output
		command.Stderr = &p.Output
	}
	Must(tb, command.Start())
	go func() {
		defer close(p.exited)
		_ = command.Wait() // Wait reports the exit code.
	}()
	tb.Cleanup(func() {
		p.Kill()
		if text := p.String(); tb.Failed() {
			tb.Logf("%s wrote:\n%s", command.Args[0], text[max(0, len(text)-6000):])
		}
	})
	return p
}

// PID returns the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Await waits until the output matches pattern, and returns the match and its groups.
func (p *Process) Await(tb testing.TB, pattern string) (match []string) {
	tb.Helper()
	expression := regexp.MustCompile(pattern)
	searched := -1
	Within(tb, ProcessTimeout, "the output matches "+pattern, func() bool {
		exited := p.hasExited()
		// A server's log is long, so it is searched again only when it has grown.
		if output := p.String(); len(output) > searched {
			searched = len(output)
			match = expression.FindStringSubmatch(output)
		}
		if match == nil && exited {
			tb.Fatalf("the process ended before its output matched %s", pattern)
		}
		return match != nil
	})
	return match
}

// Signal sends a signal.
func (p *Process) Signal(tb testing.TB, signal os.Signal) {
	tb.Helper()
	Must(tb, p.command.Process.Signal(signal))
}

// Wait waits until the process ends, and returns its exit code.
func (p *Process) Wait(tb testing.TB) int {
	tb.Helper()
	select {
	case <-p.exited:
	case <-time.After(ProcessTimeout):
		tb.Fatal("gave up waiting until the process ends")
	}
	return p.command.ProcessState.ExitCode()
}

// Kill ends the process as kill -9 does, and waits until it has gone.
func (p *Process) Kill() {
	_ = p.command.Process.Kill()
	<-p.exited
}
