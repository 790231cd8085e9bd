package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
)

const globCharacters = "*?["

// Paths knows what no statement may reach.
type Paths struct {
	// Each is its parts in lower case, both as it is written and with its links followed.
	private, allowed [][]string
	workingDirectory string
}

// ownFiles are the places where a process finds its open files under other names.
var ownFiles = []string{"/proc", "/dev/fd", "/dev/stdin", "/dev/stdout", "/dev/stderr"}

// NewPaths takes a * at the end of a private path for any rest of a name.
func NewPaths(private, allowed []string) (p Paths, err error) {
	if p.workingDirectory, err = os.Getwd(); err != nil {
		return p, err
	}
	forms := func(paths []string) (all [][]string) {
		for _, path := range paths {
			all = append(all, partsOf(p.absolute(path)), partsOf(links{}.resolve(p.absolute(path))))
		}
		return all
	}
	p.private, p.allowed = forms(private), forms(allowed)
	for _, path := range ownFiles {
		p.private = append(p.private, partsOf(path))
	}
	return p, nil
}

// absolute does not clean the path, since .. after a link leads elsewhere.
func (p Paths) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return p.workingDirectory + "/" + path
}

func partsOf(path string) []string {
	return strings.FieldsFunc(strings.ToLower(filepath.Clean(path)), func(r rune) bool { return r == filepath.Separator })
}

// links has the directories that one statement has named, as they resolve. An INSERT may name thousands of files.
type links map[string]string

// resolve follows the links in as much of an absolute path as exists.
func (known links) resolve(path string) string {
	directory, name := filepath.Split(path)
	if known[directory] == "" {
		known[directory] = "/"
		for rest := directory; rest != ""; {
			part, after, _ := strings.Cut(rest, "/")
			next, err := filepath.EvalSymlinks(filepath.Join(known[directory], part))
			if err != nil {
				next, after = filepath.Join(known[directory], rest), ""
			}
			known[directory], rest = next, after
		}
	}
	path = filepath.Join(known[directory], name)
	if _, err := os.Readlink(path); err == nil {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
	}
	return path
}

// remote needs an extension, and none can be loaded.
var remote = regexp.MustCompile(`^(?:https?|s3)://`)

// refusePath passes one that is outside the allowed directories, which DuckDB then refuses. That matters for a string that may be only data.
func (r Rules) refusePath(path string) error {
	if remote.MatchString(path) {
		return nil
	}
	for _, spelling := range spellings(path) {
		spelling = r.Paths.absolute(spelling)
		glob := strings.IndexAny(spelling, globCharacters)
		climbs := glob >= 0 && slices.Contains(strings.Split(spelling[glob:], "/"), "..")
		if climbs || slices.ContainsFunc([]string{spelling, r.links.resolve(spelling), r.links.resolve(filepath.Clean(spelling))}, r.Paths.reaches) {
			return engine.Errorf(engine.Denied, "Cannot access %.300q: it is, holds or may match the server's own files", path)
		}
	}
	return nil
}

// spellings returns what DuckDB may make of a path.
func spellings(path string) []string {
	all := []string{path}
	for _, scheme := range []string{"file://localhost", "file:"} {
		if rest, found := strings.CutPrefix(path, scheme); found {
			all = append(all, rest)
		}
	}
	if rest, found := strings.CutPrefix(path, "~"); found {
		all = append(all, os.Getenv("HOME")+rest)
	}
	for _, spelling := range all {
		if strings.Contains(spelling, `\`) {
			all = append(all, strings.ReplaceAll(spelling, `\`, "/"))
		}
	}
	return all
}

// reaches holds for a directory above a private path too, since DuckDB reads and overwrites whole trees.
// DuckDB opens only what starts, before any wildcard, with an allowed directory or with one of its own paths.
func (p Paths) reaches(path string) bool {
	pattern := partsOf(path)
	startsWith := func(path []string) bool { return len(pattern) >= len(path) && slices.Equal(pattern[:len(path)], path) }
	if slices.ContainsFunc(p.private, startsWith) {
		return true
	}
	return slices.ContainsFunc(p.allowed, startsWith) && slices.ContainsFunc(p.private, func(path []string) bool {
		for i := range min(len(pattern), len(path)) {
			if pattern[i] == "**" {
				return true
			} else if !mayMatch(pattern[i], path[i]) {
				return false
			}
		}
		return true
	})
}

// unsure is where DuckDB's rules for a pattern differ from Go's: its ? is one byte, and it has other escapes and sets.
var unsure = regexp.MustCompile(`(?s)\[.*\]|\[.*|[?\\]`)

func mayMatch(pattern, name string) bool {
	if start, isPrefix := strings.CutSuffix(name, "*"); isPrefix {
		glob := strings.IndexAny(pattern, globCharacters)
		return strings.HasPrefix(pattern, start) || glob >= 0 && strings.HasPrefix(start, pattern[:glob])
	}
	matched, _ := filepath.Match(unsure.ReplaceAllString(pattern, "*"), name)
	return matched
}
