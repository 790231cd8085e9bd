// Package audit writes what people did as JSON lines, without ever making them wait.
package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/tailgate-sql/tailgate/internal/security/audit/auditconfig"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

// The kinds of event.
const (
	Login         = "login"
	SessionOpened = "session_opened"
	SessionClosed = "session_closed"
	Statement     = "statement"
	Handle        = "handle"
	// Control is somebody stopping work or changing the server.
	Control = "control"
	dropped = "dropped"
)

// The outcomes.
const (
	OK        = "ok"
	Refused   = "refused"
	Failed    = "failed"
	Cancelled = "cancelled"
	// Streaming is for the start of an endless result, whose end may be days away.
	Streaming = "streaming"
)

// Event is one line. Its keys are a data format.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"event"`
	Outcome string    `json:"outcome,omitempty"`
	User    string    `json:"user,omitempty"`
	// Proxy is who acts for User.
	Proxy     string `json:"proxy,omitempty"`
	Client    string `json:"client,omitempty"`
	Interface string `json:"interface,omitempty"`
	Method    string `json:"method,omitempty"`
	Session   string `json:"session,omitempty"`
	Operation string `json:"operation,omitempty"`
	Engine    string `json:"engine,omitempty"`
	// A statement has SQL, or for a catalog call its name. Call also says what a control event did.
	// Record makes SQL of Statement, masked and cut to size.
	Statement    *parsed.Statement `json:"-"`
	SQL          string            `json:"sql,omitempty"`
	Call         string            `json:"call,omitempty"`
	Milliseconds *float64          `json:"duration_ms,omitempty"`
	Rows         *int64            `json:"rows,omitempty"`
	Reason       string            `json:"reason,omitempty"`
	Count        int64             `json:"count,omitempty"`
}

// Since is the value of Milliseconds.
func Since(start time.Time) *float64 { return new(float64(time.Since(start).Microseconds()) / 1000) }

const maxSQLBytes, maxReasonBytes, maxNameBytes = 64 << 10, 2 << 10, 256

// Log may be nil, and then records nothing.
type Log struct{ queues []*queue }

// Open returns nil if c has no sink. A file that cannot be written is an error, and a broker that is down is not.
func Open(c auditconfig.Config, logger *slog.Logger) (*Log, error) {
	sinks := map[string]sink{}
	var err error
	if c.Kafka != nil {
		if sinks["kafka"], err = newKafkaSink(*c.Kafka); err != nil {
			return nil, err
		}
	}
	if c.File != "" {
		if sinks["file"], err = openFileSink(c.File); err != nil {
			return nil, fmt.Errorf("audit.file: %w", err)
		}
	}
	if len(sinks) == 0 {
		return nil, nil
	}
	l := &Log{}
	for name, to := range sinks {
		l.queues = append(l.queues, startQueue(name, to, int(c.Buffer), logger))
	}
	return l, nil
}

// Record masks the event's secrets, and returns at once.
func (l *Log) Record(e Event) {
	if l == nil {
		return
	}
	e.User, e.Proxy = redact.Cut(redact.Text(e.User), maxNameBytes), redact.Cut(e.Proxy, maxNameBytes)
	e.Reason = redact.Cut(redact.Text(e.Reason), maxReasonBytes)
	if e.Statement != nil {
		e.SQL = e.Statement.Brief(maxSQLBytes)
	}
	line := e.line()
	for _, q := range l.queues {
		q.offer(line)
	}
}

// line has no line end.
func (e Event) line() []byte {
	e.Time = time.Now().UTC()
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // Every field can be encoded.
	return bytes.TrimSuffix(line.Bytes(), []byte("\n"))
}

// Counts are one sink's totals.
type Counts struct {
	Sink             string
	Written, Dropped int64
}

// Counts returns those of each sink.
func (l *Log) Counts() (counts []Counts) {
	if l != nil {
		for _, q := range l.queues {
			counts = append(counts, Counts{q.name, q.written.Load(), q.dropped.Load()})
		}
	}
	return counts
}

const farewellTime = 5 * time.Second

// Close gives the sinks a few seconds to take what waits, and drops the rest.
func (l *Log) Close(ctx context.Context) {
	if l == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, farewellTime)
	defer cancel()
	for _, q := range l.queues {
		q.close(ctx)
	}
}
