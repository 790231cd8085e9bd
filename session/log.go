package session

import (
	"sync/atomic"

	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
)

// operationLog keeps an operation's newest lines for the client, without the session's secrets.
type operationLog struct {
	lines   *fetch.Log
	secrets *redact.Known
	written atomic.Bool
}

func (l *operationLog) add(line string) {
	l.lines.Add(l.secrets.Text(line))
	l.written.Store(true)
}

func (l *operationLog) isEmpty() bool { return !l.written.Load() }

func (l *operationLog) close() { l.lines.Close() }

// Log returns up to request.MaxRows lines of the operation's log that the client has not had.
// With the direction First it starts again at the oldest line that is kept. It never waits.
func (o *Operation) Log(request fetch.Request) []string { return o.log.lines.Fetch(request) }
