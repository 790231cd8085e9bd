package login

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// verifierOn returns a verifier that finds the keys of an issuer by discovery, with network in place of sockets.
func verifierOn(t *testing.T, issuer string, network *direct) *tokenVerifier {
	verifier, err := newTokenVerifier(config.JWT{Issuer: issuer, Audience: testkit.Audience}, quiet)
	testkit.Must(t, err)
	verifier.keys.(*keyServer).transport = strictTransport{network}
	return verifier
}

func verify(t *testing.T, verifier *tokenVerifier, token string) error {
	_, err := verifier.Authenticate(t.Context(), auth.Credentials{Token: token})
	return err
}

func TestAWithdrawnKeyStopsWorkingThoughNoTokenNamesANewOne(t *testing.T) {
	issuer := testkit.StartIssuer(t)
	synctest.Test(t, func(t *testing.T) {
		verifier := verifierOn(t, issuer.URL, &direct{handler: issuer.Config.Handler})
		token := issuer.Token(t, "ada", nil)
		testkit.Must(t, verify(t, verifier, token))
		issuer.Rotate(t)
		<-time.After(keyLifetime + time.Second)
		testkit.Fails(t, verify(t, verifier, token), "not signed with a key")
	})
}

func TestTheLastKeysServeThroughAnOutageOfADay(t *testing.T) {
	issuer := testkit.StartIssuer(t)
	synctest.Test(t, func(t *testing.T) {
		network := &direct{handler: issuer.Config.Handler}
		verifier := verifierOn(t, issuer.URL, network)
		testkit.Must(t, verify(t, verifier, issuer.Token(t, "ada", nil)))
		network.down = true
		<-time.After(longestOutage)
		testkit.Must(t, verify(t, verifier, issuer.Token(t, "ada", nil)))
		<-time.After(time.Second)
		testkit.Fails(t, verify(t, verifier, issuer.Token(t, "ada", nil)), "openid-configuration: i/o timeout")
	})
}

func TestOnlyUsableKeysForSignaturesAreTaken(t *testing.T) {
	document := string(testkit.StartIssuer(t).Keys())
	keys, err := parseKeys([]byte(strings.Replace(document, "future", "RSA", 1)))
	testkit.Must(t, err)
	testkit.Equal(t, len(keys), 1)
	_, err = parseKeys([]byte(strings.Replace(document, `"kty":"EC"`, `"kty":"EC","use":"enc"`, 1)))
	testkit.Fails(t, err, "no public key for signatures")
}

func TestABadAnswerToDiscoveryIsNamed(t *testing.T) {
	issuer := testkit.StartIssuer(t)
	document := func(issuer, keysURL string) string {
		return fmt.Sprintf(`{"issuer": %q, "jwks_uri": %q}`, issuer, keysURL)
	}
	good := document(issuer.URL, issuer.URL+"/keys")
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusFound, good, "openid-configuration: HTTP status 302"},
		{http.StatusOK, "<html>", "names no jwks_uri with https"},
		{http.StatusOK, "{}", "names no jwks_uri with https"},
		{http.StatusOK, strings.Repeat(" ", maxDocumentBytes) + good, "names no jwks_uri with https"},
		{http.StatusOK, document(issuer.URL, "http://issuer.invalid/keys"), "names no jwks_uri with https"},
		{http.StatusOK, document(issuer.URL+"/", issuer.URL+"/keys"), "auth.jwt.issuer must spell the same"},
	} {
		requests := 0
		network := &direct{handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})}
		testkit.Fails(t, verify(t, verifierOn(t, issuer.URL, network), issuer.Token(t, "ada", nil)), c.want)
		testkit.Equal(t, requests, 1)
	}
}
