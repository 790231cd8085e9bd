// Package testkit holds what the tests of all packages share: assertions and waits (testkit.go, the place to start),
// child processes, certificates, and an issuer of tokens.
package testkit

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"
)

// Must fails the test on an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Equal fails the test unless got and want are deeply equal.
func Equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if !reflect.DeepEqual(got, want) {
		tb.Fatalf("\n got: %.2000s\nwant: %.2000s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// Contains fails the test unless text has every part.
func Contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Fatalf("want %q in:\n%.4000s", part, text)
		}
	}
}

// Fails fails the test unless err is an error whose text has every part.
func Fails(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	if err == nil {
		tb.Fatalf("want an error with %q, got none", parts)
	}
	Contains(tb, err.Error(), parts...)
}

// Eventually polls until holds is true, for up to a minute.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	Within(tb, time.Minute, what, holds)
}

// Within polls until holds is true, and fails the test after the limit. It asks less often as the wait grows long, to
// leave the CPU to whatever it waits for.
func Within(tb testing.TB, limit time.Duration, what string, holds func() bool) {
	tb.Helper()
	const shortestPause, longestPause = 5 * time.Millisecond, 200 * time.Millisecond
	began := time.Now()
	for !holds() {
		waited := time.Since(began)
		if waited > limit {
			tb.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(max(waited/50, shortestPause), longestPause))
	}
}

// Get returns the status and the body at url, and leaves no connection open.
func Get(tb testing.TB, url string) (int, string) {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, url, http.NoBody)
	Must(tb, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	Must(tb, err)
	body, err := io.ReadAll(response.Body)
	Must(tb, errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(body)
}
