package audit

import (
	"bytes"
	"context"
	"os"
	"syscall"
	"time"
)

// fileSink appends to whichever file is at its path, so that a file can be rotated by renaming it.
type fileSink struct {
	path string
	file *os.File
	// torn means that the last write has ended in the middle of a line.
	torn bool
}

func openFileSink(path string) (*fileSink, error) {
	s := &fileSink{path: path}
	if err := s.open(); err != nil {
		return nil, err
	}
	return s, nil
}

// open switches to the file that is at the path. It does not wait for the reader of a named pipe.
func (s *fileSink) open() error {
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	s.close()
	s.file = file
	return nil
}

// isRotated reports whether the open file is not the one at the path. A failure to look counts as that.
func (s *fileSink) isRotated() bool {
	atPath, _ := os.Stat(s.path)
	held, _ := s.file.Stat()
	return !os.SameFile(atPath, held)
}

func (s *fileSink) write(ctx context.Context, lines [][]byte) (int, error) {
	if s.isRotated() {
		if err := s.open(); err != nil {
			return 0, err
		}
	}
	file := s.file
	// A deadline in the past ends a write that is blocked on a full pipe.
	stop := context.AfterFunc(ctx, func() { _ = file.SetWriteDeadline(time.Unix(1, 0)) })
	defer stop()
	if s.torn {
		if _, err := file.WriteString("\n"); err != nil {
			return 0, err
		}
	}
	text := append(bytes.Join(lines, []byte("\n")), '\n')
	n, err := file.Write(text)
	s.torn = n > 0 && text[n-1] != '\n'
	return bytes.Count(text[:n], []byte("\n")), err
}

func (s *fileSink) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
