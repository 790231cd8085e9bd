package gateway_test

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/gateway"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/internal/security/htpasswd"
	"github.com/tailgate-sql/tailgate/internal/testing/fakeengine"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
	"github.com/tailgate-sql/tailgate/thrift/tcli"
)

// byRiddle is an embedder's authenticator.
// The password is the name after "sesame-", and the name's first letter is a group.
type byRiddle struct{}

func (r byRiddle) Authenticate(ctx context.Context, c auth.Credentials) (auth.Identity, error) {
	if c.User == "outage" {
		return auth.Identity{}, errors.New("cannot check " + c.Password)
	} else if c.Password != "sesame-"+c.User {
		return auth.Identity{}, auth.ErrRejected
	}
	return r.Lookup(ctx, c.User)
}

func (byRiddle) Lookup(_ context.Context, user string) (auth.Identity, error) {
	return auth.Identity{User: user, Groups: []string{user[:1]}}, nil
}

func startGuarded(t *testing.T, changes ...func(*config.Config)) *server {
	return startWith(t, func(options *gateway.Options) {
		options.Authenticators = []auth.Authenticator{byRiddle{}}
		options.Config.Audit.File = filepath.Join(t.TempDir(), "audit.jsonl")
		for _, change := range changes {
			change(options.Config)
		}
	})
}

func known(user string) thrift.Endpoint {
	return thrift.Endpoint{User: user, Password: "sesame-" + user}
}

func basic(user, password string) http.Header {
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}}
}

// enter returns who the engine sees, or the refusal.
func (s *server) enter(endpoint thrift.Endpoint, settings map[string]string) string {
	endpoint.Address = s.Addr().String()
	c, err := thrift.Connect(s.t.Context(), endpoint, settings)
	if err != nil {
		return err.Error()
	}
	testkit.Must(s.t, c.Close(s.t.Context()))
	return s.engine.LastSession.Load().User
}

func (s *server) enterByHTTP(header http.Header) string {
	c, _ := s.dialHTTP("/", header)
	if _, err := c.OpenSession(s.t.Context(), &tcli.TOpenSessionReq{Username: new("root")}); err != nil {
		return err.Error()
	}
	return s.engine.LastSession.Load().User
}

func (s *server) askAdmin(path string, header http.Header, config *tls.Config) string {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet,
		map[bool]string{true: "http://", false: "https://"}[config == nil]+s.AdminAddr().String()+path, http.NoBody)
	testkit.Must(s.t, err)
	request.Header, request.Close = header, true
	response, err := (&http.Transport{TLSClientConfig: config}).RoundTrip(request)
	testkit.Must(s.t, err)
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(body)
}

func TestClosedByDefault(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", "gateway.invalid:0"} {
		for key, set := range map[string]func(*config.Config){
			"listen":       func(c *config.Config) { c.Listen = address },
			"admin.listen": func(c *config.Config) { c.Admin.Listen = address },
		} {
			options := testOptions(t, &fakeengine.Engine{})
			set(options.Config)
			testkit.Fails(t, gateway.Check(options), key+": "+address+" is not a loopback address", "auth.anonymous")
			options.Authenticators = []auth.Authenticator{byRiddle{}}
			testkit.Must(t, gateway.Check(options))
			options.Authenticators, options.Config.Auth.Anonymous = nil, true
			testkit.Must(t, gateway.Check(options))
		}
	}
}

