package duck

import (
	"errors"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/column"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/internal/types/sqltype"
)

func TestAPanicInACallbackFailsOnlyItsStatement(t *testing.T) {
	db, err := Open("", nil)
	testkit.Must(t, err)
	defer db.Close()
	conn, err := db.Connect()
	testkit.Must(t, err)
	defer conn.Close()

	// The argument names the callback that panics.
	testkit.Must(t, conn.RegisterSource("faulty", func(step string) ([]sqltype.Field, bool, error) {
		if step == "bind" {
			panic(step)
		}
		return []sqltype.Field{{Name: "a", Type: sqltype.Type{Kind: sqltype.Int}}}, false, nil
	}))
	conn.Feed(func(step string) (Scan, error) {
		if step == "init" {
			panic(step)
		}
		return func() (*column.Vector, error) { panic(step) }, nil
	})

	for _, step := range []string{"bind", "init", "scan"} {
		err := conn.Exec(t.Context(), "FROM faulty('"+step+"')")
		failure, ok := errors.AsType[*engine.Error](err)
		if !ok {
			t.Fatalf("a panic in %s gave %v", step, err)
		}
		testkit.Equal(t, failure.Class, engine.Internal)
		testkit.Equal(t, failure.Message, "The stream failed with a panic: "+step)
		testkit.Must(t, conn.Exec(t.Context(), "SELECT 1"))
	}
}
