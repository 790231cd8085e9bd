package testkit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// smallDiskVariable tells a test that it is the copy with mounts of its own.
const smallDiskVariable = "TESTKIT_OWN_MOUNTS"

// OnSmallDisk calls test with a directory that is a file system of so many bytes, in memory. For that it runs the
// calling top-level test again, in a process whose mounts nobody else sees. It skips where the system allows none.
func OnSmallDisk(t *testing.T, bytes int64, test func(directory string)) {
	t.Helper()
	if os.Getenv(smallDiskVariable) != "" {
		directory := t.TempDir()
		if err := syscall.Mount("tmpfs", directory, "tmpfs", 0, fmt.Sprint("size=", bytes)); err != nil {
			t.Skip("no file system can be mounted:", err)
		}
		t.Cleanup(func() { Must(t, syscall.Unmount(directory, syscall.MNT_DETACH)) })
		test(directory)
		return
	}
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), smallDiskVariable+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := again.CombinedOutput()
	_, hasFailed := errors.AsType[*exec.ExitError](err)
	switch {
	case hasFailed:
		t.Fatalf("%s", output)
	case err != nil:
		t.Skip("a process cannot have mounts of its own:", err)
	case !strings.Contains(string(output), "--- PASS: "+t.Name()):
		t.Skipf("%s", output)
	}
}
