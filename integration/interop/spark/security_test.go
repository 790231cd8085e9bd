//go:build interop

package spark

import (
	"path/filepath"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jvm"
	"github.com/tailgate-sql/tailgate/integration/harness/remote"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func policyOnSpark(t *testing.T, s stage) {
	remote.Policy{
		Engine: "type: hive, backends: [" + s.spark.Name + "], properties: {db.pwd: hunter2}",
		Locked: "spark.sql.shuffle.partitions",
		Writes: []string{
			"CREATE TABLE guarded (a INT) USING parquet",
			"FROM (SELECT 1) t INSERT INTO guarded SELECT *",
			"SELECT reflect('java.lang.Math', 'abs', 1)",
			"EXECUTE IMMEDIATE 'DROP TABLE guarded'",
		},
		Changes: []string{
			"SET `spark.sql.shuffle.partitions`=3", "SET ${hivevar:none}spark.sql.shuffle.partitions=3",
			"EXECUTE IMMEDIATE 'SET spark.sql.shuffle.partitions=3'",
		},
		Leaks:  [][]string{{"SET"}, {"SET db.pwd"}, {"CREATE TABLE j USING jdbc OPTIONS (password 'hunter2') oops"}},
		Barred: []string{"CREATE TABLE p USING kafka OPTIONS (subscribe 'pay')"},
	}.Check(t)
}

// Spark has one listener, so this needs a server of its own.
func sparkWithTLSAndPassword(t *testing.T, _ stage) {
	authority := testkit.NewAuthority(t)
	address := harness.FreeAddress(t)
	stores := jvm.MakeStores(t, authority, authority.Issue(t, "backend"))
	classes := jvm.Compile(t, harness.Testdata(t, "OneAccount.java"), jvm.SparkJars(t))
	proxyRules := harness.WriteFile(t, t.TempDir(), "core-site.xml", `<configuration>
<property><name>hadoop.proxyuser.gate.hosts</name><value>127.0.0.1</value></property>
<property><name>hadoop.proxyuser.gate.users</name><value>ada,grace</value></property>
</configuration>`)
	servers.Spark{
		ClassPath: classes + ":" + filepath.Dir(proxyRules),
		HiveSettings: []string{
			"server2.use.SSL=true", "server2.keystore.path=" + stores.Key,
			"server2.keystore.password=" + jvm.StorePassword,
			"server2.authentication=CUSTOM", "server2.custom.authentication.class=OneAccount",
		},
	}.Start(t, address)

	const who = "SELECT current_user() AS who"
	const asGrace = "Hive.Server2.Proxy.User=grace;kyuubi.session.proxy.user=grace;" +
		"hiveconf:hiveconf:hive.server2.proxy.user=grace"
	pool, trust := "type: hive, backends: ["+address+"]", "tls: {ca_file: "+authority.CertFile+"}"
	s := remote.ServeSecured(t, pool, trust, remote.Account)
	s.ExpectReady()
	testkit.Contains(t, s.As("ada", "", who), "who\nada\n")
	// The gateway decides who may act for whom, and with no login anyone may.
	testkit.Contains(t, s.As("ada", asGrace, who), "who\ngrace\n")
	keys := pool + ", " + trust + ", " + remote.Account
	closed := harness.ServeYAML(t, "access: {proxies: []}\nengines: {secured: {"+keys+"}}")
	_, refusal := closed.TrySQL("/;user=ada?"+asGrace, who)
	testkit.Contains(t, refusal, "ada may not act for grace")
	testkit.Contains(t, s.As("root", "", who), "proxy privilege of gate for root", "impersonate: false")
	asItself := remote.ServeSecured(t, keys, "impersonate: false")
	testkit.Contains(t, asItself.As("ada", asGrace, who), "who\ngate\n")
	testkit.Contains(t, remote.ServeSecured(t, pool, trust).As("ada", "", who), "login refused",
		"username and password")
	remote.ServeSecured(t, pool, trust, remote.WrongAccount).ExpectShutOut("login refused", "not the user's fault",
		"username and password")
	remote.ServeSecured(t, pool, "tls: {}", remote.Account).ExpectShutOut("not trusted", "tls.ca_file")
	remote.ServeSecured(t, pool, remote.Account).ExpectShutOut("the engine's tls or transport")
}
