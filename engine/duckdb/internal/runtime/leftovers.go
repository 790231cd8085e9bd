package runtime

import (
	"os"
	"path/filepath"
	"strings"
)

// RemoveTemporaryFiles deletes what DuckDB had moved to disk when its process was killed, which would otherwise take
// room beyond temp_space. The database in the directory must not be open. A file that cannot be deleted stays.
func RemoveTemporaryFiles(directory string) {
	temporary := filepath.Join(directory, "tmp")
	entries, _ := os.ReadDir(temporary) // There is none until DuckDB first needs it.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "duckdb_temp_") {
			_ = os.Remove(filepath.Join(temporary, entry.Name()))
		}
	}
}
