package shell

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// eraseBelow clears the screen from the cursor on.
	eraseBelow = "\x1b[J"
	// While wrapping is off, a line that the terminal finds wider than we do still takes one line.
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// showTable puts a live table of so many rows on the screen, in place of the last one.
func (s *screen) showTable(lines []string, rows int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.table == nil {
		s.erase()
	}
	s.table, s.rows = lines, rows
	s.draw()
}

// leaveTable makes the live table ordinary output, below which the next line goes.
func (s *screen) leaveTable() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.send(overwrite(s.table) + "\n")
	s.table, s.drawnTable = nil, ""
}

// removeTable takes the live table off the screen.
func (s *screen) removeTable() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.table = nil
}

// send writes to the terminal that out is, in one piece, so that it never shows half a frame.
func (s *screen) send(text string) {
	_, _ = s.out.Write([]byte(text)) // The next rows report an error, since out keeps it.
	_ = s.out.Flush()
}

// overwrite returns what replaces the screen from the cursor's line on. It erases nothing first, which would flicker.
func overwrite(lines []string) string {
	return wrapOff + "\r" + strings.Join(lines, "\x1b[K\n") + eraseBelow + wrapOn
}

// drawTable writes the live table and its status line, if the terminal shows others. It needs s.mu.
func (s *screen) drawTable() {
	lines := slices.Clone(s.table)
	if s.progress != nil {
		lines = append(lines, s.statusLine())
	}
	frame := overwrite(lines) + "\r"
	if len(lines) > 1 {
		frame += fmt.Sprintf("\x1b[%dA", len(lines)-1) // The cursor goes up.
	}
	if frame != s.drawnTable {
		s.send(frame)
		s.drawnTable = frame
	}
}
