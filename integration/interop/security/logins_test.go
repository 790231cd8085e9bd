//go:build interop

package security

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/integration/harness/jvm"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// door is a server with every login method at once. It forgets a login at once, so that each cookie is stale when it
// comes back.
type door struct {
	*harness.Server
	authority, carol *testkit.Identity
	token            string
}

const doorConfiguration = `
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
  locked_settings: [tailgate.result.*, hive.*]`

func startDoor(t *testing.T, d directory) door {
	authority := testkit.NewAuthority(t)
	issuer := testkit.StartIssuer(t)
	own := authority.Issue(t, "server")
	configuration := fmt.Sprintf(doorConfiguration, own.CertFile, own.KeyFile, authority.CertFile,
		harness.PasswordFile(t, "ada"), d.plain, searchLogin, people, issuer.URL, testkit.Audience)
	return door{
		Server:    harness.ServeYAML(t, configuration),
		authority: authority,
		carol:     authority.Issue(t, "carol"),
		token:     issuer.Token(t, "tess", nil),
	}
}

// javaOptions returns the options of a JDBC URL for TLS, and for TLS with carol's certificate.
func (d door) javaOptions(t *testing.T) (tls, mutualTLS string) {
	stores := jvm.MakeStores(t, d.authority, d.carol)
	tls = ";ssl=true" + stores.TrustOptions()
	return tls, tls + ";twoWay=true;sslKeyStore=" + stores.Key + ";keyStorePassword=" + jvm.StorePassword
}

func (d door) tryJDBC(t *testing.T, driver jdbc.Driver) {
	const ada, http, noSASL = ";user=ada;password=file-ada", ";transportMode=http;httpPath=cliservice", ";auth=noSasl"
	tls, mutualTLS := d.javaOptions(t)
	cases := [][2]string{
		{ada, "ada 3"},
		{ada + tls, "ada 3"},
		{ada + tls + http, "ada 3"},
		{ada + noSASL, "ada 3"},
		{ada + tls + noSASL, "ada 3"},
		{";user=GRACE;password=ldap-grace" + tls, "grace 3"},
		{";user=grace;password=ldap-grace" + http, "grace 3"},
		{";user=root;password=" + d.token + tls, "tess 3"},
		{";user=root" + mutualTLS + http, "carol 3"},
		{ada + ";hive.server2.proxy.user=grace", "grace 3"},
		{ada + ";hive.server2.proxy.user=root", "may not act for root"},
		{";user=eve;password=guess" + tls, "password is wrong"},
		{";user=mallory;password=guess" + http, "401"},
		{";user=root" + noSASL, "needs a login"},
		{ada + noSASL + "?tailgate.result.max_rows=1", "is locked"},
	}
	if strings.HasPrefix(driver.Name, "HiveJDBC-4") {
		cases = append(cases, [2]string{";auth=jwt;jwt=" + d.token + tls + http, "tess 3"})
	}
	d.expectOfJDBC(t, driver, cases)
}

// expectOfJDBC takes the options of each URL.
func (d door) expectOfJDBC(t *testing.T, driver jdbc.Driver, cases [][2]string) {
	for i := range cases {
		cases[i][0] = "jdbc:hive2://localhost:" + harness.Port(d.Address) + "/default" + cases[i][0]
	}
	jdbc.ExpectLogins(t, driver.LoginsCommand(t), cases)
}

const impyla, pyhive = `{"client": "impyla", `, `{"client": "pyhive", `

func (d door) expectOfPython(t *testing.T, cases [][2]string) {
	client := harness.Command(t, "python3", harness.Testdata(t, "logins.py"), harness.Port(d.Address),
		d.authority.CertFile)
	client.Env = append(client.Env, "PYTHONPATH="+harness.Installed(t, "INTEROP_PYTHON_CLIENTS"))
	jdbc.ExpectLogins(t, client, cases)
}

func (d door) tryPython(t *testing.T) {
	d.expectOfPython(t, [][2]string{
		{impyla + `"auth_mechanism": "PLAIN", "user": "ada", "password": "file-ada"}`, "ada 3"},
		{impyla + `"auth_mechanism": "LDAP", "user": "grace", "password": "ldap-grace", "use_http_transport": true}`,
			"grace 3"},
		{impyla + `"auth_mechanism": "LDAP", "user": "grace", "use_http_transport": true}`, "401"},
		{impyla + `"auth_mechanism": "JWT", "jwt": "` + d.token + `", "use_http_transport": true}`, "tess 3"},
		{impyla + `"auth_mechanism": "NOSASL"}`, "needs a login"},
		{impyla + `"auth_mechanism": "PLAIN", "user": "ada", "password": "file-ada", ` +
			`"configuration": {"hive.server2.proxy.user": "grace"}}`, "grace 3"},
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
	url := "jdbc:hive2://localhost:" + harness.Port(d.Address) + "/default" + tls
	p := jdbc.Beeline(t, url, "-p", "file-ada", "--force", "--outputformat=csv2",
		"-e", "SELECT 'I am ' || current_user() AS me",
		"-e", "CREATE TABLE t (a INT)",
		"-e", "SET tailgate.result.spool=true")
	testkit.Equal(t, p.Wait(t), 2) // That is beeline's code for statements that have failed.
	testkit.Contains(t, p.String(), "I am ada", "ada may only read", "state=25006", "is locked")
}
