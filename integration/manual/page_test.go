package manual

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const fence = "```"

// page is one Markdown file, split into its code blocks and the rest.
type page struct {
	// name is the file's path from the root of the repository.
	name   string
	blocks []block
	// prose has the lines outside the code blocks.
	prose []string
}

// block is one fenced code block.
type block struct {
	// position is FILE:LINE of the opening fence.
	position string
	language string
	text     string
	// output is the text of a `text` block that follows with no prose in between.
	output string
	// notRun is set by a comment on the line above: <!-- not run: the reason -->.
	notRun bool
}

// readManual reads the README, CONTRIBUTING.md and every page under docs.
func readManual(t *testing.T) []page {
	t.Helper()
	pages := []page{readPage(t, "README.md"), readPage(t, "CONTRIBUTING.md")}
	err := fs.WalkDir(os.DirFS(harness.Path(t, ".")), "docs", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".md") {
			pages = append(pages, readPage(t, name))
		}
		return err
	})
	testkit.Must(t, err)
	return pages
}

// readPage parses a file of the repository. It fails the test on an indented fence, whose block no check would see.
func readPage(t *testing.T, name string) page {
	t.Helper()
	parsed := page{name: name}
	lines := strings.Split(harness.ReadFile(t, harness.Path(t, name)), "\n")
	followsBlock := false
	for i := 0; i < len(lines); i++ {
		position := fmt.Sprint(name, ":", i+1)
		language, isFence := strings.CutPrefix(lines[i], fence)
		if !isFence {
			if strings.HasPrefix(strings.TrimSpace(lines[i]), fence) {
				t.Fatalf("%s: a code block must start in the first column", position)
			}
			parsed.prose = append(parsed.prose, lines[i])
			followsBlock = followsBlock && lines[i] == ""
			continue
		}

		length := slices.Index(lines[i+1:], fence)
		if length < 0 {
			t.Fatalf("%s: the code block is not closed", position)
		}
		text := strings.Join(lines[i+1:i+1+length], "\n") + "\n"
		if language == "text" && followsBlock {
			parsed.blocks[len(parsed.blocks)-1].output = text
		} else {
			notRun := i > 0 && strings.HasPrefix(lines[i-1], "<!-- not run: ")
			found := block{position: position, language: language, text: text, notRun: notRun}
			parsed.blocks = append(parsed.blocks, found)
		}
		followsBlock = true
		i += length + 1
	}
	return parsed
}
