// Package redact takes passwords and tokens out of text. It knows them by the names that they are given under.
//
// [Text] is for a message or a value, [SQL] for a statement, and [Known] finds secrets that
// come back without their names. A statement can have megabytes, so none of them uses a regular expression to search.
package redact

import (
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "******"

// A secret's name, without its dots, dashes and underscores, has one of keyParts in it or ends in one of keyEnds.
var (
	keyParts = []string{
		"password", "passwd", "secret", "credential", "jaas", "userinfo",
		"apikey", "accesskey", "privatekey", "accountkey", "keystorekey", "encryptionkey", "keypem",
	}
	keyEnds = []string{"token", "pwd", "authorization"}
)

const (
	longestKey  = 200
	shortestJWT = 20
	// longestURLLogin is how far after :// a password is looked for.
	longestURLLogin = 512

	blanks = " \t\r\n"
	quotes = "'\"`"
)

// IsKey reports whether a setting or an option of that name holds a secret.
func IsKey(name string) bool {
	name = strings.TrimSpace(name)
	if len(name) > longestKey {
		return false
	}
	letters := make([]byte, 0, longestKey)
	for _, c := range []byte(name) {
		if !isKeyByte(c) && c != ':' {
			return false
		}
		if isLetterOrDigit(c) {
			letters = append(letters, toLower(c))
		}
	}
	plain := string(letters)
	return slices.ContainsFunc(keyParts, func(part string) bool { return strings.Contains(plain, part) }) ||
		slices.ContainsFunc(keyEnds, func(end string) bool { return strings.HasSuffix(plain, end) })
}

// toLower is right for ASCII letters, and leaves digits as they are.
func toLower(c byte) byte { return c | 0x20 }

func isLetterOrDigit(c byte) bool {
	return 'a' <= toLower(c) && toLower(c) <= 'z' || '0' <= c && c <= '9'
}

func isKeyByte(c byte) bool { return isLetterOrDigit(c) || c == '_' || c == '.' || c == '-' }

// keySize returns how many bytes at the start of text could be the name of a setting.
func keySize(text string) int {
	size := 0
	for size < len(text) && isKeyByte(text[size]) {
		size++
	}
	return size
}

// Text masks the secrets in a message or a value. It leaves a comparison such as token = 'x' alone.
func Text(text string) string { return masker{found: ignoreSecret}.text(text) }

func ignoreSecret(string) {}

// masker masks secrets, and tells found of each.
type masker struct {
	found func(secret string)
	// allowsSpaces also takes key = value, as connection strings have it.
	allowsSpaces bool
}

func (m masker) text(text string) string {
	var masked strings.Builder
	copied := 0
	for at := 0; at < len(text); {
		wordEnd := at + keySize(text[at:])
		if wordEnd == at {
			at++
			continue
		}
		start, end := m.secretAfter(text[at:wordEnd], text[wordEnd:])
		at = wordEnd
		if start >= end {
			continue
		}
		secret := text[wordEnd+start : wordEnd+end]
		m.found(strings.Trim(secret, quotes))
		masked.WriteString(text[copied : wordEnd+start])
		masked.WriteString(maskLike(secret))
		at = wordEnd + end
		copied = at
	}
	if copied == 0 {
		return text
	}
	return masked.String() + text[copied:]
}

// secretAfter returns where the secret is that word announces, counted from the start of rest.
// The range is empty if there is none. A JWT is the word itself, so its start is negative.
func (m masker) secretAfter(word, rest string) (start, end int) {
	switch {
	case strings.HasPrefix(word, "eyJ") && len(word) >= shortestJWT && strings.Contains(word, "."):
		return -len(word), 0
	case strings.HasPrefix(rest, "://"):
		return passwordInURL(rest)
	case rest == "":
		return 0, 0
	}
	// A key in quotes is SQL's 'key' = value or JSON's "key": value, and both may have spaces.
	value, sign, allowsSpaces := rest, "=", m.allowsSpaces
	switch rest[0] {
	case '\'':
		value, allowsSpaces = rest[1:], true
	case '"':
		value, sign, allowsSpaces = rest[1:], ":", true
	}
	if allowsSpaces {
		value = strings.TrimLeft(value, blanks)
	}
	value, isAssigned := strings.CutPrefix(value, sign)
	if !isAssigned || !IsKey(word) {
		return 0, 0
	}
	if allowsSpaces {
		value = strings.TrimLeft(value, blanks)
	}
	start = len(rest) - len(value)
	return start, start + valueSize(value)
}

// valueSize returns the size of the value at the start of text.
// A quote need not end, since an error may show only a part of a statement.
func valueSize(text string) int {
	if text == "" || !strings.ContainsAny(text[:1], quotes) {
		if end := strings.IndexAny(text, blanks+`,;&'"`); end >= 0 {
			text = text[:end]
		}
		return len(strings.TrimRight(text, ")]"))
	}
	quote := text[0]
	for i := 1; i < len(text); i++ {
		isEscape := text[i] == '\\' || quote == '\'' && strings.HasPrefix(text[i:], "''")
		if isEscape {
			i++
		} else if text[i] == quote {
			return i + 1
		}
	}
	return len(text)
}

// passwordInURL returns where the password is in text, which starts with ://.
// A slash may be part of a password, but not of one that starts like a port.
func passwordInURL(text string) (start, end int) {
	text = text[:min(len(text), longestURLLogin)]
	if blank := strings.IndexAny(text, blanks); blank >= 0 {
		text = text[:blank]
	}
	user, password, _ := strings.Cut(text[len("://"):], ":")
	afterDigits := strings.TrimLeft(password, "0123456789")
	isPort := afterDigits != password && strings.IndexAny(afterDigits, `/?;,'"`) == 0
	if isPort || strings.ContainsAny(user, "/?") {
		return 0, 0
	}
	start = len(text) - len(password)
	return start, start + strings.LastIndexByte(password, '@')
}

// maskLike returns Mask in the quotes that the secret has.
func maskLike(secret string) string {
	if quote := secret[:1]; strings.ContainsAny(quote, quotes) {
		return quote + Mask + quote
	}
	return Mask
}
