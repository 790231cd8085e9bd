package panics

import (
	"errors"
	"io"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestAPanicBecomesAnErrorWithItsStack(t *testing.T) {
	err := Catch(func() error { panic("boom") })
	testkit.Fails(t, err, "panic: boom")
	caught, _ := errors.AsType[*Error](err)
	testkit.Contains(t, caught.Stack, "TestAPanicBecomesAnErrorWithItsStack")
}

func TestAnOrdinaryOutcomePassesThrough(t *testing.T) {
	testkit.Must(t, Catch(func() error { return nil }))
	testkit.Equal(t, Catch(func() error { return io.EOF }), io.EOF)
}
