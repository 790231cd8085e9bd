package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tailgate-sql/tailgate/engine/internal/pool"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func configure(t *testing.T, url, keys string, charset Charset) (*Client, error) {
	config := pool.DefaultConfig()
	testkit.Must(t, yaml.Unmarshal(fmt.Appendf(nil, "{backends: [%q], %s}", url, keys), &config))
	testkit.Must(t, config.Check(pool.NormaliseURL))
	return NewClient(config, charset)
}

// get fails the test if the call is repeated.
func get(t *testing.T, url, keys string, charset Charset) (Reply, error) {
	client, err := configure(t, url, keys, charset)
	testkit.Must(t, err)
	defer client.Close()
	return client.DoWithRetry(t.Context(), Request{Method: http.MethodGet, URL: url}, func(line string) { t.Fatal(line) })
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func echo(w http.ResponseWriter, r *http.Request) {
	_, password, _ := r.BasicAuth()
	_, _ = fmt.Fprint(w, r.Header.Get("Authorization"), "|", password)
}

func TestKeysThatHTTPCannotCarry(t *testing.T) {
	for keys, want := range map[string]string{
		"tls: {}":                        "tls: needs backends that start with https://",
		"username: a":                    "password: is missing",
		"username: 'a:b', password: c":   "username: HTTP's Basic login allows no colon",
		"username: a, password: sesame€": "password: it or the username has a character outside Latin-1",
	} {
		_, err := configure(t, "http://unused.invalid", keys, Latin1)
		testkit.Fails(t, err, want)
	}
}

func TestTheHeaderOfEachLogin(t *testing.T) {
	authority := testkit.NewAuthority(t)
	backend, mutual := authority.ServeBackend(t, http.HandlerFunc(echo)), authority.MutualKeys(t)
	for _, c := range []struct {
		keys    string
		charset Charset
		want    string
	}{
		{"", UTF8, "|"},
		{"token: a.b-c", UTF8, "Bearer a.b-c|"},
		{"username: a, password: 'é:'", UTF8, "Basic YTrDqTo=|é:"},
		{"username: a, password: 'é:'", Latin1, "Basic YTrpOg==|\xe9:"},
	} {
		reply, err := get(t, backend, mutual+", "+c.keys, c.charset)
		testkit.Must(t, err)
		testkit.Equal(t, string(reply.Body), c.want)
	}
}

func TestARefusedLoginNamesItsKeyAndShowsNoSecret(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(status); echo(w, r) })
		for keys, want := range map[string]string{
			"username: a, password: sesame": `"Basic [hidden]=|[hidden]"; ` +
				`the operator should check the engine's username and password`,
			"token: sesame": `"Bearer [hidden]|"; the operator should check the engine's token`,
		} {
			_, err := get(t, url, keys, UTF8)
			testkit.Fails(t, err, "refused Tailgate's own login", "not the user's fault", fmt.Sprint(status), want)
		}
	}
}

func TestAnExcerptShowsNoPartOfALongToken(t *testing.T) {
	reply, err := get(t, serve(t, echo), "token: "+strings.Repeat("sesame", 100), UTF8)
	testkit.Must(t, err)
	testkit.Equal(t, reply.Excerpt(), `HTTP status 200, "Bearer [hidden]|"`)
}

func TestARedirectIsNotFollowed(t *testing.T) {
	var calls atomic.Int64
	other := serve(t, func(http.ResponseWriter, *http.Request) { calls.Add(1) })
	redirecting := serve(t, http.RedirectHandler(other, http.StatusTemporaryRedirect).ServeHTTP)
	reply, err := get(t, redirecting, "token: sesame", UTF8)
	testkit.Must(t, err)
	testkit.Equal(t, []int{reply.Status, int(calls.Load())}, []int{http.StatusTemporaryRedirect, 0})
}

func TestAFailedHandshakeNamesItsKey(t *testing.T) {
	authority := testkit.NewAuthority(t)
	secured, stranger := authority.ServeBackend(t, http.HandlerFunc(echo)), testkit.NewAuthority(t).Issue(t, "stranger")
	trust := "ca_file: " + authority.CertFile
	for _, c := range []struct{ url, keys, problem, key string }{
		{"", "", "not trusted", "tls.ca_file"},
		{"", trust + ", server_name: other", "for another name", "tls.server_name"},
		{"", trust, "not the user's fault", "tls.cert_file"},
		{"", trust + ", cert_file: " + stranger.CertFile + ", key_file: " + stranger.KeyFile,
			"not the user's fault", "tls.cert_file"},
		{strings.Replace(serve(t, echo), "http:", "https:", 1), trust, "does not speak TLS", "backends"},
	} {
		url := cmp.Or(c.url, secured)
		client, err := configure(t, url, "tls: {"+c.keys+"}", UTF8)
		testkit.Must(t, err)
		_, err = client.Do(t.Context(), Request{Method: http.MethodPost, URL: url, Body: []byte("SELECT 1")})
		testkit.Fails(t, err, c.problem, c.key)
		failure, _ := errors.AsType[*pool.ConnectionError](err)
		testkit.Equal(t, failure.NotRun, true)
	}
}

func TestAnExpiredCertificateIsNotAskedForAgain(t *testing.T) {
	authority := testkit.NewAuthority(t)
	url := authority.ServeBackend(t, http.HandlerFunc(echo))
	client, err := configure(t, url, authority.MutualKeys(t), UTF8)
	testkit.Must(t, err)
	client.transport.TLSClientConfig.Time = func() time.Time { return time.Now().AddDate(1, 0, 0) }
	onRetry := func(line string) { t.Fatal(line) }
	_, err = client.DoWithRetry(t.Context(), Request{Method: http.MethodGet, URL: url}, onRetry)
	testkit.Fails(t, err, "its certificate is not valid", "expired")
}
