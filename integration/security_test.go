package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/flow/eof"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

func serveConfigured(t *testing.T, configuration string, args ...string) *server {
	t.Helper()
	return serve(t, append([]string{"--config", writeFile(t, t.TempDir(), "tailgate.yaml", configuration)}, args...)...)
}

// passwordFile gives each user the password "file-" and the name.
func passwordFile(t *testing.T, users ...string) string {
	path := filepath.Join(t.TempDir(), "users.htpasswd")
	for _, user := range users {
		add := command(t, binary, "user", "add", user, "--file", path)
		add.Stdin = strings.NewReader("file-" + user + "\n")
		p := testkit.Start(t, add)
		testkit.Equal(t, p.Wait(t), 0)
		testkit.Contains(t, p.String(), "Added "+user)
	}
	return path
}

func fromFile(user string) thrift.Endpoint {
	return thrift.Endpoint{User: user, Password: "file-" + user}
}

// answer runs statements in a session of their own. It returns the first error, or else the rows of the last.
func (s *server) answer(endpoint thrift.Endpoint, settings map[string]string, statements ...string) (rows string) {
	ctx := s.tb.Context()
	endpoint.Address = s.address
	client, err := thrift.Connect(ctx, endpoint, settings)
	if err != nil {
		return err.Error()
	}
	defer func() { testkit.Must(s.tb, client.Close(ctx)) }()
	for _, sql := range statements {
		operation, err := client.Submit(ctx, sql)
		for rows = ""; err == nil; {
			var page [][]any
			page, err = operation.Fetch(ctx, 1000)
			for _, row := range page {
				rows += fmt.Sprintln(row...)
			}
		}
		if !eof.Is(err) {
			return err.Error()
		}
	}
	return strings.TrimSpace(rows)
}

func TestServeAndCheckRefuseAnOpenPortAlike(t *testing.T) {
	for _, configuration := range []string{"listen: 0.0.0.0:0", "admin: {listen: ':0'}"} {
		file := writeFile(t, t.TempDir(), "tailgate.yaml", configuration)
		for _, args := range [][]string{{"serve", "--config", file}, {"config", "check", file}} {
			code, output := tailgate(t, args...)
			testkit.Contains(t, fmt.Sprint(code, " ", output), "1 Error:", "is not a loopback address", "auth.password_file")
		}
		code, _ := tailgate(t, "config", "check", writeFile(t, t.TempDir(), "tailgate.yaml", configuration+"\nauth: {password_file: "+passwordFile(t, "ada")+"}"))
		testkit.Equal(t, code, 0)
	}
}

func TestTheShellLogsInOverTLS(t *testing.T) {
	authority := testkit.NewAuthority(t)
	own, users := authority.Issue(t, "server"), passwordFile(t, "ada", "bob")
	s := serveConfigured(t, fmt.Sprintf("auth: {password_file: %s}\ntls: {cert_file: %s, key_file: %s}", users, own.CertFile, own.KeyFile))
	ask := func(options string) string {
		_, output := tailgate(t, "sql", s.address+"/;user=ada"+options, "--format", "csv", "-e", "SELECT current_user() AS me")
		return output
	}
	secured := ";ssl=true;sslCaFile=" + authority.CertFile
	testkit.Contains(t, ask(""), "only TLS")
	testkit.Contains(t, ask(";ssl=true"), "unknown authority")
	testkit.Contains(t, ask(secured), "TAILGATE_PASSWORD")
	t.Setenv("TAILGATE_PASSWORD", "file-ada")
	testkit.Contains(t, ask(secured), "me\nada\n")
	code, _ := tailgate(t, "user", "remove", "ada", "--file", users)
	testkit.Equal(t, code, 0)
	testkit.Contains(t, ask(secured), "is wrong")
}

// The allowed directory holds everything, as it does after --allow-dir . in the server's own directory.
func TestTenantsAndSecretsStayApart(t *testing.T) {
	root := t.TempDir()
	testkit.Must(t, os.Rename(passwordFile(t, "ada", "bob"), root+"/users"))
	s := serve(t, "--config", writeFile(t, root, "tailgate.yaml", strings.ReplaceAll(`data_dir: ROOT/data
log: {level: debug}
auth: {password_file: ROOT/users}
audit: {file: ROOT/audit.json}
engines: {local: {type: duckdb, share_level: user, allowed_directories: [ROOT], kafka_clusters: {kafka: {brokers: ["localhost:1"]}}}}`, "ROOT", root)))
	ada, bob := fromFile("ada"), fromFile("bob")
	testkit.Equal(t, s.answer(ada, nil, "CREATE TABLE diary AS SELECT 7", "FROM diary"), "7")
	testkit.Contains(t, s.answer(bob, nil, "FROM diary"), "does not exist")
	for _, path := range []string{"data/engines/local/user/*/*", "data/spill/*", "data/LOCK", "users", "tailgate.yaml", "audit.json"} {
		testkit.Contains(t, s.answer(bob, nil, "FROM read_blob('"+root+"/"+path+"')"), "the server's own files")
		testkit.Contains(t, s.answer(bob, nil, "COPY (SELECT 1) TO '"+root+"/"+path+"'"), "the server's own files")
	}

	testkit.Must(t, os.Link(root+"/users", root+"/newer"))
	configuration, err := os.ReadFile(root + "/tailgate.yaml")
	testkit.Must(t, err)
	writeFile(t, root, "tailgate.yaml", strings.Replace(string(configuration), "/users", "/newer", 1))
	s.Signal(t, syscall.SIGHUP)
	s.Await(t, "configuration reloaded")
	testkit.Contains(t, s.answer(bob, nil, "FROM read_text('"+root+"/newer')"), "the server's own files")

	var shown []string
	for _, statements := range [][]string{
		{"SET -v"}, {"SET"}, {"SET s3.secret.key"}, {"SET db.password=hunter2"}, {"SET url=jdbc:x://h?password=hunter2", "SET -v"},
		{"SELECT CAST('${s3.secret.key}' AS INT)"}, {"CREATE SECRET (TYPE s3, SECRET 'hunter2')"}, {"CREATE TABLE t (a INT) WITH ('password'='hunter2' oops"},
		{`CREATE TABLE t (a INT) WITH ('connector'='kafka', 'topic'='t', 'format'='json', 'properties.bootstrap.servers'='localhost:1',
			'properties.sasl.jaas.config'='M required password="hunter2";')`, "SHOW CREATE TABLE t"},
	} {
		shown = append(shown, s.answer(ada, map[string]string{"set:hiveconf:s3.secret.key": "hunter2"}, statements...))
	}
	testkit.Contains(t, shown[0], "s3.secret.key ******")
	testkit.Contains(t, s.answer(thrift.Endpoint{User: "x\ntime=0 level=INFO msg=forged", Password: "hunter2"}, nil), "is wrong")
	s.Signal(t, os.Interrupt)
	s.Wait(t)
	events, err := os.ReadFile(root + "/audit.json")
	testkit.Must(t, err)
	testkit.Contains(t, string(events), `"sql":"SET db.password=******"`, `"outcome":"refused","user":"bob"`)
	for _, text := range append(shown, s.String(), string(events)) {
		if strings.Contains(text, "hunter2") || strings.Contains(text, "file-ada") || strings.Contains(text, "\ntime=0") {
			t.Errorf("this shows too much:\n%s", text)
		}
	}
}
