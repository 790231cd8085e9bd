package engine

import "testing"

func TestPatternMatches(t *testing.T) {
	for _, c := range []struct {
		pattern Pattern
		name    string
		want    bool
	}{
		{"", "anything", true}, {"%", "", true}, {".*", "a", true}, {"or*", "orders", true},
		{"ORDERS", "orders", true}, {"order", "orders", false}, {"rders", "orders", false},
		{"or_ers", "orders", true}, {"_", "é", true}, {"__", "é", false},
		{`a\_b`, "a_b", true}, {`a\_b`, "axb", false}, {`a\%`, "ab", false}, {`a\`, `a\`, true},
		{"a.b", "axb", false}, {"%a%ab", "aaaab", true}, {"%a%b", "aaaa", false},
		{Literal(`a.*%_\`), `a.*%_\`, true}, {Literal("a*"), "ab", false},
	} {
		if got := c.pattern.Matches(c.name); got != c.want {
			t.Errorf("%q matches %q: got %v", c.pattern, c.name, got)
		}
	}
}

func TestPatternLike(t *testing.T) {
	for pattern, want := range map[Pattern]string{"": "%", "A.*b*": "a%b%", `a\_b_\x`: `a\_b_x`, Literal(`*%\`): `*\%\\`} {
		if got := pattern.Like(); got != want {
			t.Errorf("%q is spelled %q, want %q", pattern, got, want)
		}
	}
}
