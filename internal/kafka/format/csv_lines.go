package format

import (
	"bytes"
	"errors"
)

// csvSyntax has the characters, in UTF-8, that give a line its structure. quote and escape may be empty, for none.
type csvSyntax struct{ delimiter, quote, escape []byte }

// csvSplitter cuts lines into cells as Flink's parser does. encoding/csv has no choice of a quote or an escape, and
// drops the \r of a line end in quotes.
type csvSplitter struct {
	csvSyntax
	allowsComments bool
	// isSpecial marks the bytes that may end a run of plain text.
	isSpecial [256]bool

	// rest is what is left of the message.
	rest []byte
	// isOneLine means that a line end is a character like any other.
	isOneLine bool
	// cells and unescaped, which holds those that differ from the message's text, are reused from line to line.
	cells     [][]byte
	unescaped []byte
}

func newCSVSplitter(f csvFormat) *csvSplitter {
	s := &csvSplitter{csvSyntax: f.csvSyntax, allowsComments: f.allowsComments}
	for _, mark := range [][]byte{f.delimiter, f.quote, f.escape, {'\r'}, {'\n'}} {
		if len(mark) > 0 {
			s.isSpecial[mark[0]] = true
		}
	}
	return s
}

// start begins a message whose lines should have so many cells.
func (s *csvSplitter) start(message []byte, width int) {
	s.rest = bytes.TrimRight(withoutByteOrderMark(message), "\r\n")
	// A writer without quotes cannot mark a line end in a value, and many do not quote a lone \r.
	// The number of cells tells such a value from several lines.
	mayBeInValue := bytes.IndexByte(s.rest, '\r') >= 0
	if bytes.IndexByte(s.rest, '\n') >= 0 {
		mayBeInValue = len(s.quote) == 0
	}
	s.isOneLine = mayBeInValue && s.fitsAsOneLine(width)
}

// fitsAsOneLine reports whether the rest of the message has so many cells if its line ends are taken for text.
func (s *csvSplitter) fitsAsOneLine(width int) bool {
	message := s.rest
	s.isOneLine = true
	cells, err := s.nextLine()
	s.rest = message
	return err == nil && len(cells) == width
}

// hasLine passes over empty lines and comments, and reports whether a line is left.
func (s *csvSplitter) hasLine() bool {
	for len(s.rest) > 0 {
		switch {
		case s.atLineEnd():
			s.rest = s.rest[1:]
		case s.allowsComments && s.rest[0] == '#':
			_, s.rest, _ = bytes.Cut(s.rest, []byte{'\n'})
			s.isOneLine = false
		default:
			return true
		}
	}
	return false
}

// nextLine returns the cells of the next line, which are valid until the next call.
func (s *csvSplitter) nextLine() ([][]byte, error) {
	s.cells, s.unescaped = s.cells[:0], s.unescaped[:0]
	for {
		cell, err := s.nextCell()
		if err != nil {
			return s.cells, err
		}
		s.cells = append(s.cells, cell)
		if !s.accept(s.delimiter) {
			return s.cells, nil
		}
	}
}

// nextCell reads up to the next delimiter or line end that is neither in quotes nor escaped.
// A quote is only special at the start of a cell.
func (s *csvSplitter) nextCell() ([]byte, error) {
	if s.accept(s.quote) {
		return s.restOfQuotedCell()
	}
	plain := s.plainText()
	if s.atCellEnd() {
		return plain, nil
	}
	start := len(s.unescaped)
	s.unescaped = append(s.unescaped, plain...)
	for !s.atCellEnd() {
		s.copyText()
	}
	return s.unescaped[start:], nil
}

func (s *csvSplitter) restOfQuotedCell() ([]byte, error) {
	start := len(s.unescaped)
	for len(s.rest) > 0 {
		if !s.accept(s.quote) {
			s.copyText()
			continue
		}
		if s.accept(s.quote) {
			s.unescaped = append(s.unescaped, s.quote...)
			continue
		}
		for !s.atCellEnd() && s.rest[0] <= ' ' {
			s.rest = s.rest[1:]
		}
		if !s.atCellEnd() {
			return nil, errors.New("text follows the closing quote of a field")
		}
		return s.unescaped[start:], nil
	}
	return nil, errors.New("a field has no closing quote")
}

// controlEscapes has the letters that stand for another character after the escape.
var controlEscapes = map[byte]byte{'0': 0, 'n': '\n', 'r': '\r', 't': '\t'}

// copyText moves one byte, which may be escaped, and the plain text after it to unescaped.
func (s *csvSplitter) copyText() {
	isEscaped := len(s.rest) > len(s.escape) && s.accept(s.escape)
	next := s.rest[0]
	if control, isControl := controlEscapes[next]; isEscaped && isControl {
		next = control
	}
	s.rest = s.rest[1:]
	s.unescaped = append(append(s.unescaped, next), s.plainText()...)
}

// plainText reads up to the next byte that may be special.
func (s *csvSplitter) plainText() []byte {
	text := s.rest
	end := 0
	for end < len(text) && !s.isSpecial[text[end]] {
		end++
	}
	s.rest = text[end:]
	return text[:end]
}

func (s *csvSplitter) atCellEnd() bool { return len(s.rest) == 0 || s.at(s.delimiter) || s.atLineEnd() }

func (s *csvSplitter) atLineEnd() bool {
	return !s.isOneLine && (s.rest[0] == '\n' || s.rest[0] == '\r')
}

// at reports whether a character of the syntax comes next.
func (s *csvSplitter) at(mark []byte) bool {
	if len(mark) == 0 || len(s.rest) == 0 || s.rest[0] != mark[0] {
		return false
	}
	return len(mark) == 1 || bytes.HasPrefix(s.rest, mark)
}

// accept reads a character of the syntax if that comes next.
func (s *csvSplitter) accept(mark []byte) bool {
	if !s.at(mark) {
		return false
	}
	s.rest = s.rest[len(mark):]
	return true
}
