//go:build interop

package integration

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb"
	"github.com/tailgate-sql/tailgate/gateway"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestInteropSecurity(t *testing.T) {
	d := startSlapd(t)
	t.Run("LDAP", func(t *testing.T) { ldapLogins(t, d) })
	for _, driver := range jdbcDrivers {
		t.Run(driver.name, func(t *testing.T) { startDoor(t, d).tryJDBC(t, driver) })
	}
	t.Run("Python", func(t *testing.T) { startDoor(t, d).tryPython(t) })
	t.Run("beeline", func(t *testing.T) { startDoor(t, d).tryBeeline(t) })
	t.Run("FailedLoginsAreSlowed", failedLoginsAreSlowed)
	t.Run("ShareLevels", func(t *testing.T) { shareLevels(t, d) })
	t.Run("OwnAuthenticatorAndNewCertificate", ownAuthenticatorAndNewCertificate)
	t.Run("TopicsAndAuditOnKafka", topicsAndAuditOnKafka)
}

// door is a server with every method at once. It forgets a login at once, so that each cookie is stale when it comes back.
type door struct {
	*server
	authority, carol *testkit.Identity
	token            string
}

func startDoor(t *testing.T, d directory) door {
	authority, issuer := testkit.NewAuthority(t), testkit.StartIssuer(t)
	own := authority.Issue(t, "server")
	return door{authority: authority, carol: authority.Issue(t, "carol"), token: issuer.Token(t, "tess", nil), server: serveConfigured(t, fmt.Sprintf(`
tls: {cert_file: %s, key_file: %s, client_ca_file: %s, optional_client_certificate: true, allow_plaintext: true}
auth:
  password_file: %s
  ldap: {url: %s, %s user_base: '%s'}
  jwt: {issuer: %s, audience: %s}
  client_certificate: true
  remember: 1ns
access:
  rules: [{users: ["*"], engines: [local], read_only: true}]
  proxies: [{users: [ada], act_for: {users: [grace]}}]
  locked_settings: [tailgate.result.*, hive.*]`,
		own.CertFile, own.KeyFile, authority.CertFile, passwordFile(t, "ada"), d.plain, searchLogin, people, issuer.URL, testkit.Audience))}
}

// expectLogins takes pairs of an argument and what the client says to it.
func expectLogins(t *testing.T, client *exec.Cmd, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		client.Args = append(client.Args, c[0])
	}
	p := testkit.Start(t, client)
	testkit.Equal(t, p.Wait(t), 0)
	for i, c := range cases {
		if said := p.Await(t, fmt.Sprintf("(?m)^@%d: (.*)", i))[1]; !strings.Contains(said, c[1]) {
			t.Errorf("%s: want %q in %s", c[0], c[1], said)
		}
	}
}

func (d door) javaOptions(t *testing.T) (tls, mutualTLS string) {
	stores := t.TempDir()
	runJavaTool(t, "java", "secured/Stores.java", quickJVM, stores, backendStorePassword, d.authority.CertFile, d.carol.CertFile, d.carol.KeyFile)
	tls = ";ssl=true;sslTrustStore=" + stores + "/trust.p12;trustStorePassword=" + backendStorePassword
	return tls, tls + ";twoWay=true;sslKeyStore=" + stores + "/key.p12;keyStorePassword=" + backendStorePassword
}

func (d door) tryJDBC(t *testing.T, driver jdbcDriver) {
	const ada, http, noSASL = ";user=ada;password=file-ada", ";transportMode=http;httpPath=cliservice", ";auth=noSasl"
	tls, mutualTLS := d.javaOptions(t)
	cases := [][2]string{
		{ada, "ada 3"}, {ada + tls, "ada 3"}, {ada + tls + http, "ada 3"}, {ada + noSASL, "ada 3"}, {ada + tls + noSASL, "ada 3"},
		{";user=GRACE;password=ldap-grace" + tls, "grace 3"}, {";user=grace;password=ldap-grace" + http, "grace 3"},
		{";user=root;password=" + d.token + tls, "tess 3"}, {";user=root" + mutualTLS + http, "carol 3"},
		{ada + ";hive.server2.proxy.user=grace", "grace 3"}, {ada + ";hive.server2.proxy.user=root", "may not act for root"},
		{";user=eve;password=guess" + tls, "password is wrong"}, {";user=mallory;password=guess" + http, "401"}, {";user=root" + noSASL, "needs a login"},
		{ada + noSASL + "?tailgate.result.max_rows=1", "is locked"},
	}
	if strings.HasPrefix(driver.name, "HiveJDBC-4") {
		cases = append(cases, [2]string{";auth=jwt;jwt=" + d.token + tls + http, "tess 3"})
	}
	d.expectOfJDBC(t, driver, cases)
}

