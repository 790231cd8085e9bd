package clientkeys

import (
	"slices"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/session"
)

func (f *fixture) expectStreamMode(want string) {
	f.t.Helper()
	f.expect(f.run("SET tailgate.stream.mode"), "tailgate.stream.mode "+want)
}

func TestFlinksRuntimeModeChoosesTheStreamMode(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		for _, step := range [][2]string{
			{"SET execution.runtime-mode=batch", "snapshot"},
			{"SET tailgate.stream.mode=FOLLOW", "follow"},
			{"SET 'execution.runtime-mode' = 'BATCH'", "snapshot"},
			{"SET flink.execution.runtime-mode=streaming", "auto"},
			{"SET hiveconf:execution.runtime-mode=batch", "snapshot"},
			{"RESET execution.runtime-mode", "auto"},
		} {
			f.run(step[0])
			f.expectStreamMode(step[1])
		}
		testkit.Equal(t, slices.Contains(f.local.Statements(), "SET execution.runtime-mode=batch"), true)

		_, err := f.session.Execute(f.client, session.Statement{SQL: "SET execution.runtime-mode=bacth"})
		testkit.Fails(t, err, "want batch, streaming or automatic")
		f.expectError(f.run("SET tailgate.stream.mode=batch"), "want auto, snapshot or follow")

		f.run("SET tailgate.engine=warehouse")
		f.run("SET execution.runtime-mode=batch")
		f.expectStreamMode("auto")
	})
}

func TestRuntimeModeAtLoginYieldsToTheStreamMode(t *testing.T) {
	withSession(t, func(t *testing.T, f *fixture) {
		testkit.Must(t, f.open(map[string]string{"set:hiveconf:execution.runtime-mode": "batch"}))
		f.expectStreamMode("snapshot")
		testkit.Must(t, f.open(map[string]string{"execution.runtime-mode": "batch", "tailgate.stream.mode": "follow"}))
		f.expectStreamMode("follow")
	})
}
