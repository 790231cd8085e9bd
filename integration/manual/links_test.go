package manual

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
)

var (
	linkPattern    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	headingPattern = regexp.MustCompile(`^#+ (.+)`)
	// notInAnchor matches what GitHub drops from a heading to make its anchor.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// link is a relative link. Its file is a path from the root of the repository, and its anchor may be empty.
type link struct{ file, anchor string }

func TestLinksResolve(t *testing.T) {
	followed := 0
	for _, source := range readManual(t) {
		for _, target := range source.links() {
			followed++
			if _, err := os.Stat(harness.Path(t, target.file)); err != nil {
				t.Errorf("%s links to %s, which does not exist", source.name, target.file)
				continue
			}
			if target.anchor != "" && !slices.Contains(readPage(t, target.file).anchors(), target.anchor) {
				t.Errorf("%s links to #%s in %s, which has no such heading", source.name, target.anchor, target.file)
			}
		}
	}
	if followed == 0 {
		t.Fatal("found no links")
	}
}

func TestIndexListsEveryPage(t *testing.T) {
	const index = "docs/README.md"
	listed := readPage(t, index).links()
	for _, p := range readManual(t) {
		if strings.HasPrefix(p.name, "docs/") && p.name != index && !slices.Contains(listed, link{file: p.name}) {
			t.Errorf("%s does not list %s", index, p.name)
		}
	}
}

// links returns the page's relative links, and leaves out those to other sites.
func (p page) links() (links []link) {
	for _, match := range linkPattern.FindAllStringSubmatch(strings.Join(p.prose, "\n"), -1) {
		if strings.Contains(match[1], "://") {
			continue
		}
		relative, anchor, _ := strings.Cut(match[1], "#")
		file := p.name
		if relative != "" {
			file = path.Join(path.Dir(p.name), relative)
		}
		links = append(links, link{file: file, anchor: anchor})
	}
	return links
}

// anchors returns the anchor of each of the page's headings.
func (p page) anchors() (anchors []string) {
	for _, line := range p.prose {
		if match := headingPattern.FindStringSubmatch(line); match != nil {
			words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
			anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
		}
	}
	return anchors
}