// expectOfJDBC takes the options of each URL.
func (d door) expectOfJDBC(t *testing.T, driver jdbcDriver, cases [][2]string) {
	for i := range cases {
		cases[i][0] = "jdbc:hive2://localhost:" + portOf(d.address) + "/default" + cases[i][0]
	}
	jars := installed(t, "INTEROP_JDBC_DRIVERS")
	classPath := filepath.Join(jars, driver.jar) + ":" + filepath.Join(jars, "slf4j-api-1.7.36.jar")
	expectLogins(t, command(t, "java", slices.Concat(quickJVM, []string{"-cp", classPath, testdataPath(t, "secured/Logins.java"), driver.class})...), cases)
}

const impyla, pyhive = `{"client": "impyla", `, `{"client": "pyhive", `

func (d door) expectOfPython(t *testing.T, cases [][2]string) {
	client := command(t, "python3", testdataPath(t, "secured/logins.py"), portOf(d.address), d.authority.CertFile)
	client.Env = append(client.Env, "PYTHONPATH="+installed(t, "INTEROP_PYTHON_CLIENTS"))
	expectLogins(t, client, cases)
}

func (d door) tryPython(t *testing.T) {
	d.expectOfPython(t, [][2]string{
		{impyla + `"auth_mechanism": "PLAIN", "user": "ada", "password": "file-ada"}`, "ada 3"},
		{impyla + `"auth_mechanism": "LDAP", "user": "grace", "password": "ldap-grace", "use_http_transport": true}`, "grace 3"},
		{impyla + `"auth_mechanism": "LDAP", "user": "grace", "use_http_transport": true}`, "401"},
		{impyla + `"auth_mechanism": "JWT", "jwt": "` + d.token + `", "use_http_transport": true}`, "tess 3"},
		{impyla + `"auth_mechanism": "NOSASL"}`, "needs a login"},
		{impyla + `"auth_mechanism": "PLAIN", "user": "ada", "password": "file-ada", "configuration": {"hive.server2.proxy.user": "grace"}}`, "grace 3"},
		{pyhive + `"auth": "LDAP", "username": "grace", "password": "ldap-grace"}`, "grace 3"},
		{pyhive + `"auth": "CUSTOM", "username": "root", "password": "` + d.token + `"}`, "tess 3"},
		{pyhive + `"auth": "CUSTOM", "username": "ada", "password": "guess"}`, "password is wrong"},
		{pyhive + `"auth": "NOSASL", "username": "ada"}`, "needs a login"},
		{pyhive + `"scheme": "https", "username": "ada", "password": "file-ada"}`, "ada 3"},
		{pyhive + `"certificate": "` + d.carol.BothFile + `"}`, "carol 3"},
	})
}

func (d door) tryBeeline(t *testing.T) {
	tls, _ := d.javaOptions(t)
	p := beeline(t, "jdbc:hive2://localhost:"+portOf(d.address)+"/default"+tls, "-p", "file-ada", "--force", "--outputformat=csv2",
		"-e", "SELECT 'I am ' || current_user() AS me", "-e", "CREATE TABLE t (a INT)", "-e", "SET tailgate.result.spool=true")
	p.Wait(t)
	testkit.Contains(t, p.String(), "I am ada", "ada may only read", "state=25006", "is locked")
}

// After five failures a login waits a second for its check, also one that is right. A slow machine only makes that longer.
func failedLoginsAreSlowed(t *testing.T) {
	events := filepath.Join(t.TempDir(), "audit.json")
	s := serveConfigured(t, fmt.Sprintf("auth: {password_file: %s}\naudit: {file: %s}", passwordFile(t, "ada", "bob"), events))
	d := door{server: s, authority: testkit.NewAuthority(t)}
	attempts := func(login, user string) [][2]string {
		wrong := [2]string{fmt.Sprintf(login, user, "guess"), "password is wrong"}
		return append(slices.Repeat([][2]string{wrong}, 5), [2]string{fmt.Sprintf(login, user, "file-"+user), user + " 3"})
	}
	d.expectOfJDBC(t, jdbcDrivers[0], attempts(";user=%s;password=%s", "ada"))
	d.expectOfPython(t, attempts(pyhive+`"auth": "CUSTOM", "username": %q, "password": %q}`, "bob"))
	s.Signal(t, os.Interrupt)
	s.Wait(t)

	lines, err := os.ReadFile(events)
	testkit.Must(t, err)
	checked := map[string][]time.Time{}
	for line := range bytes.Lines(lines) {
		var event audit.Event
		if testkit.Must(t, json.Unmarshal(line, &event)); event.Kind == audit.Login {
			checked[event.User] = append(checked[event.User], event.Time)
		}
	}
	for _, user := range []string{"ada", "bob"} {
		if at := checked[user]; len(at) != 6 || at[5].Sub(at[4]) < time.Second {
			t.Errorf("the logins of %s were checked at %v", user, at)
		}
	}
}

