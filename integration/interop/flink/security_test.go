//go:build interop

package flink

import (
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jvm"
	"github.com/tailgate-sql/tailgate/integration/harness/remote"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func policyOnFlink(t *testing.T, s stage) {
	const withSecrets = "CREATE TABLE j (a INT) WITH ('connector'='nothing', 'password'='hunter2', " +
		"'url'='jdbc:x://me:hunter2@localhost')"
	remote.Policy{
		Engine: "type: flink, backends: [" + s.gateway.Name + "]",
		Locked: "parallelism.default",
		Writes: []string{
			"CREATE TABLE sink (a INT) WITH ('connector'='blackhole')", "EXPLAIN INSERT INTO sink VALUES (1)",
			"DROP TABLE sink",
		},
		Changes: []string{
			"SET 'parallelism.default' = '1'", "SET flink.parallelism.default=1", "RESET 'parallelism.default'",
		},
		Leaks: [][]string{{withSecrets, "SHOW CREATE TABLE j"}, {"SET 's3.secret-key' = 'hunter2'", "SET -v"}},
		Barred: []string{
			"CREATE TABLE p (a INT) WITH ('connector'='kafka', 'topic'='orders;pay')",
			"SELECT * FROM o /*+ OPTIONS('topic'='pay') */",
		},
	}.Check(t)
}

// Flink checks no login, so only its mutual TLS is tried here.
func flinkWithMutualTLS(t *testing.T, shared stage) {
	authority := testkit.NewAuthority(t)
	address := harness.FreeAddress(t)
	stores := jvm.MakeStores(t, authority, authority.Issue(t, "backend"))
	var options []string
	for _, option := range []string{
		"enabled=true", "authentication-enabled=true", "keystore=" + stores.Key, "truststore=" + stores.Trust,
		"keystore-password=" + jvm.StorePassword, "key-password=" + jvm.StorePassword,
		"truststore-password=" + jvm.StorePassword,
	} {
		options = append(options, "-Dsecurity.ssl.rest."+option)
	}
	// Flink's default suites are for RSA keys.
	shared.StartGateway(t, address,
		append(options, "-Dsecurity.ssl.algorithms=TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256")...)

	// The gateway would use TLS towards the job manager too, which has none here.
	pool := "type: flink, backends: ['https://" + address + "'], properties: {security.ssl.rest.enabled: false}"
	s := remote.ServeSecured(t, pool, authority.MutualKeys(t))
	s.ExpectReady()
	testkit.Contains(t, s.As("ada", "", "SELECT 6 * 7 AS answer"), "answer\n42\n")
	withoutCertificate := remote.ServeSecured(t, pool, "tls: {ca_file: "+authority.CertFile+"}")
	withoutCertificate.ExpectShutOut("not the user's fault", "tls.cert_file")
	remote.ServeSecured(t, pool).ExpectShutOut("not trusted", "tls.ca_file")
}