func TestEveryMethodOnEveryInterface(t *testing.T) {
	issuer, file := testkit.StartIssuer(t), filepath.Join(t.TempDir(), "users")
	_, err := htpasswd.Set(file, "ada", "pässword")
	testkit.Must(t, err)
	s := startGuarded(t, func(c *config.Config) {
		c.Auth.PasswordFile, c.Auth.JWT = file, config.JWT{Issuer: issuer.URL, Audience: testkit.Audience}
	})
	token := issuer.Token(t, "tess", nil)
	for _, c := range []struct{ user, password, want, status string }{
		{"ada", "pässword", "ada", "200"},
		{"root", token, "tess", "200"},
		{"bob", "sesame-bob", "bob", "200"},
		{"ada", "password", "name or the password is wrong", "401"},
		{"nobody", "pässword", "name or the password is wrong", "401"},
		{"late", issuer.Token(t, "tess", map[string]any{"exp": 1}), "token has expired", "401"},
		{"outage", "hunter2", "cannot be checked now", "503"},
	} {
		testkit.Contains(t, s.enter(thrift.Endpoint{User: c.user, Password: c.password}, nil), c.want)
		testkit.Contains(t, s.enter(thrift.Endpoint{User: c.user, Password: c.password, NoSASL: true}, nil), c.want)
		testkit.Contains(t, s.enterByHTTP(basic(c.user, c.password)), c.want)
		testkit.Equal(t, s.askAdmin("/metrics", basic(c.user, c.password), nil)[:3], c.status)
	}
	bearer := http.Header{"Authorization": {"bearer " + token}}
	testkit.Equal(t, []string{s.enterByHTTP(bearer), s.askAdmin("/metrics", bearer, nil)[:3]}, []string{"tess", "200"})
	testkit.Contains(t, s.enterByHTTP(http.Header{}), "401", "needs a login")
	testkit.Contains(t, s.enter(thrift.Endpoint{User: "root", NoSASL: true}, nil), "needs a login")
	s.engine.Unhealthy.Store(true)
	testkit.Equal(t, s.askAdmin("/metrics", http.Header{}, nil)[:3]+s.askAdmin("/healthz", http.Header{}, nil)[:3],
		"401200")
	testkit.Equal(t, s.askAdmin("/readyz", http.Header{}, nil),
		"503 Service Unavailable not ready; the server's log says why\n")

	_, err = htpasswd.Set(file, "new", "comer")
	testkit.Must(t, err)
	testkit.Equal(t, s.enter(thrift.Endpoint{User: "new", Password: "comer"}, nil), "new")
	testkit.Must(t, os.WriteFile(file, []byte("broken"), 0o600))
	testkit.Equal(t, s.enter(thrift.Endpoint{User: "new", Password: "comer"}, nil), "new")
	testkit.Must(t, os.WriteFile(file, nil, 0o600))
	testkit.Contains(t, s.enter(thrift.Endpoint{User: "new", Password: "comer"}, nil), "wrong")

	written := s.finish()
	testkit.Contains(t, written, `"outcome":"ok","user":"tess"`, `"interface":"admin","method":"jwt"`,
		`"interface":"nosasl","method":"password_file"`,
		`"outcome":"refused","user":"nobody"`, "password_file: no such user")
	for _, secret := range []string{"pässword", "sesame", "hunter2", token[:40]} {
		testkit.Equal(t, strings.Contains(written, secret), false)
	}
}

// finish closes the server, and returns its audit log and then its own.
func (s *server) finish() string {
	testkit.Must(s.t, s.Close(s.t.Context()))
	events, err := os.ReadFile(s.config.Audit.File)
	testkit.Must(s.t, err)
	return string(events) + s.log.String()
}

func TestAnonymousBesideAMethodCannotChooseItsName(t *testing.T) {
	s := startGuarded(t, func(c *config.Config) { c.Auth.Anonymous = true })
	testkit.Equal(t, []string{
		s.enter(thrift.Endpoint{}, nil),
		s.enter(thrift.Endpoint{User: "root", NoSASL: true}, nil),
		s.enterByHTTP(http.Header{}),
		s.enter(known("ada"), nil),
	},
		[]string{"anonymous", "anonymous", "anonymous", "ada"})
	testkit.Contains(t, s.enter(thrift.Endpoint{User: "root", Password: "x"}, nil), "wrong")
	testkit.Contains(t, s.enter(thrift.Endpoint{}, map[string]string{"hive.server2.proxy.user": "root"}),
		"may not act for root")
}

func TestAHandleWorksOnlyForItsOwner(t *testing.T) {
	s := startGuarded(t)
	ada := s.dial(known("ada"))
	ada.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, nil)
	testkit.Equal(t, s.engine.LastSession.Load().User, "ada")
	operation := ada.execute("endless rows:1 stall", false)
	byHTTP, _ := s.dialHTTP("/", basic("bob", "sesame-bob"))
	for _, bob := range []*client{s.dial(known("bob")), byHTTP} {
		for _, refusal := range []string{
			bob.failed(bob.fetch(operation)),
			bob.failed(bob.CancelOperation(t.Context(), &tcli.TCancelOperationReq{OperationHandle: operation})),
			bob.failed(bob.CloseOperation(t.Context(), &tcli.TCloseOperationReq{OperationHandle: operation})),
			bob.failed(bob.ExecuteStatement(t.Context(), &tcli.TExecuteStatementReq{SessionHandle: ada.session})),
			bob.failed(bob.GetTables(t.Context(), &tcli.TGetTablesReq{SessionHandle: ada.session})),
			bob.failed(bob.CloseSession(t.Context(), &tcli.TCloseSessionReq{SessionHandle: ada.session})),
		} {
			testkit.Equal(t, refusal, "42501 The handle belongs to another user")
		}
	}
	stranger := s.dial(thrift.Endpoint{NoSASL: true})
	testkit.Contains(t, stranger.failed(stranger.fetch(operation)), "28000")
	_, err := stranger.fetch(operation)
	testkit.Fails(t, err, "lost the connection")
	s.dial(known("ada")).expectPage(next(operation), 0, "1")
	testkit.Contains(t, s.finish(), `"event":"handle","outcome":"refused","user":"bob"`)
}

