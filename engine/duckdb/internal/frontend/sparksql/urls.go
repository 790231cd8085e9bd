package sparksql

import (
	"fmt"
	"regexp"
)

func urlFunctions() table {
	const (
		encoded     = "replace(replace(replace(url_encode($1), '%20', '+'), '%2A', '*'), '~', '%7E')"
		isMalformed = `NOT regexp_full_match($1, '(?:[^%]|%[0-9A-Fa-f]{2})*')`
		// Java reads %+1 as a number too.
		hasSign = `regexp_matches($1, '%[+-][0-9A-Fa-f]')`
	)
	decoded := failIf(isMalformed, "The URL has a % without two hexadecimal digits", "url_decode(replace($1, '+', ' '))")
	decodedOrNull := "CASE WHEN " + hasSign + " OR NOT " + isMalformed + " THEN " + decoded + " END"
	return table{
		"url_encode":     takes(String).keeps(encoded),
		"url_decode":     takes(String).keeps(decoded),
		"try_url_decode": takes(String).keeps(decodedOrNull),

		"parse_url try_parse_url": takes(String, constant(String), optional(constant(String))).with(parseURL),
	}
}

// These follow java.net.URI. They leave out addresses of IPv6, and URLs such as mailto:ada, for which we fail.
const (
	urlCharacter = `(?:[\w.!~*''()&=+$,;@-]|%[0-9A-Fa-f]{2}|[^\x00-\x9F\pZ])`
	urlPath      = `(?:/(?:[:/]|` + urlCharacter + `)*)?`
	urlText      = `(?:[:/?\[\]]|` + urlCharacter + `)*`
	// knownURL has a scheme and an authority, or else it is relative.
	knownURL = `(?:[A-Za-z][A-Za-z0-9+.-]*://(?::|` + urlCharacter + `)+` + urlPath +
		`|` + urlCharacter + `*` + urlPath + `)(?:\?` + urlText + `)?(?:#` + urlText + `)?`
	// neverInURL matches what makes any URL invalid.
	neverInURL = `[\x00-\x20"<>\\^{|}\x60]`

	hostLabel = `[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?`
	lastLabel = `[A-Za-z](?:[A-Za-z0-9-]*[A-Za-z0-9])?`
	hostByte  = `0*(?:25[0-5]|2[0-4]\d|1?\d?\d)`
	hostName  = `(?:` + hostByte + `\.){3}` + hostByte +
		`|(?:(?:` + hostLabel + `\.)+` + lastLabel + `|` + hostLabel + `)\.?`
	urlStart  = `^[^:/?#]+://`
	hostEnd   = `(?::\d{0,9})?(?:[/?#]|$)`
	pathStart = `^(?:[^:/?#]+://[^/?#]*)?`
)

// urlParts has a pattern for each part, whose group is the part. It does not match if the part is missing.
var urlParts = map[string]string{
	"PROTOCOL":  `^([^:/?#]+):`,
	"AUTHORITY": urlStart + `([^/?#]*)`,
	"USERINFO":  urlStart + `([^/?#@]*)@(?:` + hostName + `)` + hostEnd,
	"HOST":      urlStart + `(?:[^/?#@]*@)?(` + hostName + `)` + hostEnd,
	"PATH":      pathStart + `([^?#]*)`,
	"FILE":      pathStart + `([^#]*)`,
	"QUERY":     `^[^?#]*\?([^#]*)`,
	"REF":       `#(.*)`,
}

// plainKey matches the keys that mean themselves in the pattern that Spark makes of them.
var plainKey = regexp.MustCompile(`^[\w-]*$`)

func parseURL(c *call) expr {
	pattern, ok := urlParts[c.args[1].literal]
	if !ok {
		return refuse("the part %s of a URL", c.args[1].literal)
	}
	if len(c.args) == 3 {
		if c.args[1].literal != "QUERY" || !plainKey.MatchString(c.args[2].literal) {
			return refuse("%s with the key %s for the part %s", c.name, c.args[2].literal, c.args[1].literal)
		}
		pattern = `^[^?#]*\?(?:[^#&]*&)*?` + c.args[2].literal + `=([^&#]*)`
	}
	part := fmt.Sprintf("regexp_extract_all($1, '%s', 1)[1]", pattern)
	template := failIf("NOT regexp_full_match($1, '"+knownURL+"') OR starts_with($1, '//')",
		"The URL is invalid, or of a form that "+c.name+" does not support", part)
	if c.name == "try_parse_url" {
		template = "CASE WHEN NOT regexp_matches($1, '" + neverInURL + "') THEN " + template + " END"
	}
	return sql(String, template, c.args[0])
}
