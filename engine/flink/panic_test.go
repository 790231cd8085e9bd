package flink

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/internal/rest"
	"github.com/tailgate-sql/tailgate/internal/flow/panics"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestAPanicWhileAStatementStartsFailsOnlyThatStatement(t *testing.T) {
	_, user := connect(t, engine.SessionInfo{})
	// The job's ID is logged on the goroutine that starts the statement.
	_, err := user.Session.Execute(t.Context(), engine.Request{SQL: "SELECT 1", Log: func(string) { panic("boom") }})
	caught, _ := errors.AsType[*panics.Error](err)
	testkit.Equal(t, caught != nil && caught.Value == "boom", true)
	testkit.Equal(t, user.Run("SELECT 2"), "1 2")
}

func TestAPanicInTheBackgroundIsLogged(t *testing.T) {
	var log testkit.Output
	withoutClient := &driver{rest.Driver{Logger: slog.New(slog.NewTextHandler(&log, nil))}}
	s := &session{connector: &connector{driver: withoutClient}, ctx: t.Context()}
	s.closeInBackground(&operation{})
	s.background.Wait()
	testkit.Contains(t, log.String(), "panicked", "nil pointer", "closeInBackground")
}
