package audit

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/tailgate-sql/tailgate/internal/security/audit/auditconfig"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var quiet = slog.New(slog.DiscardHandler)

type flakySink struct {
	down  atomic.Bool
	lines testkit.Output
}

func (s *flakySink) write(_ context.Context, lines [][]byte) (int, error) {
	if s.down.Load() {
		return 0, errors.New("down")
	}
	for _, line := range lines {
		_, _ = s.lines.Write(append(line, '\n'))
	}
	return len(lines), nil
}

func (*flakySink) close() {}

func TestWhatASinkMissesIsCountedAndTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		flaky, healthy := &flakySink{}, &flakySink{}
		flaky.down.Store(true)
		log := &Log{queues: []*queue{
			startQueue("flaky", flaky, 1000, quiet),
			startQueue("healthy", healthy, 1000, quiet),
		}}
		start := time.Now()
		for range 100 {
			log.Record(Event{Kind: Login, User: strings.Repeat("x", 43)}) // A line of 100 bytes.
			synctest.Wait()
		}
		testkit.Equal(t, time.Since(start), 0)
		testkit.Equal(t, log.Counts(), []Counts{{"flaky", 0, 90}, {"healthy", 100, 0}})
		flaky.down.Store(false)
		log.Close(t.Context())
		testkit.Equal(t, strings.Count(flaky.lines.String(), `"login"`), 10)
		testkit.Contains(t, flaky.lines.String(), `"event":"dropped","count":90}`)
	})
}

func TestAFileIsAppendedToAndCanBeRotated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	testkit.Must(t, os.WriteFile(path, []byte("earlier\n"), 0o600))
	log, err := Open(auditconfig.Config{File: path, Buffer: 1 << 20}, quiet)
	testkit.Must(t, err)
	log.Record(Event{Kind: Login})
	testkit.Eventually(t, "it is written", func() bool { return log.Counts()[0].Written == 1 })
	testkit.Must(t, os.Rename(path, path+".1"))
	const forgery = "a\"}\n{\"event\":\"login\"}\u2028\x1b[2J"
	long := parsed.New("SELECT '" + strings.Repeat("é", maxSQLBytes) + "'")
	log.Record(Event{Kind: Statement, User: forgery, Statement: long})
	log.Close(t.Context())

	old, _ := os.ReadFile(path + ".1")
	testkit.Contains(t, string(old), "earlier\n{")
	current, _ := os.ReadFile(path)
	var event Event
	testkit.Must(t, json.Unmarshal(current, &event))
	testkit.Equal(t, event.User, forgery)
	testkit.Equal(t, strings.Count(string(current), "\n"), 1)
	testkit.Equal(t, len(event.SQL) < maxSQLBytes+30, true)
}

func TestAPipeThatNobodyReadsHoldsUpNeitherEventsNorTheEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	testkit.Must(t, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	testkit.Must(t, err)
	defer func() { _ = reader.Close() }()
	log, err := Open(auditconfig.Config{File: path, Buffer: 1 << 20}, quiet)
	testkit.Must(t, err)
	for range 5000 {
		log.Record(Event{Kind: Statement, SQL: strings.Repeat("x", 1000)})
	}
	testkit.Equal(t, log.Counts()[0].Dropped > 3000, true)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	log.Close(ctx)
	counts := log.Counts()[0]
	testkit.Equal(t, counts.Written+counts.Dropped >= 5000, true)
}
