//go:build interop

package security

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb"
	"github.com/tailgate-sql/tailgate/gateway"
	"github.com/tailgate-sql/tailgate/gateway/auth"
	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/jdbc"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/security/audit"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestInteropSecurity(t *testing.T) {
	d := startSlapd(t)
	t.Run("LDAP", func(t *testing.T) { ldapLogins(t, d) })
	for _, driver := range jdbc.Drivers {
		t.Run(driver.Name, func(t *testing.T) { startDoor(t, d).tryJDBC(t, driver) })
	}
	t.Run("Python", func(t *testing.T) { startDoor(t, d).tryPython(t) })
	t.Run("beeline", func(t *testing.T) { startDoor(t, d).tryBeeline(t) })
	t.Run("FailedLoginsAreSlowed", failedLoginsAreSlowed)
	t.Run("ShareLevels", func(t *testing.T) { shareLevels(t, d) })
	t.Run("OwnAuthenticatorAndNewCertificate", ownAuthenticatorAndNewCertificate)
	t.Run("TopicsAndAuditOnKafka", topicsAndAuditOnKafka)
}

// After five failures a login waits a second for its check, also one that is right. A slow machine only makes that
// longer.
func failedLoginsAreSlowed(t *testing.T) {
	events := filepath.Join(t.TempDir(), "audit.json")
	s := harness.ServeYAML(t, fmt.Sprintf("auth: {password_file: %s}\naudit: {file: %s}",
		harness.PasswordFile(t, "ada", "bob"), events))
	d := door{Server: s, authority: testkit.NewAuthority(t)}
	attempts := func(login, user string) [][2]string {
		wrong := [2]string{fmt.Sprintf(login, user, "guess"), "password is wrong"}
		return append(slices.Repeat([][2]string{wrong}, 5),
			[2]string{fmt.Sprintf(login, user, "file-"+user), user + " 3"})
	}
	d.expectOfJDBC(t, jdbc.Hive23, attempts(";user=%s;password=%s", "ada"))
	d.expectOfPython(t, attempts(pyhive+`"auth": "CUSTOM", "username": %q, "password": %q}`, "bob"))
	s.Signal(t, os.Interrupt)
	testkit.Equal(t, s.Wait(t), 0)

	lines, err := os.ReadFile(events)
	testkit.Must(t, err)
	checked := map[string][]time.Time{}
	for line := range bytes.Lines(lines) {
		var event audit.Event
		testkit.Must(t, json.Unmarshal(line, &event))
		if event.Kind == audit.Login {
			checked[event.User] = append(checked[event.User], event.Time)
		}
	}
	for _, user := range []string{"ada", "bob"} {
		if at := checked[user]; len(at) != 6 || at[5].Sub(at[4]) < time.Second {
			t.Errorf("the logins of %s were checked at %v", user, at)
		}
	}
}

// shareLevels has an engine at each level. grace and edsger are in one group of the directory, and alan in another.
func shareLevels(t *testing.T, d directory) {
	levels := []string{"server", "group", "user", "connection"}
	configuration := fmt.Sprintf("auth: {ldap: {url: %s, %s user_base: '%s'}}\ndefault_engine: server\nengines:",
		d.plain, searchLogin+withGroups, people)
	for _, level := range levels {
		configuration += fmt.Sprintf("\n  %s: {type: duckdb, share_level: %[1]s}", level)
	}
	s := harness.ServeYAML(t, configuration)
	client := jdbc.StartClient(t)
	connect := func(user string) jdbc.Connection {
		return client.Connect(t, fmt.Sprintf("jdbc:hive2://%s/default;user=%s;password=ldap-%[2]s", s.Address, user))
	}
	owner := connect("grace")
	for _, level := range levels {
		owner.Run("SET tailgate.engine="+level, "CREATE TABLE diary AS SELECT 7")
	}
	seenBy := func(j jdbc.Connection) (seen []string) {
		for _, level := range levels {
			j.Run("SET tailgate.engine=" + level)
			if j.All("SHOW TABLES LIKE 'diary'") != "" {
				seen = append(seen, level)
			} else {
				testkit.Contains(t, j.Execute("SELECT * FROM diary"), "does not exist")
			}
		}
		return seen
	}
	testkit.Equal(t, seenBy(owner), levels)
	testkit.Equal(t, seenBy(connect("grace")), levels[:3])
	testkit.Equal(t, seenBy(connect("edsger")), levels[:2])
	testkit.Equal(t, seenBy(connect("alan")), levels[:1])
}

