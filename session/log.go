package session

import (
	"fmt"
	"strings"
	"sync"
)

const (
	maxLogLines     = 256
	maxLogLineBytes = 2 << 10
)

// operationLog keeps the newest lines for the client.
type operationLog struct {
	mu    sync.Mutex
	lines []string
	// dropped counts the lines lost from the front, and read those that the client has had or missed.
	dropped, read int
}

func (l *operationLog) add(line string) {
	if len(line) > maxLogLineBytes {
		line = line[:maxLogLineBytes] + "..."
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.lines) == maxLogLines {
		l.lines = l.lines[1:]
		l.dropped++
	}
	l.lines = append(l.lines, strings.ToValidUTF8(line, "\uFFFD"))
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
