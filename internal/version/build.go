package version

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

const unknown = "unknown"

// A build outside git can set these with -ldflags "-X". dirty is "true" or "false".
var commit, commitTime, dirty string

// source is the state of the repository that a binary was built from. What is not known is empty.
type source struct{ commit, time, dirty string }

// Revision returns the commit that this binary was built from, or "unknown".
func Revision() string { return cmp.Or(builtFrom().commit, unknown) }

// Report describes this binary in several lines, of which the first is Product and Number.
func Report() string { return builtFrom().report() }

func builtFrom() source {
	var settings []debug.BuildSetting
	if info, ok := debug.ReadBuildInfo(); ok {
		settings = info.Settings
	}
	return choose(source{commit, commitTime, dirty}, settings)
}

// choose returns what the linker has set if that has a commit, and otherwise what Go has stamped into the binary.
// It never mixes the two, as Go's stamp may be of another repository that the sources were unpacked into.
func choose(linked source, settings []debug.BuildSetting) source {
	if linked.commit != "" {
		return linked
	}
	stamp := map[string]string{}
	for _, setting := range settings {
		stamp[setting.Key] = setting.Value
	}
	return source{stamp["vcs.revision"], stamp["vcs.time"], stamp["vcs.modified"]}
}

const reportFormat = `%s %s
commit:      %s
dirty:       %s
commit time: %s
go:          %s
platform:    %s/%s
`

func (s source) report() string {
	return fmt.Sprintf(reportFormat, Product, Number,
		cmp.Or(s.commit, unknown), cmp.Or(s.dirty, unknown), cmp.Or(s.time, unknown),
		runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
