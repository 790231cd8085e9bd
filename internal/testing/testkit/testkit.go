// Package testkit holds the assertions and waits that tests share.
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
	poll := time.NewTicker(5 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(time.Minute); !holds(); <-poll.C {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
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
