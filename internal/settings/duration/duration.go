// Package duration reads the timeouts that users give in session settings.
package duration

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// iso8601 captures the days, and the rest in a form that Go can read.
var iso8601 = regexp.MustCompile(`^p(?:(\d{1,4})d)?(?:t((?:\d+h)?(?:\d+m)?(?:\d+(?:\.\d+)?s)?))?$`)

// Parse reads Go's form, ISO-8601 or bare milliseconds. It refuses a negative duration.
func Parse(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(inGoForm(strings.ToLower(text)))
	if err != nil || duration < 0 {
		return 0, errors.New("want a duration such as 30s, PT30S or 30000, or 0 for no timeout")
	}
	return duration, nil
}

func inGoForm(text string) string {
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		return text + "ms"
	}
	parts := iso8601.FindStringSubmatch(text)
	if parts == nil {
		return text
	}
	days, err := strconv.Atoi(parts[1])
	if err != nil {
		return parts[2]
	}
	return strconv.Itoa(days*24) + "h" + parts[2]
}

// Shorter returns the shorter of two timeouts. Zero means none.
func Shorter(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}
