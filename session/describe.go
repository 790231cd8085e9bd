package session

import (
	"cmp"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/tailgate-sql/tailgate/internal/admin/adminapi"
	"github.com/tailgate-sql/tailgate/internal/sql/parsed"
)

// Describe does not count as activity.
func (s *Session) Describe() adminapi.Session {
	return adminapi.Session{
		ID: s.info.ID, User: s.User(), Proxy: s.proxy(), Name: s.name, Client: s.address, Interface: s.via, Engine: s.currentSettings().engine,
		Started: s.started.UTC(), IdleSeconds: rounded(s.idle.elapsed().Seconds()), Operations: len(s.openOperations()),
	}
}

// An operation keeps a margin beyond what it shows, so that a secret at the cut is still known for one.
const maxShownSQL, sqlMargin = 4 << 10, 1 << 10

func keptSQL(j job) string {
	return strings.Clone(cmp.Or(j.sql[:min(len(j.sql), maxShownSQL+sqlMargin)], j.call))
}

func shownSQL(kept string) string {
	shown := parsed.New(kept).Masked()
	if len(kept) == maxShownSQL+sqlMargin {
		shown = shown[:max(0, len(shown)-sqlMargin)] + "..."
	}
	return strings.ToValidUTF8(shown, "\uFFFD")
}

// Describe does not count as activity, and leaves out the log.
func (o *Operation) Describe() adminapi.Operation {
	described := adminapi.Operation{ID: o.id, Session: o.session.info.ID, User: o.session.User(), SQL: shownSQL(o.sql), Started: o.started.UTC()}
	described.Engine, described.State = o.Phase()
	described.Rows, described.RowsPerSecond = o.rows.read(o.started)
	o.mu.Lock()
	defer o.mu.Unlock()
	described.QueuePlace, described.Seconds = o.queuePlace, rounded(cmp.Or(o.ended, time.Now()).Sub(o.started).Seconds())
	if o.buffer != nil {
		described.BufferedBytes = o.buffer.Status().Bytes
	}
	if err := cmp.Or(o.status.Err, o.failure); err != nil {
		described.Error = err.Error()
	}
	return described
}

// Phase is the engine's name, and the state as a person would call it. A result is finished when its engine has let go.
func (o *Operation) Phase() (engineName, state string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	err := cmp.Or(o.status.Err, o.failure)
	switch {
	case err != nil && stateAfter(err) == Cancelled:
		state = adminapi.Cancelled
	case err != nil:
		state = adminapi.Failed
	case !o.ended.IsZero():
		state = adminapi.Finished
	case o.status.Queued:
		state = adminapi.Queued
	case o.endless:
		state = adminapi.Streaming
	default:
		state = adminapi.Running
	}
	return o.engine, state
}

func rounded(value float64) float64 { return math.Round(value*1000) / 1000 }

// rateWindow is the time constant of a rate.
const rateWindow = 3 * time.Second

// rowCount counts the rows from an engine.
type rowCount struct {
	mu    sync.Mutex
	total int64
	// recent has faded since changed.
	recent  float64
	changed time.Time
}

func faded(since time.Time) float64 {
	return math.Exp(-time.Since(since).Seconds() / rateWindow.Seconds())
}

func (c *rowCount) add(rows int64) (isFirst bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total, c.recent, c.changed = c.total+rows, c.recent*faded(c.changed)+float64(rows), time.Now()
	return c.total == rows
}

func (c *rowCount) read(started time.Time) (total int64, perSecond float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A young operation has not filled the window.
	seconds := rateWindow.Seconds() * (1 - faded(started))
	return c.total, math.Round(c.recent*faded(c.changed)/max(seconds, 0.001)*10) / 10
}

// Observer is told of operations, for metrics. Its methods must not block.
type Observer interface {
	Admitted(engine string, waited time.Duration)
	FirstRow(engine string, after time.Duration)
	// Ended gets one of the audit log's outcomes.
	Ended(engine, outcome string)
}
