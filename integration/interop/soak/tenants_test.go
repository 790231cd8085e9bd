//go:build interop

package soak

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/sessions/workers"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

const (
	topic = "events"
	// lastRecord follows the numbers in the topic.
	lastRecord = "end"
	// pace keeps the tenants from taking the whole machine.
	pace = 5 * time.Millisecond
)

// stream is a topic of the numbers from 0, and one query that follows it from start to end.
type stream struct {
	t        *testing.T
	producer *kgo.Client
	query    *thrift.Operation
	produced atomic.Int64
}

func (s *soak) newStream(cluster *kafkatest.Cluster) *stream {
	query, err := s.connect("reader").Submit(s.t.Context(), "SELECT value FROM kafka."+topic)
	testkit.Must(s.t, err)
	_, err = query.Wait(s.t.Context())
	testkit.Must(s.t, err)
	return &stream{t: s.t, producer: cluster.NewClient(s.t), query: query}
}

// produce adds numbers until working ends, and then lastRecord.
func (s *stream) produce(working context.Context) error {
	send := func(value string) error {
		return s.producer.ProduceSync(s.t.Context(), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr()
	}
	for await.Sleep(working, pace) == nil {
		if err := send(strconv.FormatInt(s.produced.Add(1)-1, 10)); err != nil {
			return err
		}
	}
	return send(lastRecord)
}

// read fails unless it gets each record once, in order, and with no error between them.
func (s *stream) read() error {
	for next := int64(0); ; {
		rows, err := s.query.Fetch(s.t.Context(), 1000)
		if err != nil {
			return fmt.Errorf("the stream failed after %d rows: %w", next, err)
		}
		for _, row := range rows {
			if row[0] == lastRecord && next == s.produced.Load() {
				return nil
			}
			if row[0] != strconv.FormatInt(next, 10) {
				return fmt.Errorf("the stream gave %v in place of %d", row[0], next)
			}
			next++
		}
	}
}

// outcome is what a client was told of a write.
type outcome string

const (
	committed outcome = "committed"
	failed    outcome = "failed"
	unknown   outcome = "unknown"
)

// writer inserts each number twice: in one statement, or in a transaction of two.
type writer struct {
	t      *testing.T
	name   string
	client *thrift.Client
	// outcomes has that of each number. It may be read once write has returned.
	outcomes          []outcome
	commits, failures atomic.Int64
}

func (s *soak) newWriter(name string) *writer {
	return &writer{t: s.t, name: name, client: s.connect(name, "CREATE TABLE numbers (n BIGINT, padding STRING)")}
}

// write goes on until working ends. Unless diskChanges is nil, a failure needs a full disk since the last commit.
func (w *writer) write(working context.Context, diskChanges *atomic.Int64) error {
	var changesAtCommit int64
	for await.Sleep(working, pace) == nil {
		var changesBefore int64
		if diskChanges != nil {
			changesBefore = diskChanges.Load()
		}
		result, err := w.insert(len(w.outcomes))
		w.outcomes = append(w.outcomes, result)
		if err == nil {
			changesAtCommit = changesBefore
			w.commits.Add(1)
			continue
		}
		w.failures.Add(1)
		if diskChanges != nil && diskChanges.Load() == changesAtCommit && changesAtCommit%2 == 0 {
			return fmt.Errorf("%s noticed another tenant's trouble: %w", w.name, err)
		}
	}
	return nil
}

func (w *writer) insert(n int) (outcome, error) {
	ctx := w.t.Context()
	row := fmt.Sprintf("(%d, repeat('x', 100))", n)
	insert := "INSERT INTO numbers VALUES " + row
	script := []string{insert + ", " + row}
	if n%2 == 1 {
		script = []string{"BEGIN", insert, insert, "COMMIT"}
	}
	for i, sql := range script {
		err := execute(ctx, w.client, sql)
		if err == nil {
			continue
		}
		_ = execute(ctx, w.client, "ROLLBACK") // There may be no transaction.
		failure, ok := errors.AsType[*thrift.Error](err)
		if ok && failure.SQLState == workers.OutcomeUnknown && i == len(script)-1 {
			return unknown, err
		}
		return failed, err
	}
	return committed, nil
}

// awaitCommit waits for a write that has begun after this call to succeed.
func (w *writer) awaitCommit() {
	before := w.commits.Load()
	testkit.Eventually(w.t, w.name+" commits again", func() bool { return w.commits.Load() > before+1 })
}

// check compares the table with what the writer was told.
func (w *writer) check(client *thrift.Client) {
	query, err := client.Submit(w.t.Context(), "SELECT n, count(*) FROM numbers GROUP BY n")
	testkit.Must(w.t, err)
	stored := make([]int64, len(w.outcomes))
	for _, row := range harness.FetchAll(w.t, query) {
		stored[row[0].(int64)] = row[1].(int64)
	}
	counts := map[outcome]int{}
	for n, told := range w.outcomes {
		counts[told]++
		isRight := stored[n] == 2 && told != failed || stored[n] == 0 && told != committed
		if !isRight {
			w.t.Errorf("%s was told %q of the two rows of %d, and the table has %d", w.name, told, n, stored[n])
		}
	}
	w.t.Logf("%s's writes: %v", w.name, counts)
}
