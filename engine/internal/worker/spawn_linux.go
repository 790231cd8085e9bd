package worker

import "syscall"

// ownProgram returns a path that names the running program even after an upgrade has replaced its file.
func ownProgram() (string, error) { return "/proc/self/exe", nil }

// childAttributes keep a terminal's signals from the worker, and end it with the server even if it cannot run.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
