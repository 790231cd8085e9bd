package ledger

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/internal/sessions/upkeep"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

var (
	crash          = Loss{IsCrash: true, Message: "The worker crashed"}
	crashWithUsers = Loss{IsCrash: true, HadStatements: true, Message: "The worker crashed"}
)

// permit returns a run that is not at work yet.
func (s *server) permit(name string) upkeep.Run {
	s.t.Helper()
	run, err := s.Database("a").Permit(s.t.Context(), view(name, "ada"))
	testkit.Must(s.t, err)
	return run
}

func TestThreeCrashesAtWorkFailAViewUntilItIsResumed(t *testing.T) {
	s := newServer(t, roomy)
	for range maxCrashes {
		run := s.start("a", "guilty", "ada")
		run.EndWork(false)
		s.start("a", "waiting", "ada").EndWork(false)
		testkit.Must(t, run.BeginWork())
		s.Database("a").Lose(crash)
	}
	testkit.Fails(t, s.startError("a", "guilty", "ada"), "at work in 3 crashes", "The worker crashed")
	s.start("a", "waiting", "ada")
	s.create("a", "guilty", "ada")
}

func TestProgressAndKillsDoNotCount(t *testing.T) {
	s := newServer(t, roomy)
	for range 5 * maxCrashes {
		s.start("a", "killed", "ada")
		s.Database("a").Lose(Loss{})
		run := s.start("a", "busy", "ada")
		run.EndWork(true)
		testkit.Must(t, run.BeginWork())
		s.Database("a").Lose(crash)
	}
	testkit.Equal(t, s.databases["a"].suspects["killed"], nil)
	testkit.Equal(t, s.databases["a"].suspects["busy"].counted, 1)
}

func TestSuspectsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, roomy)
		s.start("a", "guilty", "ada")
		s.start("a", "slow", "ada")
		s.Database("a").Lose(crash)
		for range maxCrashes - 1 {
			s.start("a", "guilty", "ada")
			slow, outcome := s.permit("slow"), make(chan error)
			go func() { outcome <- slow.BeginWork() }()
			synctest.Wait()
			s.Database("a").Lose(crash)
			testkit.Fails(t, <-outcome, "canceled")
		}
		testkit.Fails(t, s.startError("a", "guilty", "ada"), "3 crashes")
		s.start("a", "slow", "ada")
	})
}

func TestUsersCrashesDoNotFailAView(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(t, roomy)
		for range 10 * maxCrashes {
			run := s.permit("slow")
			go func() { _ = run.BeginWork() }() // It fails where the view is held back.
			time.Sleep(holdTime / 2)
			s.Database("a").Lose(crashWithUsers)
		}
		s.start("a", "slow", "ada")
	})
}

func TestRunningStatementsDoNotHideAViewThatCrashes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newServer(t, roomy), time.Now()
		for range 2 * maxCrashes {
			s.start("a", "guilty", "ada")
			s.Database("a").Lose(crashWithUsers)
		}
		testkit.Fails(t, s.startError("a", "guilty", "ada"), "6 crashes")
		testkit.Equal(t, time.Since(began), maxCrashes*holdTime)
	})
}