type apiKeys map[string]string

func (k apiKeys) Authenticate(_ context.Context, c auth.Credentials) (auth.Identity, error) {
	if user, known := k[cmp.Or(c.Token, c.Password)]; known {
		return auth.Identity{User: user}, nil
	}
	return auth.Identity{}, auth.ErrRejected
}

// The server is embedded in the test. Its clients trust only the authority of a certificate that it gets after its start.
func ownAuthenticatorAndNewCertificate(t *testing.T) {
	old, authority := testkit.NewAuthority(t).Issue(t, "server"), testkit.NewAuthority(t)
	c := config.Default()
	c.Listen, c.Admin.Listen, c.DataDir, c.Engines["local"] = "127.0.0.1:0", "127.0.0.1:0", t.TempDir(), config.Engine{Type: "duckdb"}
	c.TLS = config.ServerTLS{CertFile: old.CertFile, KeyFile: old.KeyFile}
	embedded, err := gateway.Start(t.Context(), gateway.Options{
		Config: c, Factories: map[string]engine.Factory{"duckdb": duckdb.Factory},
		Authenticators: []auth.Authenticator{apiKeys{"key-1": "robot"}}, Logger: slog.New(slog.DiscardHandler),
	})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, embedded.Close(t.Context())) }()
	d := door{server: &server{address: embedded.Addr().String()}, authority: authority, carol: authority.Issue(t, "server")}
	const byKey = impyla + `"auth_mechanism": "PLAIN", "user": "root", "password": "key-1"}`
	d.expectOfPython(t, [][2]string{{byKey, "Could not connect"}})

	testkit.Must(t, cmp.Or(os.Rename(d.carol.CertFile, old.CertFile), os.Rename(d.carol.KeyFile, old.KeyFile)))
	d.carol = authority.Issue(t, "carol")
	d.expectOfPython(t, [][2]string{{byKey, "robot 3"}, {impyla + `"auth_mechanism": "JWT", "jwt": "key-1", "use_http_transport": true}`, "robot 3"}})
	tls, _ := d.javaOptions(t)
	d.expectOfJDBC(t, jdbcDrivers[0], [][2]string{{";user=root;password=key-1" + tls, "robot 3"}, {";password=key-2" + tls, "is wrong"}, {";password=key-1", "only TLS"}})
}

func topicsAndAuditOnKafka(t *testing.T) {
	cluster := startKafka(t)
	for _, topic := range []string{"orders", "pay", "audit"} {
		cluster.CreateTopic(t, topic, 1)
	}
	cluster.Produce(t, "orders", "first")
	s := serveConfigured(t, fmt.Sprintf(`auth: {password_file: %s}
admin: {users: [root]}
access: {rules: [{users: [ada], engines: [local], topics: ["ord*"]}]}
audit: {kafka: {brokers: [%q], topic: audit}}`, passwordFile(t, "ada", "root"), cluster.Broker), "--kafka", cluster.Broker)
	testkit.Equal(t, s.answer(fromFile("ada"), nil, "SELECT value FROM kafka.orders LIMIT 1"), "first")
	testkit.Equal(t, s.answer(fromFile("ada"), nil, "SHOW TABLES IN kafka"), "orders")
	testkit.Contains(t, s.answer(fromFile("ada"), nil, "SELECT value FROM kafka.pay"), `may not read the topic "pay"`)
	var event map[string]any
	testkit.Must(t, json.Unmarshal([]byte(s.answer(fromFile("root"), nil, "SELECT value FROM kafka.audit WHERE value->>'outcome' = 'refused' LIMIT 1")), &event))
	testkit.Equal(t, []any{event["event"], event["user"], event["engine"], event["sql"]}, []any{"statement", "ada", "local", "SELECT value FROM kafka.pay"})
}
