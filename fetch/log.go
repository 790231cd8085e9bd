package fetch

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

const (
	maxLogLines     = 256
	maxLogLineBytes = 2 << 10
)

// Log keeps the newest lines of one operation's log for its client. The lines count against a Budget.
// Its methods may be called at the same time, and none waits.
type Log struct {
	budget *Budget

	mu     sync.Mutex
	closed bool
	lines  []string
	// dropped counts the lines lost from the front.
	dropped int64
	// cursor counts the lines that the client has had or missed.
	cursor int64
}

// NewLog returns an empty log. Close frees it.
func NewLog(budget *Budget) *Log { return &Log{budget: budget} }

// Add appends a line, cut short if it is very long. The oldest lines go if the log or the budget has too many.
func (l *Log) Add(line string) {
	if len(line) > maxLogLineBytes {
		line = line[:maxLogLineBytes] + "..."
	}
	// The clone lets go of the rest of a longer text.
	line = strings.Clone(strings.ToValidUTF8(line, "\uFFFD"))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	l.lines = append(l.lines, line)
	l.charge(int64(len(line)))
	for len(l.lines) > l.allowedLines() {
		l.dropOldest()
	}
}

// Fetch returns up to request.MaxRows lines that the client has not had. With the direction First it starts again
// at the oldest line; any other goes on. Where lines were lost, one line says how many.
func (l *Log) Fetch(request Request) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if request.Direction == First {
		l.cursor = 0
	}
	if request.MaxRows < 1 {
		return nil
	}
	var page []string
	if missed := l.dropped - l.cursor; missed > 0 {
		page = append(page, fmt.Sprintf("(%d earlier lines were dropped)", missed))
		l.cursor = l.dropped
	}
	unread := l.lines[l.cursor-l.dropped:]
	count := min(int64(len(unread)), request.MaxRows-int64(len(page)))
	l.cursor += count
	return append(page, unread[:count]...)
}

// Lines returns the lines that are still kept, and takes none away from Fetch.
func (l *Log) Lines() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

// Close drops all lines, and makes Add do nothing. It is safe to repeat.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	for len(l.lines) > 0 {
		l.dropOldest()
	}
}

// allowedLines returns how many lines a log may keep. Logs cannot move to disk, so they get shorter once they
// take a quarter of the budget together.
func (l *Log) allowedLines() int {
	used, limit := l.budget.logMemory.Load(), l.budget.limits.Memory
	switch {
	case used > limit/8*3:
		return 0
	case used > limit/4:
		return 2
	}
	return maxLogLines
}

func (l *Log) dropOldest() {
	l.charge(-int64(len(l.lines[0])))
	l.lines[0] = ""
	l.lines = l.lines[1:]
	l.dropped++
}

func (l *Log) charge(bytes int64) {
	l.budget.charge(bytes)
	l.budget.logMemory.Add(bytes)
}
