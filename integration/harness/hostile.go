package harness

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// These statements each bring down a worker in their own way. Run them only on a server from [ServeCapped].
const (
	OverflowsTheStack = "SELECT json_contains(repeat('[', 200000) || repeat(']', 200000), '2')"
	OutgrowsItsMemory = "SELECT len(range(500000000))"
	IgnoresACancel    = "SELECT sum(levenshtein(repeat('a', 10000 + i::INT), repeat('b', 10000))) FROM range(2000) t(i)"
	// InvalidatesTheDatabase needs a sequence named counter.
	InvalidatesTheDatabase = "FROM range(nextval('counter'))"
)

// ServeCapped is [ServeYAML] for a server none of whose processes can take more than 6 GiB,
// whatever its supervisor does.
func ServeCapped(tb testing.TB, yaml string, flags ...string) *Server {
	tb.Helper()
	if RaceDetector {
		tb.Skip("the race detector maps more than the cap for itself")
	}
	const script = `ulimit -d 6291456 && exec "$@"`
	serve := ServeArguments(append(flags, "--config", ConfigFile(tb, yaml))...)
	return ServeCommand(tb, Command(tb, "sh", append([]string{"-c", script, "sh", Binary(tb)}, serve...)...))
}

// FillDisk takes all the room that is left on a disk from testkit.OnSmallDisk, and returns the file that has it.
func FillDisk(tb testing.TB, directory string) (filler string) {
	tb.Helper()
	const blockSize, mostBlocks = 1 << 20, 512
	file, err := os.OpenFile(filepath.Join(directory, "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testkit.Must(tb, err)
	defer func() { testkit.Must(tb, file.Close()) }()
	block := make([]byte, blockSize)
	for i := 0; i < mostBlocks && err == nil; i++ {
		_, err = file.Write(block)
	}
	testkit.Fails(tb, err, syscall.ENOSPC.Error())
	return file.Name()
}
