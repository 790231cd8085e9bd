package main

import (
	"fmt"
	"testing"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/enginetest"
)

func TestContract(t *testing.T) {
	enginetest.Run(t, enginetest.Fixture{
		Start:   func(*testing.T) engine.Engine { return &countdown{} },
		Count:   func(n int) string { return fmt.Sprintf("COUNTDOWN %d", n) },
		Stalled: "COUNTDOWN 1 1h",
		Invalid: "SELECT 1",
		Values:  map[string]string{"COUNTDOWN 2": `[{"n": 2}, {"n": 1}]`},

		CheckMemory: true,
	})
}
