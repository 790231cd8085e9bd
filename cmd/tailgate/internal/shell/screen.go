package shell

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/tailgate-sql/tailgate/thrift"
)

const (
	barWidth = 20
	// eraseLine puts the cursor at the start of its line, and clears that line.
	eraseLine = "\r\x1b[K"
	// pipeSettleTime is how long the reader of a pipe gets to print our rows, perhaps on the same terminal.
	pipeSettleTime = 200 * time.Millisecond
)

// screen writes rows, notes and the status line, so that none cuts into another. Any goroutine may use it.
// The status line is the terminal's last line. It is erased before anything else is written, and then drawn again.
//
// So is a live table, which stands above the status line. The cursor rests at the table's top, and not below it,
// because nobody knows how many lines the table has once a resized terminal has wrapped them.
type screen struct {
	// outSize and notesSize are nil unless out or notes is a terminal.
	outSize, notesSize func() (width, height int)
	isPiped            bool

	mu    sync.Mutex
	out   *bufio.Writer
	notes io.Writer
	// rows counts those of the current result, of which the last were written at rowsAt.
	rows   int64
	rowsAt time.Time
	// progress is nil while no status line is wanted.
	progress *thrift.Progress
	// drawn is the status line that the terminal shows, if any.
	drawn string
	// table is the lines of the live table, or nil. drawnTable is what was last sent for it, if that still shows.
	table      []string
	drawnTable string
}

func newScreen(options Options) *screen {
	return &screen{
		outSize: options.OutSize, notesSize: options.NotesSize, isPiped: options.OutIsPipe,
		out: bufio.NewWriter(options.Out), notes: options.Notes,
	}
}

func (s *screen) hasStatusLine() bool { return s.notesSize != nil }

// writeRows has write add whole lines to the output, of which count are rows, and flushes them.
func (s *screen) writeRows(count int, write func(out *bufio.Writer)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	write(s.out)
	err := s.out.Flush()
	s.rows += int64(count)
	s.rowsAt = time.Now()
	s.draw()
	return err
}

// note writes a line that is no row.
func (s *screen) note(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	_, _ = fmt.Fprintln(s.notes, line)
	s.draw()
}

// noteLog writes lines of an operation's log, which may quote a topic's messages.
func (s *screen) noteLog(lines []string) {
	for _, line := range lines {
		s.note(printable(line))
	}
}

// showStatus brings the status line up to date.
func (s *screen) showStatus(progress thrift.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.progress = &progress
	s.draw()
}

// endStatus takes the status line away, and starts the count of rows again.
func (s *screen) endStatus() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.progress = nil
	s.rows = 0
}

// erase clears the live table and the status line. It needs s.mu.
func (s *screen) erase() {
	if s.drawnTable != "" {
		s.send("\r" + eraseBelow)
		s.drawnTable = ""
	}
	if s.drawn != "" {
		_, _ = io.WriteString(s.notes, eraseLine)
		s.drawn = ""
	}
}

// draw writes the live table and the status line, if they are wanted and the terminal shows others. It needs s.mu.
func (s *screen) draw() {
	if s.table != nil {
		s.drawTable()
		return
	}
	if s.progress == nil || !s.hasStatusLine() {
		return
	}
	// A stream that is watched through a pipe gets its line only in the pauses.
	if s.isPiped && !hasBar(*s.progress) && time.Since(s.rowsAt) < pipeSettleTime {
		return
	}
	if line := s.statusLine(); line != s.drawn {
		_, _ = io.WriteString(s.notes, eraseLine+line+"\r")
		s.drawn = line
	}
}

// statusLine returns the status line, cut to the terminal: one that wrapped could not be erased. It needs s.mu.
func (s *screen) statusLine() string {
	width, _ := s.notesSize()
	return runewidth.Truncate(describeStatus(*s.progress, s.rows), width-1, "")
}

// hasBar reports whether the work has an end that is not reached yet.
func hasBar(progress thrift.Progress) bool { return progress.Fraction > 0 && progress.Fraction < 1 }

// describeStatus returns the text of the status line.
func describeStatus(progress thrift.Progress, rows int64) string {
	var parts []string
	if hasBar(progress) {
		filled := strings.Repeat("#", int(progress.Fraction*barWidth))
		parts = append(parts, fmt.Sprintf("[%-*s] %2d%%", barWidth, filled, int(progress.Fraction*100)))
	}
	parts = append(parts, fmt.Sprintf("ROWS: %d", rows))
	if progress.Summary != "" && progress.Fraction < 1 {
		parts = append(parts, printable(progress.Summary))
	}
	return strings.Join(parts, "  ")
}
