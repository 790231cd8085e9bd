package session

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/fetch"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
)

const (
	maxLogLines     = 256
	maxLogLineBytes = 2 << 10
)

// operationLog keeps the newest lines for the client.
type operationLog struct {
	budget  *fetch.Budget
	secrets *redact.Known

	mu     sync.Mutex
	closed bool
	lines  []string
	// dropped counts the lines lost from the front, and read those that the client has had or missed.
	dropped, read int
}

func (l *operationLog) add(line string) {
	if line = l.secrets.Text(line); len(line) > maxLogLineBytes {
		line = line[:maxLogLineBytes] + "..."
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	// The clone lets go of the rest of a longer text.
	line = strings.Clone(strings.ToValidUTF8(line, "\uFFFD"))
	l.lines = append(l.lines, line)
	l.budget.ChargeLog(int64(len(line)))
	for len(l.lines) > l.budget.LogLines(maxLogLines) {
		l.dropOldest()
	}
}

func (l *operationLog) isEmpty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.lines)+l.dropped == 0
}

func (l *operationLog) dropOldest() {
	oldest := l.lines[0]
	l.lines[0], l.lines = "", l.lines[1:]
	l.dropped++
	l.budget.ChargeLog(-int64(len(oldest)))
}

func (l *operationLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.closed = true; len(l.lines) > 0; {
		l.dropOldest()
	}
}

// Log returns up to maxLines lines that the client has not had, or that are still kept. It never waits.
func (o *Operation) Log(maxLines int, fromStart bool) []string {
	l := &o.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if fromStart {
		l.read = 0
	}
	var lines []string
	if missed := l.dropped - l.read; missed > 0 {
		lines = append(lines, fmt.Sprintf("(%d earlier lines were dropped)", missed))
		l.read = l.dropped
	}
	unread := l.lines[l.read-l.dropped:]
	unread = unread[:min(len(unread), maxLines-len(lines))]
	l.read += len(unread)
	return append(lines, unread...)
}

// KeptLog returns the lines that are still kept, and takes none away from the client.
func (o *Operation) KeptLog() []string {
	o.log.mu.Lock()
	defer o.log.mu.Unlock()
	return slices.Clone(o.log.lines)
}
