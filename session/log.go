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

// Log returns up to maxLines lines that the client has not had, or that are still kept. It never waits.
func (o *Operation) Log(maxLines int, fromStart bool) []string {
	request := fetch.Request{MaxRows: int64(maxLines)}
	if fromStart {
		request.Direction = fetch.First
	}
	return o.log.lines.Fetch(request)
}

// KeptLog returns the lines that are still kept, and takes none away from the client.
func (o *Operation) KeptLog() []string { return o.log.lines.Lines() }
