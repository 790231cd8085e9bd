package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

const (
	maxKnown = 64
	// A shorter secret would be found in too many words, and a longer one is kept only in part.
	shortestKnown, longestKnown = 4, 4 << 10
)

// notSecrets are values that a key such as secret.enabled may have.
var notSecrets = []string{Mask, "true", "false", "none", "null"}

// Known holds the last secrets that one user has typed, to find them in a backend's messages,
// where they may stand without their names.
type Known struct {
	mu      sync.Mutex
	secrets []string
}

// LearnSQL notes the secrets of a statement.
func (k *Known) LearnSQL(statement *sqltext.Scanned) {
	masker{found: k.add, allowsSpaces: true}.sql(statement)
}

// LearnSettings notes the secrets among settings: whole values, and those within one, as in a URL.
func (k *Known) LearnSettings(settings map[string]string) {
	for key, value := range settings {
		masker{found: k.add}.text(value)
		if IsKey(key) {
			k.add(value)
		}
	}
}

func (k *Known) add(secret string) {
	secret = secret[:min(len(secret), longestKnown)]
	if len(secret) < shortestKnown || slices.Contains(notSecrets, strings.ToLower(secret)) {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if slices.Contains(k.secrets, secret) {
		return
	}
	if len(k.secrets) == maxKnown {
		k.secrets = k.secrets[1:]
	}
	k.secrets = append(k.secrets, strings.Clone(secret))
}

// excerpt is where DuckDB quotes a statement. It cuts that anywhere, in the middle of a secret too.
var excerpt = regexp.MustCompile(`\n+LINE \d+: [^\n]*\n *\^+`)

// Text masks the known secrets in a message, and those that the function Text finds.
func (k *Known) Text(text string) string {
	k.mu.Lock()
	secrets := slices.Clone(k.secrets)
	k.mu.Unlock()
	// The longest goes first, since one may be a part of another.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	if len(secrets) > 0 {
		text = excerpt.ReplaceAllString(text, "")
	}
	return Text(text)
}