// apiKeys is an authenticator such as an embedding program would write. It has the user of each key.
type apiKeys map[string]string

func (k apiKeys) Authenticate(_ context.Context, c auth.Credentials) (auth.Identity, error) {
	if user, known := k[cmp.Or(c.Token, c.Password)]; known {
		return auth.Identity{User: user}, nil
	}
	return auth.Identity{}, auth.ErrRejected
}

// The server is embedded in the test. Its clients trust only the authority of a certificate that it gets after its
// start.
func ownAuthenticatorAndNewCertificate(t *testing.T) {
	old := testkit.NewAuthority(t).Issue(t, "server")
	authority := testkit.NewAuthority(t)
	c := config.Default()
	c.Listen = "127.0.0.1:0"
	c.Admin.Listen = "127.0.0.1:0"
	c.DataDir = t.TempDir()
	c.Engines["local"] = config.Engine{Type: "duckdb"}
	c.TLS = config.ServerTLS{CertFile: old.CertFile, KeyFile: old.KeyFile}
	embedded, err := gateway.Start(t.Context(), gateway.Options{
		Config: c, Factories: map[string]engine.Factory{"duckdb": duckdb.Factory},
		Authenticators: []auth.Authenticator{apiKeys{"key-1": "robot"}}, Logger: slog.New(slog.DiscardHandler),
	})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, embedded.Close(t.Context())) }()
	d := door{
		Server: harness.Attach(t, embedded.Addr().String()), authority: authority, carol: authority.Issue(t, "server"),
	}
	const byKey = impyla + `"auth_mechanism": "PLAIN", "user": "root", "password": "key-1"}`
	d.expectOfPython(t, [][2]string{{byKey, "Could not connect"}})

	testkit.Must(t, os.Rename(d.carol.CertFile, old.CertFile))
	testkit.Must(t, os.Rename(d.carol.KeyFile, old.KeyFile))
	d.carol = authority.Issue(t, "carol")
	d.expectOfPython(t, [][2]string{
		{byKey, "robot 3"},
		{impyla + `"auth_mechanism": "JWT", "jwt": "key-1", "use_http_transport": true}`, "robot 3"},
	})
	tls, _ := d.javaOptions(t)
	d.expectOfJDBC(t, jdbc.Hive23, [][2]string{
		{";user=root;password=key-1" + tls, "robot 3"}, {";password=key-2" + tls, "is wrong"},
		{";password=key-1", "only TLS"},
	})
}

func topicsAndAuditOnKafka(t *testing.T) {
	cluster := servers.StartKafka(t)
	for _, topic := range []string{"orders", "pay", "audit"} {
		cluster.CreateTopic(t, topic, 1)
	}
	cluster.Produce(t, "orders", "first")
	configuration := fmt.Sprintf(`auth: {password_file: %s}
admin: {users: [root]}
access: {rules: [{users: [ada], engines: [local], topics: ["ord*"]}]}
audit: {kafka: {brokers: [%q], topic: audit}}`, harness.PasswordFile(t, "ada", "root"), cluster.Broker)
	s := harness.ServeYAML(t, configuration, "--kafka", cluster.Broker)
	testkit.Equal(t, s.Answer(harness.FileLogin("ada"), nil, "SELECT value FROM kafka.orders LIMIT 1"), "first")
	testkit.Equal(t, s.Answer(harness.FileLogin("ada"), nil, "SHOW TABLES IN kafka"), "orders")
	testkit.Contains(t, s.Answer(harness.FileLogin("ada"), nil, "SELECT value FROM kafka.pay"),
		`may not read the topic "pay"`)
	var event map[string]any
	const firstRefusal = "SELECT value FROM kafka.audit WHERE value->>'outcome' = 'refused' LIMIT 1"
	testkit.Must(t, json.Unmarshal([]byte(s.Answer(harness.FileLogin("root"), nil, firstRefusal)), &event))
	testkit.Equal(t, []any{event["event"], event["user"], event["engine"], event["sql"]},
		[]any{"statement", "ada", "local", "SELECT value FROM kafka.pay"})
}
