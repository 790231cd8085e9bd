//go:build interop

package kafka

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func kafkaLogins(t *testing.T, s stage) {
	s.kafka.CreateTopic(t, "guarded", 2)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := s.kafka.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{
			{User: "gateway", Mechanism: mechanism, Iterations: 4096, Password: servers.BrokerPassword},
		})
		testkit.Must(t, err)
		testkit.Must(t, altered.Error())
	}
	t.Setenv("KAFKA_PASSWORD", servers.BrokerPassword)
	directory := t.TempDir()
	client := s.authority.Issue(t, "gateway")
	stranger := testkit.NewAuthority(t)
	trust := "tls: {ca_file: " + s.authority.CertFile + "}"
	mutual := func(as *testkit.Identity) string {
		return fmt.Sprintf("tls: {ca_file: %s, cert_file: %s, key_file: %s}", s.authority.CertFile, as.CertFile,
			as.KeyFile)
	}
	login := func(mechanism, password string) string {
		return fmt.Sprintf("sasl: {mechanism: %s, username: gateway, password: %s}", mechanism, password)
	}
	passwordFile := harness.WriteFile(t, directory, "password", servers.BrokerPassword+"\n")
	clusters := []struct{ listener, keys, failure string }{
		{"SSL", trust, ""},
		{"MUTUAL", mutual(client), ""},
		{"SASL_PLAINTEXT", login("PLAIN", servers.BrokerPassword), ""},
		{"SASL_SSL", trust + ", " + login("SCRAM-SHA-256", "{env: KAFKA_PASSWORD}"), ""},
		{"SASL_SSL", trust + ", " + login("SCRAM-SHA-512", "{file: "+passwordFile+"}"), ""},
		{"SSL", "tls: {ca_file: " + stranger.CertFile + "}", "unknown authority"},
		{"SSL", "tls: {ca_file: " + s.authority.CertFile + ", server_name: other}", "not other"},
		{"SSL", "read_only: false", "see the cluster's tls and sasl"},
		{"PLAINTEXT", trust, "see the cluster's tls and sasl"},
		{"MUTUAL", trust, "certificate"},
		{"MUTUAL", mutual(stranger.Issue(t, "gateway")), "certificate"},
		{"SASL_SSL", trust, "see the cluster's tls and sasl"},
		{"SASL_PLAINTEXT", login("PLAIN", servers.BrokerPassword+"x"), "refuses the server's credentials"},
		{"SASL_SSL", trust + ", " + login("SCRAM-SHA-512", servers.BrokerPassword+"x"),
			"refuses the server's credentials"},
	}
	configuration := "log: {level: debug}\nengines:\n  local:\n    type: duckdb\n    kafka_clusters:\n"
	for i, c := range clusters {
		configuration += fmt.Sprintf("      c%02d: {brokers: [%q], %s}\n", i, s.brokers[0].Addresses[c.listener],
			c.keys)
	}
	file := harness.WriteFile(t, directory, "tailgate.yaml", configuration)
	secured := harness.Serve(t, "--config", file)
	j := s.client.Connect(t, secured.JDBCURL())
	code, shown := harness.Run(t, "config", "check", file)
	testkit.Equal(t, code, 0)
	for i, c := range clusters {
		topic := fmt.Sprintf("c%02d.guarded", i)
		answer := j.Execute("INSERT INTO " + topic + " VALUES ('a', '1'), ('b', '2'), ('c', '3'), ('d', '4')")
		shown += answer
		if c.failure == "" {
			testkit.Equal(t, j.All("SELECT count(*), count(DISTINCT `partition`) FROM "+topic+asItStands),
				fmt.Sprint(4*(i+1), "|2"))
		} else if !strings.Contains(answer, c.failure) {
			t.Errorf("%s with %s: want %q in %s", c.listener, c.keys, c.failure, answer)
		}
	}
	ddl := "CREATE TABLE guarded (v STRING) WITH ('connector'='kafka', 'topic'='guarded', 'format'='raw', " +
		"'properties.security.protocol'='SASL_SSL', " +
		"'properties.bootstrap.servers'='" + s.brokers[0].Addresses["SASL_SSL"] + "'"
	refusal := j.Execute(ddl + `, 'properties.sasl.jaas.config'='ScramLoginModule required password="` +
		servers.BrokerPassword + `";')`)
	testkit.Contains(t, refusal, "'properties.sasl.jaas.config' is not supported")
	j.Run(ddl + ")")
	testkit.Equal(t, j.All("SELECT count(*) FROM guarded"+asItStands), "20")
	shown += refusal + j.All("SHOW CREATE TABLE guarded") + j.All("SET -v") + secured.String()
	if strings.Contains(shown, servers.BrokerPassword) {
		t.Fatalf("the password was shown in:\n%s", shown)
	}
}
