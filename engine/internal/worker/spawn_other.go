//go:build !linux

package worker

import (
	"os"
	"syscall"
)

// ownProgram returns the path of the running program.
func ownProgram() (string, error) { return os.Executable() }

// childAttributes keep a terminal's signals from the worker.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
