package login

import (
	"context"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

var quiet = slog.New(slog.DiscardHandler)

type counting struct{ checks atomic.Int64 }

func (c *counting) Authenticate(_ context.Context, credentials auth.Credentials) (auth.Identity, error) {
	if c.checks.Add(1); credentials.Password != "right" {
		return auth.Identity{}, auth.ErrRejected
	}
	return auth.Identity{User: credentials.User}, nil
}

func countingGate(t *testing.T) (*Gate, *counting) {
	method := &counting{}
	g, err := New(config.Auth{Remember: time.Minute}, []auth.Authenticator{method}, quiet)
	testkit.Must(t, err)
	return g, method
}

func timed(t *testing.T, g *Gate, address, user, password string) string {
	start := time.Now()
	_, err := g.Admit(t.Context(), "sasl", auth.Credentials{Address: address, User: user, Password: password})
	return fmt.Sprint(time.Since(start), " ", err == nil)
}

func TestFailuresSlowOnlyTheirOwnAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := countingGate(t)
		var delays []string
		for i := range 10 {
			delays = append(delays, timed(t, g, fmt.Sprintf("[2001:db8::%d]:%d", i, i), []string{"ada", " ADA"}[i%2], "wrong"))
		}
		testkit.Equal(t, strings.ReplaceAll(strings.Join(delays, ""), "false", ""), "0s 0s 0s 250ms 500ms 1s 2s 4s 8s 8s ")
		testkit.Equal(t, timed(t, g, "192.0.2.1:1", "ada", "right"), "0s true")
		testkit.Equal(t, timed(t, g, "[2001:db8::1]:1", "bob", "right"), "0s true")
		testkit.Equal(t, timed(t, g, "[2001:db8::1]:1", "ada", "right"), "8s true")
		<-time.After(10 * time.Minute)
		testkit.Equal(t, timed(t, g, "[2001:db8::1]:1", "ada", "right"), "0s true")
	})
}

func TestGuessingInParallelOrAtManyNamesGainsLittle(t *testing.T) {
	for names, most := range map[int]int64{1: 20, 1000: 150} {
		synctest.Test(t, func(t *testing.T) {
			g, method := countingGate(t)
			var guesses sync.WaitGroup
			for i := range 1000 {
				guesses.Go(func() { timed(t, g, "192.0.2.1:1", fmt.Sprint("user", i%names), "wrong") })
			}
			synctest.Wait()
			testkit.Equal(t, timed(t, g, "192.0.2.2:1", "user0", "right"), "0s true")
			guesses.Wait()
			if checks := method.checks.Load(); checks > most {
				t.Errorf("%d guesses at %d names were checked in %s", checks, names, attemptTimeout)
			}
		})
	}
}

func TestAnAttemptThatGetsNoTurnIsRefusedUnchecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, method := countingGate(t)
		var guesses sync.WaitGroup
		defer guesses.Wait()
		for range 100 {
			guesses.Go(func() { timed(t, g, "192.0.2.1:1", "ada", "wrong") })
		}
		synctest.Wait()
		start := time.Now()
		_, err := g.Admit(t.Context(), "sasl", auth.Credentials{Address: "192.0.2.1:1", User: "ada", Password: "right"})
		testkit.Equal(t, err, ErrTooMany)
		testkit.Equal(t, time.Since(start), 25*time.Second)
		testkit.Equal(t, method.checks.Load() < 20, true)
	})
}

func TestALoginIsRememberedForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, method := countingGate(t)
		admit := func(password string) (string, error) {
			credentials := auth.Credentials{Address: "192.0.2.1:1", User: "ada", Password: password}
			_, ticket, err := g.AdmitAndRemember(t.Context(), "http", credentials)
			return ticket, err
		}
		ticket, _ := admit("right")
		_, err := admit("right")
		testkit.Must(t, err)
		refused, err := admit("wrong")
		testkit.Equal(t, err, ErrWrongPassword)
		identity, _ := g.Recall(ticket)
		_, recalled := g.Recall(refused)
		testkit.Equal(t, identity.User, "ada")
		testkit.Equal(t, recalled, false)
		testkit.Equal(t, method.checks.Load(), int64(2))
		<-time.After(time.Minute)
		_, recalled = g.Recall(ticket)
		testkit.Equal(t, recalled, false)
	})
}

