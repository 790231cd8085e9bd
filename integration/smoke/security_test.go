package smoke

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

func TestServeAndCheckRefuseAnOpenPortAlike(t *testing.T) {
	t.Parallel()
	for _, configuration := range []string{"listen: 0.0.0.0:0", "admin: {listen: ':0'}"} {
		file := harness.ConfigFile(t, configuration)
		for _, args := range [][]string{{"serve", "--config", file}, {"config", "check", file}} {
			code, output := harness.Run(t, args...)
			testkit.Contains(t, fmt.Sprint(code, " ", output), "1 Error:", "is not a loopback address",
				"auth.password_file")
		}
		withLogin := harness.ConfigFile(t, configuration+"\nauth: {password_file: "+harness.PasswordFile(t, "ada")+"}")
		code, _ := harness.Run(t, "config", "check", withLogin)
		testkit.Equal(t, code, 0)
	}
}

func TestTheShellLogsInOverTLS(t *testing.T) {
	t.Parallel()
	authority := testkit.NewAuthority(t)
	own := authority.Issue(t, "server")
	users := filepath.Join(t.TempDir(), "users.htpasswd")
	for _, user := range []string{"ada", "bob"} {
		add := harness.Tailgate(t, "user", "add", user, "--file", users)
		add.Stdin = strings.NewReader("file-" + user + "\n")
		code, output := harness.Finish(t, add)
		testkit.Equal(t, code, 0)
		testkit.Contains(t, output, "Added "+user)
	}
	s := harness.ServeYAML(t, fmt.Sprintf("auth: {password_file: %s}\ntls: {cert_file: %s, key_file: %s}", users,
		own.CertFile, own.KeyFile))
	ask := func(options string, environment ...string) string {
		url := s.Address + "/;user=ada" + options
		shell := harness.Tailgate(t, "sql", url, "--format", "csv", "-e", "SELECT current_user() AS me")
		_, output := harness.Finish(t, harness.WithEnv(shell, environment...))
		return output
	}
	secured := ";ssl=true;sslCaFile=" + authority.CertFile
	testkit.Contains(t, ask(""), "only TLS")
	testkit.Contains(t, ask(";ssl=true"), "unknown authority")
	testkit.Contains(t, ask(secured), "TAILGATE_PASSWORD")
	const password = "TAILGATE_PASSWORD=file-ada"
	testkit.Contains(t, ask(secured, password), "me\nada\n")
	code, _ := harness.Run(t, "user", "remove", "ada", "--file", users)
	testkit.Equal(t, code, 0)
	testkit.Contains(t, ask(secured, password), "is wrong")
}

// The allowed directory holds everything, as it does after --allow-dir . in the server's own directory.
func TestTenantsAndSecretsStayApart(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testkit.Must(t, os.Rename(harness.PasswordFile(t, "ada", "bob"), root+"/users"))
	configuration := strings.ReplaceAll(`data_dir: ROOT/data
log: {level: debug}
auth: {password_file: ROOT/users}
audit: {file: ROOT/audit.json}
engines:
  local:
    type: duckdb
    share_level: user
    allowed_directories: [ROOT]
    kafka_clusters: {kafka: {brokers: ["localhost:1"]}}`, "ROOT", root)
	s := harness.Serve(t, "--config", harness.WriteFile(t, root, "tailgate.yaml", configuration))
	ada, bob := harness.FileLogin("ada"), harness.FileLogin("bob")
	testkit.Equal(t, s.Answer(ada, nil, "CREATE TABLE diary AS SELECT 7", "FROM diary"), "7")
	testkit.Contains(t, s.Answer(bob, nil, "FROM diary"), "does not exist")
	for _, path := range []string{
		"data/engines/local/user/*/*", "data/spill/*", "data/LOCK", "users", "tailgate.yaml", "audit.json",
	} {
		testkit.Contains(t, s.Answer(bob, nil, "FROM read_blob('"+root+"/"+path+"')"), "the server's own files")
		testkit.Contains(t, s.Answer(bob, nil, "COPY (SELECT 1) TO '"+root+"/"+path+"'"), "the server's own files")
	}

	testkit.Must(t, os.Link(root+"/users", root+"/newer"))
	harness.WriteFile(t, root, "tailgate.yaml", strings.Replace(configuration, "/users", "/newer", 1))
	s.Signal(t, syscall.SIGHUP)
	s.Await(t, "configuration reloaded")
	testkit.Contains(t, s.Answer(bob, nil, "FROM read_text('"+root+"/newer')"), "the server's own files")

	var shown []string
	for _, statements := range [][]string{
		{"SET -v"}, {"SET"}, {"SET s3.secret.key"}, {"SET db.password=hunter2"},
		{"SET url=jdbc:x://h?password=hunter2", "SET -v"},
		{"SELECT CAST('${s3.secret.key}' AS INT)"}, {"CREATE SECRET (TYPE s3, SECRET 'hunter2')"},
		{"CREATE TABLE t (a INT) WITH ('password'='hunter2' oops"},
		{`CREATE TABLE t (a INT) WITH ('connector'='kafka', 'topic'='t', 'format'='json',
			'properties.bootstrap.servers'='localhost:1',
			'properties.sasl.jaas.config'='M required password="hunter2";')`, "SHOW CREATE TABLE t"},
	} {
		shown = append(shown, s.Answer(ada, map[string]string{"set:hiveconf:s3.secret.key": "hunter2"}, statements...))
	}
	testkit.Contains(t, shown[0], "s3.secret.key ******")
	testkit.Contains(t, s.Answer(thrift.Endpoint{User: "x\ntime=0 level=INFO msg=forged", Password: "hunter2"}, nil),
		"is wrong")
	s.Signal(t, os.Interrupt)
	testkit.Equal(t, s.Wait(t), 0)
	events, err := os.ReadFile(root + "/audit.json")
	testkit.Must(t, err)
	testkit.Contains(t, string(events), `"sql":"SET db.password=******"`, `"outcome":"refused","user":"bob"`)
	for _, text := range append(shown, s.String(), string(events)) {
		for _, forbidden := range []string{"hunter2", "file-ada", "\ntime=0"} {
			if strings.Contains(text, forbidden) {
				t.Errorf("this shows %q:\n%s", forbidden, text)
			}
		}
	}
}
