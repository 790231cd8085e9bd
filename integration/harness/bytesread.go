package harness

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// BytesRead returns how many bytes the server and its child processes have read from sockets and files, as Linux
// counts them.
func (s *Server) BytesRead() (total int64) {
	s.tb.Helper()
	processes := []string{strconv.Itoa(s.PID())}
	childLists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.PID()))
	testkit.Must(s.tb, err)
	for _, list := range childLists {
		processes = append(processes, strings.Fields(ReadFile(s.tb, list))...)
	}
	for _, process := range processes {
		var read int64
		_, err := fmt.Sscanf(ReadFile(s.tb, "/proc/"+process+"/io"), "rchar: %d", &read)
		testkit.Must(s.tb, err)
		total += read
	}
	return total
}
