package audit

import (
	"bytes"
	"context"
	"os"
	"syscall"
	"time"
)

// fileSink follows its path, so that a file can be rotated by renaming it.
type fileSink struct {
	path string
	file *os.File
	// torn means that a write has ended in the middle of a line.
	torn bool
}

func openFileSink(path string) (*fileSink, error) {
	s := &fileSink{path: path}
	return s, s.open()
}

// open does not wait for the reader of a named pipe.
func (s *fileSink) open() error {
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err == nil {
		s.close()
		s.file = file
	}
	return err
}

func (s *fileSink) write(ctx context.Context, lines [][]byte) (int, error) {
	atPath, _ := os.Stat(s.path)
	if held, _ := s.file.Stat(); !os.SameFile(atPath, held) {
		if err := s.open(); err != nil {
			return 0, err
		}
	}
	file := s.file
	defer context.AfterFunc(ctx, func() { _ = file.SetWriteDeadline(time.Unix(1, 0)) })()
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