func TestTokens(t *testing.T) {
	issuer, stranger := testkit.StartIssuer(t), testkit.StartIssuer(t)
	file := filepath.Join(t.TempDir(), "keys.json")
	testkit.Must(t, os.WriteFile(file, issuer.Keys(), 0o600))
	good := strings.Split(issuer.Token(t, "ada", nil), ".")
	withHeader := func(header, signature string) string {
		return base64.RawURLEncoding.EncodeToString([]byte(header)) + "." + good[1] + "." + signature
	}
	for _, c := range []config.JWT{{}, {JWKSURL: issuer.URL + "/keys"}, {JWKSFile: file}} {
		c.Issuer, c.Audience, c.GroupsClaim = issuer.URL, testkit.Audience, "realm.roles"
		method, err := newTokenVerifier(c, quiet)
		testkit.Must(t, err)
		token := issuer.Token(t, "ada", map[string]any{
			"aud":   []string{"other", testkit.Audience},
			"realm": map[string]any{"roles": []any{"lab", 7}},
		})
		identity, err := method.Authenticate(t.Context(), auth.Credentials{Token: token})
		testkit.Must(t, err)
		testkit.Equal(t, append(identity.Groups, identity.User), []string{"lab", "ada"})
		for token, want := range map[string]string{
			issuer.Token(t, "ada", map[string]any{"exp": time.Now().Add(-time.Minute).Unix()}): "has expired",
			issuer.Token(t, "ada", map[string]any{"exp": nil}):                                 "has no expiry",
			issuer.Token(t, "ada", map[string]any{"nbf": time.Now().Add(time.Hour).Unix()}):    "not valid yet",
			issuer.Token(t, "ada", map[string]any{"aud": "other"}):                             "another audience",
			issuer.Token(t, "ada", map[string]any{"iss": stranger.URL}):                        "another issuer",
			issuer.Token(t, "", nil):                                                            "no claim sub",
			stranger.Token(t, "ada", map[string]any{"iss": issuer.URL}):                         "not signed with a key",
			good[0] + "." + strings.Split(issuer.Token(t, "root", nil), ".")[1] + "." + good[2]: "not signed with a key",
			withHeader(`{"alg":"none"}`, ""):                                                    "is no JWT",
			withHeader(`{"alg":"HS256"}`, good[2]):                                              "is no JWT",
		} {
			_, err := method.Authenticate(t.Context(), auth.Credentials{Token: token})
			testkit.Fails(t, err, want)
		}
	}
	testkit.Equal(t, stranger.Fetches.Load(), 0)
}

// direct calls a handler without a socket, which a fake clock could not wait for.
type direct struct {
	handler http.Handler
	down    bool
}

func (d *direct) RoundTrip(r *http.Request) (*http.Response, error) {
	if d.down {
		return nil, os.ErrDeadlineExceeded
	}
	recorder := httptest.NewRecorder()
	d.handler.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

func TestKeysFollowTheIssuer(t *testing.T) {
	issuer := testkit.StartIssuer(t)
	synctest.Test(t, func(t *testing.T) {
		network := &direct{handler: issuer.Config.Handler}
		method := verifierOn(t, issuer.URL, network)
		passes := func(token string) bool {
			_, err := method.Authenticate(t.Context(), auth.Credentials{Password: token})
			return err == nil
		}
		first := issuer.Token(t, "ada", nil)
		testkit.Equal(t, passes(first), true)
		issuer.Rotate(t)
		second := issuer.Token(t, "ada", nil)
		testkit.Equal(t, passes(second), false)
		testkit.Equal(t, passes(second), false)
		testkit.Equal(t, issuer.Fetches.Load(), int64(1))
		<-time.After(2 * fetchInterval)
		testkit.Equal(t, passes(second), true)
		testkit.Equal(t, passes(first), false)

		issuer.Rotate(t)
		network.down = true
		<-time.After(2 * keyLifetime)
		testkit.Equal(t, passes(second), true)
		network.down = false
		<-time.After(2 * fetchInterval)
		testkit.Equal(t, passes(second), false)
	})
}

func TestBadMethodsNameTheirKey(t *testing.T) {
	const url, base = "ldap://localhost", "dc=example"
	for want, c := range map[string]config.Auth{
		"auth.password_file: open": {PasswordFile: filepath.Join(t.TempDir(), "absent")},
		"auth.ldap.url":            {LDAP: config.LDAP{UserBase: base}},
		"auth.ldap.user_base":      {LDAP: config.LDAP{URL: url}},
		"auth.ldap.user_filter":    {LDAP: config.LDAP{URL: url, UserBase: base, UserFilter: "uid={user}"}},
		"auth.ldap.user_dn":        {LDAP: config.LDAP{URL: url, UserDN: "uid=%s"}},
		"auth.ldap.bind_password":  {LDAP: config.LDAP{URL: url, UserBase: base, BindDN: "cn=x"}},
		"auth.ldap.tls: needs":     {LDAP: config.LDAP{URL: url, UserBase: base, TLS: &config.ClientTLS{}}},
		"auth.jwt.audience":        {JWT: config.JWT{Issuer: "https://localhost"}},
		"must be an https URL":     {JWT: config.JWT{Issuer: "http://issuer.invalid", Audience: "a"}},
	} {
		_, err := New(c, nil, quiet)
		testkit.Fails(t, err, want)
	}
}
