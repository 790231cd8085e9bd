//go:build interop

package integration

import (
	"crypto/pbkdf2"
	"crypto/sha1"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

const (
	// OneAccount.java has this one too.
	backendPassword = "open-sesame"
	// Trino reads a login as Latin-1.
	trinoPassword        = backendPassword + "-é"
	backendAccount       = "username: gate, password: " + backendPassword
	wrongBackendPassword = "shut-sesame"
	wrongBackendAccount  = "username: gate, password: " + wrongBackendPassword
	backendStorePassword = "store-password"
)

// securedEngine is a server whose only engine is a secured backend, so that /readyz speaks of that.
type securedEngine struct{ *server }

func serveSecuredEngine(t *testing.T, keys ...string) securedEngine {
	t.Helper()
	return securedEngine{serveConfigured(t, "engines: {secured: {"+strings.Join(keys, ", ")+"}}")}
}

// as returns the CSV and the log, or the error. settings go into the URL.
func (s securedEngine) as(user, settings, sql string) string {
	s.tb.Helper()
	_, output := tailgate(s.tb, "sql", s.address+"/;user="+user+"?"+settings, "--format", "csv", "-e", sql)
	return output
}

func (s securedEngine) expectReady() {
	s.tb.Helper()
	if status, text := testkit.Get(s.tb, s.admin+"/readyz"); status != http.StatusOK {
		s.tb.Fatal(text)
	}
}

// expectShutOut wants the user, the health check and the log each to give the cause, and none a password.
func (s securedEngine) expectShutOut(cause ...string) {
	s.tb.Helper()
	told := s.as("ada", "", "SELECT 1")
	s.tb.Log(told)
	status, health := testkit.Get(s.tb, s.admin+"/readyz")
	testkit.Equal(s.tb, status, http.StatusServiceUnavailable)
	for _, text := range []string{told, health, s.String()} {
		testkit.Contains(s.tb, text, cause...)
		testkit.Equal(s.tb, strings.Contains(text, backendPassword) || strings.Contains(text, wrongBackendPassword), false)
	}
}

// makeBackendStores returns a directory with key.p12 and trust.p12, for servers that read no PEM.
func makeBackendStores(t *testing.T, authority *testkit.Identity) string {
	directory, own := t.TempDir(), authority.Issue(t, "backend")
	runJavaTool(t, "java", "secured/Stores.java", quickJVM, directory, backendStorePassword, authority.CertFile, own.CertFile, own.KeyFile)
	return directory
}

// trinoHTTPS is a second listener of a coordinator. It checks passwords, and the plain one stays open to all.
type trinoHTTPS struct {
	address   string
	authority *testkit.Identity
}

// properties writes the files that they name.
func (h trinoHTTPS) properties(t *testing.T) string {
	const iterations, salt = 1000, "salt"
	hash, err := pbkdf2.Key(sha1.New, trinoPassword, []byte(salt), iterations, 64)
	testkit.Must(t, err)
	directory := t.TempDir()
	passwords := writeFile(t, directory, "passwords", fmt.Sprintf("gate:%d:%x:%x", iterations, salt, hash))
	rules := writeFile(t, directory, "rules.json", `{"impersonation": [{"original_user": "gate", "new_user": "ada|grace"}]}`)
	return strings.Join([]string{
		"http-server.https.enabled=true",
		"http-server.https.port=" + portOf(h.address),
		"http-server.https.keystore.path=" + h.authority.Issue(t, "trino").BothFile,
		"http-server.authentication.type=PASSWORD",
		"http-server.authentication.allow-insecure-over-http=true",
		"internal-communication.shared-secret=only-for-this-test",
		"password-authenticator.config-files=" + writeFile(t, directory, "password.properties", "password-authenticator.name=file\nfile.password-file="+passwords),
		"access-control.config-files=" + writeFile(t, directory, "access.properties", "access-control.name=file\nsecurity.config-file="+rules),
	}, "\n")
}

func (h trinoHTTPS) play(t *testing.T, _ trinoStage) {
	pool, trust := "type: trino, backends: ['https://"+h.address+"']", "tls: {ca_file: "+h.authority.CertFile+"}"
	s := serveSecuredEngine(t, pool, trust, "username: gate, password: {file: "+writeFile(t, t.TempDir(), "password", trinoPassword+"\n")+"}")
	s.expectReady()
	testkit.Contains(t, s.as("grace", "", "SELECT current_user AS who"), "who\ngrace\n")
	// The cap ends the query with a cancel, and TestInteropTrino checks that none is left running.
	testkit.Equal(t, strings.Count(s.as("ada", "tailgate.result.max_rows=50000", "SELECT orderkey FROM tpch.sf1000.lineitem"), "\n") > 50_000, true)
	testkit.Contains(t, s.as("root", "", "SELECT 1"), "gate cannot impersonate user root", "impersonation rules")
	testkit.Contains(t, serveSecuredEngine(t, pool, trust).as("ada", "", "SELECT 1"), "wants a login", "username and password")
	serveSecuredEngine(t, pool, trust, wrongBackendAccount).expectShutOut("Invalid credentials", "not the user's fault", "username and password")
	serveSecuredEngine(t, pool, backendAccount).expectShutOut("not trusted", "tls.ca_file")
}

// Spark has one listener, so this needs a server of its own.
func sparkWithTLSAndPassword(t *testing.T, _ sparkStage) {
	authority, address := testkit.NewAuthority(t), freeAddresses(t, 1)[0]
	directory := makeBackendStores(t, authority)
	runJavaTool(t, "javac", "secured/OneAccount.java", []string{"-proc:none", "-d", directory, "-cp", sparkJars(t)})
	writeFile(t, directory, "core-site.xml", `<configuration>
<property><name>hadoop.proxyuser.gate.hosts</name><value>127.0.0.1</value></property>
<property><name>hadoop.proxyuser.gate.users</name><value>ada,grace</value></property>
</configuration>`)
	startSparkWith(t, address, []string{"--driver-class-path", directory}, "server2.use.SSL=true",
		"server2.keystore.path="+directory+"/key.p12", "server2.keystore.password="+backendStorePassword,
		"server2.authentication=CUSTOM", "server2.custom.authentication.class=OneAccount")

	const who = "SELECT current_user() AS who"
	const asGrace = "Hive.Server2.Proxy.User=grace;kyuubi.session.proxy.user=grace;hiveconf:hiveconf:hive.server2.proxy.user=grace"
	pool, trust := "type: hive, backends: ["+address+"]", "tls: {ca_file: "+authority.CertFile+"}"
	s := serveSecuredEngine(t, pool, trust, backendAccount)
	s.expectReady()
	testkit.Contains(t, s.as("ada", "", who), "who\nada\n")
	// The gateway decides who may act for whom, and with no login anyone may.
	testkit.Contains(t, s.as("ada", asGrace, who), "who\ngrace\n")
	closed := serveConfigured(t, "access: {proxies: []}\nengines: {secured: {"+pool+", "+trust+", "+backendAccount+"}}")
	testkit.Contains(t, securedEngine{closed}.as("ada", asGrace, who), "ada may not act for grace")
	testkit.Contains(t, s.as("root", "", who), "proxy privilege of gate for root", "impersonate: false")
	testkit.Contains(t, serveSecuredEngine(t, pool, trust, backendAccount, "impersonate: false").as("ada", asGrace, who), "who\ngate\n")
	testkit.Contains(t, serveSecuredEngine(t, pool, trust).as("ada", "", who), "login refused", "username and password")
	serveSecuredEngine(t, pool, trust, wrongBackendAccount).expectShutOut("login refused", "not the user's fault", "username and password")
	serveSecuredEngine(t, pool, "tls: {}", backendAccount).expectShutOut("not trusted", "tls.ca_file")
	serveSecuredEngine(t, pool, backendAccount).expectShutOut("the engine's tls or transport")
}

// Flink checks no login, so only its mutual TLS is tried here.
func flinkWithMutualTLS(t *testing.T, stage flinkStage) {
	authority, address := testkit.NewAuthority(t), freeAddresses(t, 1)[0]
	directory := makeBackendStores(t, authority)
	var options []string
	for _, option := range []string{"enabled=true", "authentication-enabled=true", "keystore=" + directory + "/key.p12", "truststore=" + directory + "/trust.p12",
		"keystore-password=" + backendStorePassword, "key-password=" + backendStorePassword, "truststore-password=" + backendStorePassword} {
		options = append(options, "-Dsecurity.ssl.rest."+option)
	}
	// Flink's default suites are for RSA keys.
	stage.startGateway(t, address, append(options, "-Dsecurity.ssl.algorithms=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256")...)

	// The gateway would use TLS towards the job manager too, which has none here.
	pool := "type: flink, backends: ['https://" + address + "'], properties: {security.ssl.rest.enabled: false}"
	s := serveSecuredEngine(t, pool, authority.MutualKeys(t))
	s.expectReady()
	testkit.Contains(t, s.as("ada", "", "SELECT 6 * 7 AS answer"), "answer\n42\n")
	serveSecuredEngine(t, pool, "tls: {ca_file: "+authority.CertFile+"}").expectShutOut("not the user's fault", "tls.cert_file")
	serveSecuredEngine(t, pool).expectShutOut("not trusted", "tls.ca_file")
}
