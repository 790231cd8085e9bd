package config

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func load(t *testing.T, text string, flags *pflag.FlagSet) (*Config, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "tailgate.yaml")
	testkit.Must(t, os.WriteFile(file, []byte(text), 0o600))
	return Load(Sources{File: file, Flags: flags})
}

func TestEmptyFilesGiveTheDefaults(t *testing.T) {
	for _, text := range []string{
		"", "# nothing\n", "---\n", "fetch:\nengines:\n", "fetch: {timeout: 0}", "\uFEFFlisten: 127.0.0.1:10009\r\n",
	} {
		c, err := load(t, text, nil)
		testkit.Must(t, err)
		c.file = ""
		testkit.Equal(t, c, Default())
	}
}

func TestMistakesNameTheKey(t *testing.T) {
	for text, want := range map[string]string{
		"lisen: x":                    `line 1: unknown key "lisen"; did you mean "listen"?`,
		"fetch:\n  timeuot: 1s":       `line 2: unknown key "fetch.timeuot"; did you mean "fetch.timeout"?`,
		"Data_Dir: x":                 `did you mean "data_dir"?`,
		"fetch.timeout: 1s":           `nest it under "fetch"`,
		"fetch: {timeout: 30}":        `fetch.timeout: want a duration such as 30s, not "30"`,
		"fetch: {memory: lots}":       `fetch.memory: want a size such as 256MiB, not "lots"`,
		"fetch: {max_rows: 0.5}":      `want a whole number`,
		"admin: 8080":                 `admin: want keys and values, not "8080"`,
		"listen: a\nlisten: b":        `already defined`,
		"listen: a\n---\nlisten: b":   `second YAML document`,
		"- listen":                    `not a list`,
		"log: {<<: {levl: debug}}":    `"log.levl"`,
		"log: &a {<<: *a}":            `nested too deeply`,
		"engines: {local: duckdb}":    `engines.local: want keys and values`,
		"admin:\n\tlisten: 127.0.0.":  `line 2 is indented with a tab`,
		"```yaml\nlisten: a\n```":     "line 1 is a Markdown fence",
		"listen:\u00a0a\ndata_dir: b": "line 1 has a no-break space",
		"fetch: {max_rows: '5'}":      `not "5" in quotes`,
	} {
		_, err := load(t, text, nil)
		testkit.Fails(t, err, "tailgate.yaml", want)
	}
}

func TestValidation(t *testing.T) {
	const engine = "engines: {a: {type: x}}\n"
	for text, want := range map[string]string{
		engine + "listen: 10009":                                 "listen: want HOST:PORT",
		engine + "auth: {client_certificate: true}":              "needs tls.client_ca_file",
		engine + "access: {rules: [{engines: [a]}]}":             "rule 1 names no users",
		engine + "access: {rules: [{users: [x]}]}":               "rule 1 names no engines",
		engine + "access: {rules: [{users: [x], engines: [b]}]}": `among a, not "b"`,
		engine + "access: {proxies: [{users: [x]}]}":             "act_for",
		engine + "access: {locked_settings: [flink.*]}":          "would lock all",
		engine + "audit: {kafka: {brokers: ['h:1']}}":            "audit.kafka.topic",
		engine + "product: {version: latest}":                    "product.version",
		engine + "log: {level: loud}":                            "log.level",
		engine + "fetch: {timeout: -1s}":                         "fetch.timeout",
		engine + "users: {Ada.L: {engine: b}}":                   `users.Ada.L.engine: want one of a, not "b"`,
		engine + "limits: {engines: {b: {queries: 1}}}":          `limits.engines: want one of a, not "b"`,
		engine + "limits: {streams_per_user: -1}":                "limits.streams_per_user",
		engine + "session: {dialect: ansi}":                      "session.dialect",
		engine + "default_engine: b":                             `want one of a, not "b"`,
		"engines: {a: {type: x}, b: {type: x}}":                  "default_engine",
		"engines: {a: {tpye: x}}": `line 1: unknown key "engines.a.tpye"; ` +
			`did you mean "engines.a.type"?`,
		"engines: {a: {}}":           "engines.a.type",
		"engines: {../a: {type: x}}": "may hold only",
	} {
		c, err := load(t, text, nil)
		testkit.Must(t, err)
		testkit.Fails(t, c.Validate(), want)
	}
}