func TestCancelOverNoSASLLogsInAgain(t *testing.T) {
	s := startGuarded(t)
	c, err := thrift.Connect(t.Context(), thrift.Endpoint{
		Address:  s.Addr().String(),
		User:     "ada",
		Password: "sesame-ada",
		NoSASL:   true,
	}, nil)
	testkit.Must(t, err)
	operation, err := c.Submit(t.Context(), "stall |")
	testkit.Must(t, err)
	testkit.Must(t, operation.Cancel(t.Context()))
	_, err = operation.Wait(t.Context())
	testkit.Fails(t, err, "cancelled")
}

func TestTheCookieOfALoginOpensNoOtherDoor(t *testing.T) {
	s := startGuarded(t)
	c, p := s.dialHTTP("/", basic("ada", "sesame-ada"))
	c.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, nil)
	cookie := http.Header{"Cookie": {p.last.Get("Set-Cookie")}}
	testkit.Equal(t, s.enterByHTTP(cookie), "ada")
	testkit.Equal(t, s.askAdmin("/metrics", cookie, nil)[:3], "401")
	cookie["Authorization"] = basic("ada", "wrong")["Authorization"]
	testkit.Contains(t, s.enterByHTTP(cookie), "401")
}

func clientTLS(t *testing.T, authority, own *testkit.Identity) *tls.Config {
	files := &config.ClientTLS{CAFile: authority.CertFile}
	if own != nil {
		files.CertFile, files.KeyFile = own.CertFile, own.KeyFile
	}
	loaded, err := files.Load()
	testkit.Must(t, err)
	return loaded
}

func TestMutualTLSAndNewCertificatesWithoutARestart(t *testing.T) {
	first, second, clients := testkit.NewAuthority(t), testkit.NewAuthority(t), testkit.NewAuthority(t)
	own, ada := first.Issue(t, "server"), clients.Issue(t, "ada")
	s := startServer(t, func(c *config.Config) {
		c.TLS = config.ServerTLS{CertFile: own.CertFile, KeyFile: own.KeyFile, ClientCAFile: clients.CertFile}
		c.Auth.ClientCertificate = true
	})
	for _, noSASL := range []bool{false, true} {
		enter := func(config *tls.Config) string {
			return s.enter(thrift.Endpoint{User: "root", NoSASL: noSASL, TLS: config}, nil)
		}
		testkit.Equal(t, enter(clientTLS(t, first, ada)), "ada")
		testkit.Contains(t, enter(nil), "only TLS")
		testkit.Contains(t, enter(clientTLS(t, first, nil)), "needs a client certificate")
		testkit.Equal(t, strings.Contains(enter(clientTLS(t, first, second.Issue(t, "root"))), ":"), true)
	}
	testkit.Contains(t, s.enterByHTTP(basic("root", "x")), "403", "only TLS")
	status := func(path string, own *testkit.Identity) string {
		return s.askAdmin(path, http.Header{}, clientTLS(t, first, own))[:3]
	}
	testkit.Equal(t, []string{status("/metrics", ada), status("/metrics", nil), status("/healthz", nil)},
		[]string{"200", "403", "200"})

	lasting := s.dial(thrift.Endpoint{TLS: clientTLS(t, first, ada)})
	lasting.open(tcli.TProtocolVersion_HIVE_CLI_SERVICE_PROTOCOL_V10, nil)
	renewed := second.Issue(t, "server")
	testkit.Must(t, os.Rename(renewed.CertFile, own.CertFile))
	testkit.Equal(t, s.enter(thrift.Endpoint{TLS: clientTLS(t, first, ada)}, nil), "ada")
	testkit.Contains(t, s.log.String(), "the earlier ones stay")
	testkit.Must(t, os.Rename(renewed.KeyFile, own.KeyFile))
	testkit.Equal(t, s.enter(thrift.Endpoint{TLS: clientTLS(t, second, ada)}, nil), "ada")
	testkit.Contains(t, s.enter(thrift.Endpoint{TLS: clientTLS(t, first, ada)}, nil), "unknown authority")
	// The wait is long enough for the socket to be watched, which must leave TLS usable.
	lasting.expectPage(next(lasting.execute("sleep:60ms | sleep:60ms rows:1", false)), 0, "1")
}

func TestPlaintextBesideTLS(t *testing.T) {
	authority := testkit.NewAuthority(t)
	own := authority.Issue(t, "server")
	s := startGuarded(t, func(c *config.Config) {
		c.TLS = config.ServerTLS{CertFile: own.CertFile, KeyFile: own.KeyFile, AllowPlaintext: true}
	})
	secured := known("bob")
	secured.TLS = clientTLS(t, authority, nil)
	testkit.Equal(t, fmt.Sprint(s.enter(known("ada"), nil), s.enter(secured, nil)), "adabob")
}
