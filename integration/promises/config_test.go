//go:build interop

package promises

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestConfigurationKeysAndVariablesStillExist(t *testing.T) {
	againstEachRelease(t, func(t *testing.T, release, current build) {
		words := release.findInSource(t, ".", `yaml:"(\w+)`)
		var releasedKeys, currentKeys []string
		for _, section := range release.configurationSections(t, words) {
			releasedKeys = append(releasedKeys, section.keys...)
			answer := current.tryKeys(t, section.place, words)
			currentKeys = append(currentKeys, section.place.knownKeys(answer, words)...)
		}
		expectKept(t, "configuration keys", releasedKeys, currentKeys)
		expectVariablesKept(t, release, current, releasedKeys)
	})
}

const (
	// unknownWord is a key that no section has. It also serves as the name of an entry, such as an engine's.
	unknownWord = "NAME"
	// listItem, as a step of a place, goes into a list.
	listItem = "[]"
)

// place is where a value stands in a configuration file.
type place struct {
	// engineType is set for a place within an engine, and steps then start inside that engine.
	engineType string
	steps      []string
}

func (p place) below(step string) place {
	return place{p.engineType, slices.Concat(p.steps, []string{step})}
}

func (p place) String() string {
	name := strings.Join(p.steps, ".")
	if p.engineType != "" {
		return name + " (" + p.engineType + ")"
	}
	return name
}

// inMessages returns the place as the messages of `tailgate config check` spell it.
func (p place) inMessages() string {
	steps := keep(p.steps, func(step string) bool { return step != listItem })
	if p.engineType != "" {
		steps = slices.Insert(steps, 0, "engines", unknownWord)
	}
	return strings.Join(steps, ".")
}

// document returns a whole configuration that has the keys at this place, and nothing else.
func (p place) document(keys map[string]any) map[string]any {
	var value any = keys
	for _, step := range slices.Backward(p.steps) {
		if step == listItem {
			value = []any{value}
		} else {
			value = map[string]any{step: value}
		}
	}
	top := value.(map[string]any)
	if p.engineType == "" {
		return top
	}
	top["type"] = p.engineType
	return map[string]any{"engines": map[string]any{unknownWord: top}}
}

// tryKeys returns what `tailgate config check` says of a file that has all the words as keys at one place.
func (b build) tryKeys(t *testing.T, at place, words []string) (answer string) {
	keys := map[string]any{unknownWord: nil}
	for _, word := range words {
		keys[word] = nil
	}
	text, err := json.Marshal(at.document(keys))
	testkit.Must(t, err)
	return b.output(t, "config", "check", harness.ConfigFile(t, string(text)))
}

// refuses reports whether an answer of tryKeys calls the word an unknown key.
func (p place) refuses(answer, word string) bool {
	return strings.Contains(answer, fmt.Sprintf("unknown key %q", p.below(word).inMessages()))
}

// knownKeys returns the full names of the words that an answer of tryKeys takes for keys of a section at this place.
func (p place) knownKeys(answer string, words []string) (keys []string) {
	// Unless this is refused, the place is no section, or the check has stopped before it got there.
	if !p.refuses(answer, unknownWord) {
		return nil
	}
	for _, word := range words {
		if !p.refuses(answer, word) {
			keys = append(keys, p.below(word).String())
		}
	}
	return keys
}

// section is a place that has a fixed set of keys.
type section struct {
	place place
	keys  []string
}

var engineTypeList = regexp.MustCompile(`unknown type .*; this program has (.*)`)

// configurationSections finds all the build's sections, those of each type of engine too, by trying the words as keys.
func (b build) configurationSections(t *testing.T, words []string) []section {
	answer := b.output(t, "config", "check", harness.ConfigFile(t, "engines: {e: {type: "+unknownWord+"}}"))
	engineTypes := engineTypeList.FindStringSubmatch(answer)
	if engineTypes == nil {
		t.Fatalf("found no types of engine in: %s", answer)
	}
	sections := b.sectionsFrom(t, place{}, words)
	for engineType := range strings.SplitSeq(engineTypes[1], ", ") {
		sections = append(sections, b.sectionsFrom(t, place{engineType: engineType}, words)...)
	}
	return sections
}

// sectionsFrom returns the sections at a place and below it.
func (b build) sectionsFrom(t *testing.T, at place, words []string) []section {
	if at.String() == "engines" {
		return nil // Its keys depend on the engine's type.
	}
	answer := b.tryKeys(t, at, words)
	if len(at.steps) > 10 {
		t.Fatalf("cannot tell what %s takes from: %s", at, answer)
	}
	switch {
	case at.refuses(answer, unknownWord):
		sections := []section{{at, at.knownKeys(answer, words)}}
		for _, word := range words {
			if !at.refuses(answer, word) {
				sections = append(sections, b.sectionsFrom(t, at.below(word), words)...)
			}
		}
		return sections
	case strings.Contains(answer, "line 1: "+at.inMessages()+": want a list"):
		return b.sectionsFrom(t, at.below(listItem), words)
	case strings.Contains(answer, "line 1: "+at.inMessages()+": want "):
		return nil // It takes a plain value.
	}
	// It takes any key, so it is a map.
	return b.sectionsFrom(t, at.below(unknownWord), words)
}
