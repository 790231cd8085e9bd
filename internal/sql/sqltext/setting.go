package sqltext

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// Setting is a SET or RESET statement: Hive's `SET key=value`, or Flink's `SET 'key' = 'value'`.
type Setting struct {
	// Key is empty in a bare SET or RESET.
	Key, Value    string
	Assign, Reset bool
	// Quoted means that the value was one string.
	Quoted bool
	// Raw means that the value cannot be read as SQL, such as /data/*.csv, and was taken as it stands.
	Raw bool
}

// Setting reads the tokens as a SET or RESET. They are none if the key is several words, as in SET TIME ZONE.
func (ts Tokens) Setting() (Setting, bool) { return readSetting(slices.Values(ts)) }

// Setting reads the text as a single SET or RESET, whose value need not be SQL.
func (s *Scanned) Setting() (Setting, bool) {
	if s.err != nil {
		return s.rawSetting()
	}
	if s.statements != 1 {
		return Setting{}, false
	}
	withoutSemicolons := func(yield func(Token) bool) {
		for token := range s.All() {
			if !token.Is(";") && !yield(token) {
				return
			}
		}
	}
	return readSetting(withoutSemicolons)
}

// rawSetting takes all that follows the equals sign for the value, unless that has a quote before it
// or a semicolon in it.
func (s *Scanned) rawSetting() (Setting, bool) {
	valueStart := 0
	upToEquals := func(yield func(Token) bool) {
		for token := range s.All() {
			valueStart += len(token.Text)
			if !yield(token) || token.Is("=") {
				return
			}
		}
	}
	setting, ok := readSetting(upToEquals)
	if !ok || !setting.Assign || !utf8.ValidString(s.text) {
		return Setting{}, false
	}
	setting.Raw = true
	setting.Value = strings.TrimRight(strings.TrimSpace(s.text[valueStart:]), "; \t\r\n")
	startsWithQuote := strings.IndexAny(setting.Value, "'\"`") == 0
	return setting, !startsWithQuote && !strings.Contains(setting.Value, ";")
}

// readSetting holds no list of the tokens, since a value can have millions.
func readSetting(tokens iter.Seq[Token]) (Setting, bool) {
	var (
		setting          Setting
		key              strings.Builder
		value            settingValue
		hasVerb          bool
		hasKey, keyEnded bool
	)
	for token := range tokens {
		switch {
		case setting.Assign:
			value.add(token)
		case token.IsBlank():
			keyEnded = hasKey
		case !hasVerb && token.IsAny("SET", "RESET"):
			hasVerb = true
			setting.Reset = token.Is("RESET")
		case hasVerb && token.Is("="):
			setting.Assign = true
		case hasVerb && !keyEnded:
			hasKey = true
			key.WriteString(token.Value)
		default:
			return Setting{}, false
		}
	}
	setting.Key = key.String()
	setting.Value, setting.Quoted = value.result()
	isBadAssignment := setting.Assign && (setting.Key == "" || setting.Reset)
	return setting, hasVerb && !isBadAssignment
}

// settingValue gathers the tokens after a setting's equals sign.
type settingValue struct {
	text strings.Builder
	// count is of the tokens that are not blank. last is the last of them, which ends at end in text.
	count, end int
	last       Token
}

func (v *settingValue) add(token Token) {
	if token.IsBlank() && v.count == 0 {
		return
	}
	v.text.WriteString(token.Text)
	if !token.IsBlank() {
		v.count++
		v.end = v.text.Len()
		v.last = token
	}
}

// result returns the value of a single token, or else the text as written.
func (v *settingValue) result() (value string, quoted bool) {
	if v.count == 1 {
		// A session keeps its settings, and should not keep the whole statement with them.
		return strings.Clone(v.last.Value), v.last.Kind == String
	}
	return v.text.String()[:v.end], false
}

// BareKey takes Hive's namespace off the key of a setting or a variable. Here they all share one.
func BareKey(key string) string {
	for _, namespace := range []string{"hiveconf:", "hivevar:", "system:", "metaconf:"} {
		if len(key) > len(namespace) && strings.EqualFold(key[:len(namespace)], namespace) {
			return key[len(namespace):]
		}
	}
	return key
}
