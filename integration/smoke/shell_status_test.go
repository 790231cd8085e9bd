package smoke

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/creack/pty"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// eraseLine is all that the status line asks of a terminal.
const eraseLine = "\r\x1b[K"

// terminal is a process whose standard error is a pseudo-terminal. Its output is what that terminal was sent.
type terminal struct {
	*testkit.Process
	controller *os.File
	closed     chan struct{}
}

// startOnTerminal starts a command. Its standard output is the terminal too, unless it has one.
func startOnTerminal(t *testing.T, command *exec.Cmd, columns uint16) terminal {
	t.Helper()
	controller, device, err := pty.Open()
	testkit.Must(t, err)
	testkit.Must(t, pty.Setsize(controller, &pty.Winsize{Rows: 50, Cols: columns}))
	command.Stderr = device
	if command.Stdout == nil {
		command.Stdout = device
	}
	term := terminal{testkit.Start(t, harness.WithEnv(command, "TERM=xterm")), controller, make(chan struct{})}
	testkit.Must(t, device.Close())
	go func() {
		defer close(term.closed)
		_, _ = io.Copy(term.Process, controller)
	}()
	t.Cleanup(func() {
		term.Kill()
		<-term.closed
		_ = controller.Close()
	})
	return term
}

// finish waits for the exit code, and returns what the terminal then shows, without the log's lines.
func (term terminal) finish(t *testing.T, exitCode int) string {
	t.Helper()
	testkit.Equal(t, term.Wait(t), exitCode)
	<-term.closed
	var shown []string
	for line := range strings.SplitSeq(term.String(), "\r\n") {
		if erased := strings.LastIndex(line, eraseLine); erased >= 0 {
			line = line[erased+len(eraseLine):]
		}
		if !logLine.MatchString(line) {
			shown = append(shown, line)
		}
	}
	return strings.Join(shown, "\n")
}

// logLine matches a sentence, which no row of these tests and no status line is.
var logLine = regexp.MustCompile(`^[A-Z][a-z]+ [^\r]*$`)

func TestShellShowsThatAQuietStreamHasCaughtUp(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	cluster.Produce(t, "t", "first")
	s := harness.Serve(t, "--kafka", cluster.Broker)
	arguments := []string{"sql", s.Address, "--format", "csv", "-e", "SELECT value FROM kafka.t"}
	piped := harness.Start(t, arguments...)
	term := startOnTerminal(t, harness.Tailgate(t, arguments...), 80)
	narrow := startOnTerminal(t, harness.Tailgate(t, arguments...), 8)

	piped.Await(t, "Caught up")
	term.Await(t, "Caught up")
	term.Await(t, "ROWS: 1  LAG: 0\r")
	narrow.Await(t, "KROWS: 1\r")
	cluster.Produce(t, "t", "second")
	term.Await(t, "ROWS: 2  LAG: 0\r")
	term.Signal(t, os.Interrupt)
	testkit.Equal(t, term.finish(t, 130), "value\nfirst\nsecond\n")

	piped.Await(t, "second")
	testkit.Equal(t, strings.Count(piped.String(), "Caught up"), 1)
	testkit.Equal(t, strings.ContainsAny(piped.String(), "\r\x1b"), false)
}

func TestShellShowsTheLogBetweenPagesIfItGetsNoSecondConnection(t *testing.T) {
	t.Parallel()
	cluster := kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 1)
	s := harness.Serve(t, "--kafka", cluster.Broker)
	const saslComplete = 5
	var logins atomic.Int32
	isSecondLogin := func(reply []byte) bool { return len(reply) > 0 && reply[0] == saslComplete && logins.Add(1) > 1 }
	address := harness.Proxy{CutsAt: isSecondLogin}.Start(t, s.Address)
	client := harness.Start(t, "sql", address, "-e", "SELECT value FROM kafka.t")
	testkit.Eventually(t, "the second login is cut", func() bool { return logins.Load() > 1 })
	testkit.Eventually(t, "the log shows", func() bool {
		cluster.Produce(t, "t", "row")
		return strings.Contains(client.String(), "Caught up")
	})
}

// startHalfStalled returns a cluster whose topic t has a record in each of two partitions.
// The second cannot be fetched before release is called.
func startHalfStalled(t *testing.T) (cluster *kafkatest.Cluster, release func()) {
	t.Helper()
	cluster = kafkatest.StartFake(t)
	cluster.CreateTopic(t, "t", 2)
	for partition, value := range []string{"first", "second"} {
		// Each partition gets a broker of its own, so that no fetch asks for both.
		testkit.Must(t, cluster.Fake.MoveTopicPartition("t", int32(partition), int32(partition)))
		cluster.ProduceRecords(t, &kgo.Record{Topic: "t", Partition: int32(partition), Value: []byte(value)})
	}
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	cluster.Fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		isSecond := func(p kmsg.FetchRequestTopicPartition) bool { return p.Partition == 1 }
		for _, topic := range request.(*kmsg.FetchRequest).Topics {
			if slices.ContainsFunc(topic.Partitions, isSecond) {
				cluster.Fake.SleepControl(func() { <-released })
			}
		}
		return nil, nil, false
	})
	return cluster, release
}

func TestShellDrawsABarForABoundedRead(t *testing.T) {
	t.Parallel()
	cluster, release := startHalfStalled(t)
	s := harness.Serve(t, "--kafka", cluster.Broker)
	query := func(list string) *exec.Cmd {
		sql := "SELECT " + list + " FROM kafka.t /*+ OPTIONS('scan.bounded.mode'='latest-offset') */"
		return harness.Tailgate(t, "sql", s.Address, "--format", "csv", "-e", sql)
	}
	aggregate := startOnTerminal(t, query("count(*) AS n"), 80)

	var pipe testkit.Output
	command := query("value")
	command.Stdout = &pipe
	toPipe := startOnTerminal(t, command, 80)

	file, err := os.Create(filepath.Join(t.TempDir(), "rows.csv"))
	testkit.Must(t, err)
	command = query("value")
	command.Stdout = file
	toFile := startOnTerminal(t, command, 80)
	testkit.Must(t, file.Close())

	for _, term := range []terminal{aggregate, toPipe, toFile} {
		term.Await(t, `\[#{10} {10}\] 50%  ROWS: \d  RECORDS: 1/2\r`)
	}
	release()
	testkit.Equal(t, aggregate.finish(t, 0), "n\n2\n")
	testkit.Equal(t, toPipe.finish(t, 0), "")
	testkit.Equal(t, pipe.String(), "value\nfirst\nsecond\n")
	testkit.Equal(t, toFile.finish(t, 0), "")
	written, err := os.ReadFile(file.Name())
	testkit.Must(t, err)
	testkit.Equal(t, string(written), "value\nfirst\nsecond\n")
}
