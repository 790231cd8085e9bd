package format

import (
	"bytes"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// This file rewrites what producers write though JSON forbids it, and for which the tokenizer has no option.

// nonFiniteWords are what Python and JavaScript's lenient encoders write, without quotes, for such floats.
var nonFiniteWords = [][]byte{[]byte("NaN"), []byte("Infinity"), []byte("-Infinity"), []byte("+Infinity")}

// standardJSON returns a message without a byte order mark, with quotes around NaN and Infinity, and with escapes for
// the control characters in its strings. It returns the message itself if that needs no change.
func standardJSON(message []byte) []byte {
	text := withoutByteOrderMark(message)
	// rewritten stands for text[:done].
	var rewritten []byte
	done := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString && c < ' ':
			rewritten = fmt.Appendf(append(rewritten, text[done:i]...), `\u%04x`, c)
			done = i + 1
		case !inString:
			if word := nonFiniteWordAt(text[i:]); word != nil {
				rewritten = fmt.Appendf(append(rewritten, text[done:i]...), `"%s"`, word)
				done = i + len(word)
				i = done - 1
			}
		}
	}
	if rewritten == nil {
		return text
	}
	return append(rewritten, text[done:]...)
}

// nonFiniteWordAt returns the one of nonFiniteWords that text starts with, or nil.
func nonFiniteWordAt(text []byte) []byte {
	for _, word := range nonFiniteWords {
		if text[0] == word[0] && bytes.HasPrefix(text, word) {
			return word
		}
	}
	return nil
}

// withoutByteOrderMark drops the mark that text may start with. If that is UTF-16's, it converts the text to UTF-8.
func withoutByteOrderMark(text []byte) []byte {
	const lowestFirstByte = 0xEF
	if len(text) == 0 || text[0] < lowestFirstByte {
		return text
	}
	converted, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), text) // These transformers never fail.
	return converted
}
