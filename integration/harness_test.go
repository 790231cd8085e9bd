package integration

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

var binary string

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "tailgate")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(directory) }()
	binary = filepath.Join(directory, "tailgate")
	if output, err := exec.CommandContext(context.Background(), "go", "build", "-o", binary, "../cmd/tailgate").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	m.Run()
}

// dependOnSources makes `go test` drop its cached result when the binary would differ.
// It only knows of the files that the test's own process looks at.
var dependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".go" {
			_, err = os.Stat(path)
		}
		return err
	})
})

// command runs in a directory of its own, and outlives the test's context so that cleanups can still use it.
func command(tb testing.TB, name string, args ...string) *exec.Cmd {
	tb.Helper()
	testkit.Must(tb, dependOnSources())
	c := exec.CommandContext(context.WithoutCancel(tb.Context()), name, args...)
	c.Dir = tb.TempDir()
	c.Env = append(os.Environ(), "HOME="+c.Dir)
	return c
}

// tailgate runs the binary to its end.
func tailgate(tb testing.TB, args ...string) (exitCode int, output string) {
	tb.Helper()
	p := testkit.Start(tb, command(tb, binary, args...))
	return p.Wait(tb), p.String()
}

func writeFile(tb testing.TB, directory, name, content string) string {
	tb.Helper()
	path := filepath.Join(directory, name)
	testkit.Must(tb, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func freeAddresses(tb testing.TB, count int) (addresses []string) {
	tb.Helper()
	for range count {
		listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
		testkit.Must(tb, err)
		defer func() { _ = listener.Close() }()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

type server struct {
	*testkit.Process
	tb             testing.TB
	address, admin string
}

func serveArguments(args ...string) []string {
	return append([]string{"serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0"}, args...)
}

func serve(tb testing.TB, args ...string) *server {
	tb.Helper()
	return serveWith(tb, binary, args...)
}

func serveWith(tb testing.TB, program string, args ...string) *server {
	tb.Helper()
	p := testkit.Start(tb, command(tb, program, serveArguments(args...)...))
	banner := p.Await(tb, `(?s)beeline -u '?jdbc:hive2://([^\s/]+).*(https?://\S+)/metrics`)
	return &server{Process: p, tb: tb, address: banner[1], admin: banner[2]}
}

// sql runs statements with `tailgate sql`, and returns their CSV.
func (s *server) sql(script string) string {
	s.tb.Helper()
	code, output := tailgate(s.tb, "sql", s.address, "--format", "csv", "-e", script)
	if code != 0 {
		testkit.Must(s.tb, errors.New(output))
	}
	return slowNotice.ReplaceAllString(output, "")
}

// slowNotice is logged for any statement that takes long, as one may on a busy machine.
var slowNotice = regexp.MustCompile(`Query \S+ is running\.\n`)

// connect opens a session with the Go client. submit waits until its statement can be fetched.
func (s *server) connect() (submit func(sql string) *thrift.Operation) {
	ctx := s.tb.Context()
	client, err := thrift.Connect(ctx, thrift.Endpoint{Address: s.address}, nil)
	testkit.Must(s.tb, err)
	return func(sql string) *thrift.Operation {
		operation, err := client.Submit(ctx, sql)
		testkit.Must(s.tb, err)
		_, err = operation.Wait(ctx)
		testkit.Must(s.tb, err)
		return operation
	}
}

func (s *server) metric(name string) float64 {
	s.tb.Helper()
	_, text := testkit.Get(s.tb, s.admin+"/metrics")
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(text)
	if match == nil {
		s.tb.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	testkit.Must(s.tb, err)
	return value
}

func (s *server) awaitMetric(name string, want float64) {
	s.tb.Helper()
	testkit.Eventually(s.tb, fmt.Sprint(name, " is ", want), func() bool { return s.metric(name) == want })
}

// descriptors is a median, because a scrape has descriptors of its own that come and go.
func (s *server) descriptors() float64 {
	s.tb.Helper()
	readings := make([]float64, 15)
	for i := range readings {
		readings[i] = s.metric("process_open_fds")
	}
	slices.Sort(readings)
	return readings[len(readings)/2]
}

// watchSockets returns a function that waits until the server runs nothing, and has no more
// descriptors than now. A Kafka consumer has some.
func (s *server) watchSockets() (awaitBaseline func()) {
	s.tb.Helper()
	before := s.descriptors()
	return func() {
		s.tb.Helper()
		s.awaitMetric("tailgate_running_operations", 0)
		testkit.Eventually(s.tb, fmt.Sprint("the descriptors are back at ", before), func() bool { return s.descriptors() <= before })
	}
}

var blockedProductGoroutine = regexp.MustCompile(`(?s)^goroutine [^\n]*\[(select|chan|IO wait|sync|sleep|syscall).*(tailgate-sql/tailgate/|kafka-go)`)

// quitWithNoGoroutineLeft ends the server with a dump of its stacks. A count would not do:
// each DuckDB thread that has once called into Go counts as a goroutine from then on.
func (s *server) quitWithNoGoroutineLeft() {
	s.tb.Helper()
	s.Signal(s.tb, syscall.SIGQUIT)
	s.Wait(s.tb)
	stacks := slices.DeleteFunc(strings.Split(s.String(), "\n\n"), func(stack string) bool { return !blockedProductGoroutine.MatchString(stack) })
	if standing := 3; len(stacks) != standing {
		s.tb.Fatalf("want only the goroutines of the two listeners and the flusher, got:\n%s", strings.Join(stacks, "\n\n"))
	}
}

// usage is what a process has taken so far.
type usage struct{ cpuSeconds, residentMiB, peakMiB float64 }

func usageOf(tb testing.TB, p *testkit.Process) usage {
	tb.Helper()
	process, err := procfs.NewProc(p.PID())
	testkit.Must(tb, err)
	stat, statErr := process.Stat()
	status, statusErr := process.NewStatus()
	testkit.Must(tb, errors.Join(statErr, statusErr))
	return usage{stat.CPUTime(), float64(status.VmRSS) / (1 << 20), float64(status.VmHWM) / (1 << 20)}
}
