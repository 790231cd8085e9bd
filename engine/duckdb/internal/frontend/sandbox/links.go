package sandbox

import (
	"os"
	"path/filepath"
	"strings"
)

// linkCache maps each directory that one statement has named to where its symbolic links lead.
// An INSERT may name thousands of files.
type linkCache map[string]string

// resolve follows the symbolic links in as much of an absolute path as exists.
func (cache linkCache) resolve(path string) string {
	directory, name := filepath.Split(path)
	if cache[directory] == "" {
		cache[directory] = resolveDirectory(directory)
	}
	path = filepath.Join(cache[directory], name)
	// One system call tells that the file is no link, whereas EvalSymlinks makes one for each part.
	if _, err := os.Readlink(path); err != nil {
		return path
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path
	}
	return target
}

// resolveDirectory follows links part by part. From the first part that does not exist, it keeps the rest as written.
func resolveDirectory(directory string) string {
	resolved := "/"
	for rest := directory; rest != ""; {
		part, after, _ := strings.Cut(rest, "/")
		next, err := filepath.EvalSymlinks(filepath.Join(resolved, part))
		if err != nil {
			return filepath.Join(resolved, rest)
		}
		resolved = next
		rest = after
	}
	return resolved
}
