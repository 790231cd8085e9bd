// Package audit writes what people did as JSON lines, without ever making them wait.
//
// Start reading at Log. It puts each Event (event.go) in a queue (queue.go) for each sink: a file (file.go) or a
// Kafka topic (kafka.go).
package audit

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/tailgate-sql/tailgate/internal/security/audit/auditconfig"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
)

// Longer text in an event is cut to these sizes.
const (
	maxSQLBytes    = 64 << 10
	maxReasonBytes = 2 << 10
	maxNameBytes   = 256
)

// closeTimeout is how long the sinks get at a shutdown to take what waits for them.
const closeTimeout = 5 * time.Second

// Log is the audit log. A nil one records nothing.
type Log struct{ queues []*queue }

// Open starts the log of a configuration that has passed its Check. It returns a nil Log if that has no sink.
// A file that cannot be written is an error, and a broker that is down is not.
func Open(c auditconfig.Config, logger *slog.Logger) (*Log, error) {
	sinks := map[string]sink{}
	if c.Kafka != nil {
		topic, err := newKafkaSink(*c.Kafka)
		if err != nil {
			return nil, fmt.Errorf("audit.kafka.%w", err)
		}
		sinks["kafka"] = topic
	}
	if c.File != "" {
		// The sink above has no connection yet, so a failure here leaves nothing to close.
		file, err := openFileSink(c.File)
		if err != nil {
			return nil, fmt.Errorf("audit.file: %w", err)
		}
		sinks["file"] = file
	}
	if len(sinks) == 0 {
		return nil, nil
	}
	l := &Log{}
	for name, s := range sinks {
		l.queues = append(l.queues, startQueue(name, s, int(c.Buffer), logger))
	}
	return l, nil
}

// Record masks the event's secrets and queues it for each sink. It returns at once.
func (l *Log) Record(e Event) {
	if l == nil {
		return
	}
	e.User = redact.Cut(redact.Text(e.User), maxNameBytes)
	e.Proxy = redact.Cut(e.Proxy, maxNameBytes)
	e.Reason = redact.Cut(redact.Text(e.Reason), maxReasonBytes)
	if e.Statement != nil {
		e.SQL = e.Statement.Brief(maxSQLBytes)
	}
	line := e.line()
	for _, q := range l.queues {
		q.offer(line)
	}
}

// Counts are one sink's totals of events.
type Counts struct {
	Sink             string
	Written, Dropped int64
}

// Counts returns the totals of each sink.
func (l *Log) Counts() []Counts {
	if l == nil {
		return nil
	}
	var counts []Counts
	for _, q := range l.queues {
		counts = append(counts, Counts{Sink: q.name, Written: q.written.Load(), Dropped: q.dropped.Load()})
	}
	return counts
}

// Close gives the sinks a few seconds to take what waits, and drops the rest.
func (l *Log) Close(ctx context.Context) {
	if l == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	for _, q := range l.queues {
		q.close(ctx)
	}
}