func TestListsAndSecretsFromVariables(t *testing.T) {
	t.Setenv("TAILGATE_ADMIN_USERS", "root,007")
	t.Setenv("TAILGATE_AUTH_LDAP_BIND_PASSWORD", "null")
	c, err := load(t, "", nil)
	testkit.Must(t, err)
	password, err := c.Auth.LDAP.BindPassword.Reveal()
	testkit.Must(t, err)
	testkit.Equal(t, append(c.Admin.Users, password), []string{"root", "007", "null"})
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, name := range []string{"admin-listen", "listen", "data-dir"} {
		flags.String(name, "unused default", "")
	}
	testkit.Must(t, flags.Parse([]string{"--admin-listen=flag"}))
	t.Setenv("TAILGATE_ADMIN_LISTEN", "variable")
	t.Setenv("TAILGATE_LISTEN", "variable")
	t.Setenv("TAILGATE_FETCH_MEMORY", "1.5 GiB")
	c, err := load(t, "admin: {listen: file}\nlisten: file\ndata_dir: file\nfetch: {timeout: 2s}", flags)
	testkit.Must(t, err)
	testkit.Equal(t, c.Admin.Listen, "flag")
	testkit.Equal(t, c.Listen, "variable")
	testkit.Equal(t, c.DataDir, "file")
	testkit.Equal(t, c.Fetch.Timeout, 2*time.Second)
	testkit.Equal(t, c.Fetch.Memory, Bytes(3<<29))

	t.Setenv("TAILGATE_FETCH_TIMEOUT", "soon")
	_, err = Load(Sources{})
	testkit.Fails(t, err, "TAILGATE_FETCH_TIMEOUT", "want a duration")
}

func TestEngineKeysKeepTheirCaseAndDots(t *testing.T) {
	c, err := load(t, "engines:\n  My.Spark:\n    type: hive\n    properties: {spark.sql.session.timeZone: UTC}\n"+
		"  b: {type: x,\n   propertes: {}}", nil)
	testkit.Must(t, err)
	var decoded struct{ Properties map[string]string }
	original := c.Engines["My.Spark"]
	changed, err := original.With("1g", "properties", "spark.driver.Memory")
	testkit.Must(t, err)
	testkit.Must(t, original.Decode("My.Spark", &decoded))
	testkit.Equal(t, decoded.Properties, map[string]string{"spark.sql.session.timeZone": "UTC"})
	testkit.Must(t, changed.Decode("My.Spark", &decoded))
	testkit.Equal(t, decoded.Properties, map[string]string{
		"spark.sql.session.timeZone": "UTC",
		"spark.driver.Memory":        "1g",
	})
	testkit.Fails(t, c.Engines["b"].Decode("b", &decoded),
		`line 6: unknown key "engines.b.propertes"; did you mean "engines.b.properties"?`)
}

func TestALimitCanBeLiftedOrClosed(t *testing.T) {
	t.Setenv("TAILGATE_LIMITS_QUERIES_PER_USER", "8")
	c, err := load(t, "limits: {queries: null, streams: 0}", nil)
	testkit.Must(t, err)
	testkit.Equal(t, []*int{c.Limits.Queries, c.Limits.Streams, c.Limits.QueriesPerUser, c.Limits.Sessions},
		[]*int{nil, new(0), new(8), new(4096)})
}

func TestTheFilesOfTheServersOwnLoginsArePrivate(t *testing.T) {
	c, err := load(t, `
auth: {ldap: {bind_password: {file: a}, tls: {key_file: b}}, jwt: {tls: {cert_file: c}}}
audit: {kafka: {sasl: {password: {file: d}}, tls: {ca_file: e}}}
zookeeper: {password: {file: f}}`, nil)
	testkit.Must(t, err)
	testkit.Equal(t, slices.Sorted(slices.Values(c.PrivateFiles()[1:])), []string{"a", "b", "c", "d", "e", "f"})
}
