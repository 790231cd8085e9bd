//go:build interop

package promises

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestCommandsAndFlagsStillExist(t *testing.T) {
	againstEachRelease(t, func(t *testing.T, release, current build) {
		expectKept(t, "commands and flags", release.commandsAndFlags(t), current.commandsAndFlags(t))
	})
}

var (
	commandList   = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	listedCommand = regexp.MustCompile(`(?m)^  (\S+)`)
	listedFlag    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
)

// commandsAndFlags reads the help of a command and of all below it. It returns each command, such as "tailgate sql",
// and each with each of its flags, such as "tailgate sql --execute" and "tailgate sql -e".
func (b build) commandsAndFlags(t *testing.T, words ...string) []string {
	help := b.output(t, slices.Concat(words, []string{"--help"})...)
	command := strings.Join(slices.Concat([]string{"tailgate"}, words), " ")
	found := []string{command}
	for _, flag := range listedFlag.FindAllStringSubmatch(help, -1) {
		short, long := flag[1], flag[2]
		found = append(found, command+" "+long)
		if short != "" {
			found = append(found, command+" "+short)
		}
	}
	if list := commandList.FindStringSubmatch(help); list != nil {
		for _, below := range listedCommand.FindAllStringSubmatch(list[1], -1) {
			found = append(found, b.commandsAndFlags(t, slices.Concat(words, below[1:])...)...)
		}
	}
	return found
}
