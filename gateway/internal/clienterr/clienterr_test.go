package clienterr

import (
	"errors"
	"fmt"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestTheSQLStateIsTheEnginesOrElseThatOfTheClass(t *testing.T) {
	own := &engine.Error{Class: engine.Invalid, SQLState: "42S02", Code: 7, Message: "no table"}
	testkit.Equal(t, Translate(fmt.Errorf("line 1: %w", own)),
		Report{Class: engine.Invalid, SQLState: "42S02", Code: 7, Message: "line 1: no table"})
	testkit.Equal(t, Translate(engine.Errorf(engine.Denied, "no")),
		Report{Class: engine.Denied, SQLState: "42501", Message: "no"})
	testkit.Equal(t, Translate(errors.New("bad \xff byte")), Report{SQLState: "HY000", Message: "bad \uFFFD byte"})
}
