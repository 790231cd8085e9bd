package login

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/internal/security/htpasswd"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const office = "192.0.2.1:1"

// timeOf returns how long a login over HTTP takes, which must succeed.
func timeOf(t *testing.T, g *Gate, c auth.Credentials, held ...string) time.Duration {
	t.Helper()
	start := time.Now()
	_, _, err := g.AdmitAndRemember(t.Context(), "http", c, held...)
	testkit.Must(t, err)
	return time.Since(start)
}

// flood starts many failing logins from the office, and returns once they all wait.
func flood(t *testing.T, g *Gate, nameOf func(i int) string) (wait func()) {
	var guesses sync.WaitGroup
	for i := range 200 {
		guesses.Go(func() { timed(t, g, office, nameOf(i), "wrong") })
	}
	<-time.After(5 * time.Second)
	synctest.Wait()
	return guesses.Wait
}

func stranger(i int) string { return fmt.Sprint("user", i) }

func TestOthersFailuresDoNotSlowACorrectLogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := countingGate(t)
		for i := range 40 {
			timed(t, g, office, stranger(i), "wrong")
			timed(t, g, office, "", "wrong")
		}
		testkit.Equal(t, timed(t, g, office, "eve", "wrong"), "1s false")
		testkit.Equal(t, timed(t, g, office, "ada", "right"), "0s true")

		// Whoever has logged in from there before does not even queue.
		defer flood(t, g, stranger)()
		testkit.Equal(t, timed(t, g, office, "ada", "right"), "0s true")
		start := time.Now()
		_, err := g.Admit(t.Context(), "http", auth.Credentials{Address: office})
		testkit.Equal(t, err, ErrNoCredentials)
		testkit.Equal(t, time.Since(start), 0)
	})
}

func TestHangingUpOnAFailureGainsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, method := countingGate(t)
		for i := range 10_000 {
			ctx, hangUp := context.WithTimeout(t.Context(), time.Millisecond)
			_, _ = g.Admit(ctx, "sasl", auth.Credentials{Address: office, User: stranger(i), Password: "wrong"})
			hangUp()
		}
		// That is the free failures, the short penalties, and then four a second.
		if checks := method.checks.Load(); checks > 75 {
			t.Errorf("%d guesses were checked in ten seconds", checks)
		}
	})
}

func TestAClientThatIsLoggedInTakesNoTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := countingGate(t)
		ada := auth.Credentials{Address: "192.0.2.1:7", User: "ada", Password: "right"}
		_, ticket, err := g.AdmitAndRemember(t.Context(), "http", ada)
		testkit.Must(t, err)
		wait := flood(t, g, func(int) string { return "ada" })
		testkit.Equal(t, timeOf(t, g, ada), 0)
		elsewhere := ada
		elsewhere.Address = "192.0.2.1:8"
		testkit.Equal(t, timeOf(t, g, elsewhere, ticket), 0)
		wait()

		// A right guess is no faster than a wrong one, also on the socket of the login once that has seen a wrong one.
		testkit.Equal(t, timeOf(t, g, elsewhere), 8*time.Second)
		guess := ada
		guess.Password = "wrong"
		_, _, err = g.AdmitAndRemember(t.Context(), "http", guess)
		testkit.Equal(t, err, ErrWrongPassword)
		testkit.Equal(t, timeOf(t, g, ada), 8*time.Second)
	})
}

func gateWithKeyFile(t *testing.T, issuer *testkit.Issuer) (g *Gate, file string) {
	file = filepath.Join(t.TempDir(), "keys.json")
	testkit.Must(t, os.WriteFile(file, issuer.Keys(), 0o600))
	tokens := config.JWT{Issuer: issuer.URL, Audience: testkit.Audience, JWKSFile: file}
	g, err := New(config.Auth{Remember: time.Minute, JWT: tokens}, nil, quiet)
	testkit.Must(t, err)
	return g, file
}

func TestAGoodTokenTakesNoTurn(t *testing.T) {
	issuer := testkit.StartIssuer(t)
	synctest.Test(t, func(t *testing.T) {
		g, _ := gateWithKeyFile(t, issuer)
		defer flood(t, g, func(int) string { return "" })()
		token := issuer.Token(t, "ada", nil)
		testkit.Equal(t, timeOf(t, g, auth.Credentials{Address: office, Token: token}), 0)
		testkit.Equal(t, timed(t, g, office, "token", token), "0s true")
	})
}

func TestALoginWithAKnownKeyDoesNotWaitForAnothersFetch(t *testing.T) {
	issuer, other := testkit.StartIssuer(t), testkit.StartIssuer(t)
	other.Rotate(t)
	synctest.Test(t, func(t *testing.T) {
		network := &direct{handler: issuer.Config.Handler}
		verifier := verifierOn(t, issuer.URL, network)
		token := issuer.Token(t, "ada", nil)
		testkit.Must(t, verify(t, verifier, token))
		network.handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		// The first fetch is for an unknown key, and the second since the keys are stale.
		for _, cause := range []string{other.Token(t, "eve", nil), token} {
			<-time.After(keyLifetime * 2 / 3)
			var fetching sync.WaitGroup
			start := time.Now()
			fetching.Go(func() { _ = verify(t, verifier, cause) })
			synctest.Wait()
			testkit.Must(t, verify(t, verifier, token))
			testkit.Equal(t, time.Since(start), 0)
			fetching.Wait()
			testkit.Equal(t, time.Since(start), fetchTimeout)
		}
	})
}

// expectRevoked logs in, makes a change, and wants neither the ticket nor the credentials to work after that.
func expectRevoked(t *testing.T, g *Gate, c auth.Credentials, change func()) {
	t.Helper()
	_, ticket, err := g.AdmitAndRemember(t.Context(), "http", c)
	testkit.Must(t, err)
	_, isRemembered := g.Recall(ticket)
	testkit.Equal(t, isRemembered, true)
	change()
	_, isRemembered = g.Recall(ticket)
	testkit.Equal(t, isRemembered, false)
	_, _, err = g.AdmitAndRemember(t.Context(), "http", c, ticket)
	testkit.Equal(t, err != nil, true)
}

func TestAChangeToThePasswordFileEndsThatUsersLoginAtOnce(t *testing.T) {
	file := filepath.Join(t.TempDir(), "users")
	set := func(user, password string) {
		_, err := htpasswd.Set(file, user, password)
		testkit.Must(t, err)
	}
	as := func(user string) auth.Credentials {
		return auth.Credentials{Address: office, User: user, Password: "old"}
	}
	for _, user := range []string{"ada", "bob", "eve"} {
		set(user, "old")
	}
	g, err := New(config.Auth{Remember: time.Hour, PasswordFile: file}, nil, quiet)
	testkit.Must(t, err)
	_, adasTicket, err := g.AdmitAndRemember(t.Context(), "http", as("ada"))
	testkit.Must(t, err)
	expectRevoked(t, g, as("bob"), func() { set("bob", "new") })
	expectRevoked(t, g, as("eve"), func() { testkit.Must(t, htpasswd.Remove(file, "eve")) })
	_, isRemembered := g.Recall(adasTicket)
	testkit.Equal(t, isRemembered, true)
}

func TestAKeyThatLeavesTheFileEndsItsLoginsAtOnce(t *testing.T) {
	issuer := testkit.StartIssuer(t)
	g, file := gateWithKeyFile(t, issuer)
	expectRevoked(t, g, auth.Credentials{Address: office, Token: issuer.Token(t, "ada", nil)}, func() {
		issuer.Rotate(t)
		testkit.Must(t, os.WriteFile(file, append(issuer.Keys(), '\n'), 0o600))
	})
}
