package shell

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
	"github.com/tailgate-sql/tailgate/internal/security/tlsconfig"
	"github.com/tailgate-sql/tailgate/thrift"
)

// target is where a shell connects, and the settings that it opens its session with.
type target struct {
	endpoint thrift.Endpoint
	settings map[string]string
}

// parseURL reads [jdbc:hive2://]host[:port][/database][;options][?settings][#variables], as JDBC does.
func parseURL(url string) (target, error) {
	rest, err := withoutScheme(url)
	if err != nil {
		return target{}, err
	}
	rest, variables, _ := strings.Cut(rest, "#")
	rest, settings, _ := strings.Cut(rest, "?")
	rest, options, _ := strings.Cut(rest, ";")
	address, database, _ := strings.Cut(rest, "/")

	t := target{
		endpoint: thrift.Endpoint{
			Address:  withDefaults(address),
			User:     os.Getenv("USER"),
			Password: os.Getenv("TAILGATE_PASSWORD"),
		},
		settings: map[string]string{"use:database": cmp.Or(database, "default")},
	}
	if err := readPairs(t.settings, "set:hiveconf:", settings); err != nil {
		return target{}, err
	}
	if err := readPairs(t.settings, "set:hivevar:", variables); err != nil {
		return target{}, err
	}
	if err := t.applyOptions(options); err != nil {
		return target{}, err
	}
	return t, nil
}

func withoutScheme(url string) (string, error) {
	url = strings.TrimPrefix(url, "jdbc:")
	scheme, rest, found := strings.Cut(url, "://")
	// After the address, a :// belongs to the value of an option or a setting.
	if !found || strings.ContainsAny(scheme, ";?#") {
		return url, nil
	}
	if scheme != "hive2" && scheme != "kyuubi" {
		return "", fmt.Errorf("the URL's scheme is %q; want jdbc:hive2://HOST:PORT or HOST:PORT", scheme)
	}
	return rest, nil
}

// withDefaults fills in the host and the port that an address lacks, from where a server listens by default.
func withDefaults(address string) string {
	defaultHost, defaultPort, _ := net.SplitHostPort(config.Default().Listen)
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return net.JoinHostPort(cmp.Or(host, defaultHost), cmp.Or(port, defaultPort))
}

// applyOptions takes the URL's list of options, which say how to connect and as whom.
func (t *target) applyOptions(list string) error {
	options := map[string]string{}
	if err := readPairs(options, "", list); err != nil {
		return err
	}
	// These come first, since a URL for Java has further options with them that would hide the better advice.
	for _, key := range []string{"sslTrustStore", "sslKeyStore"} {
		if _, given := options[key]; given {
			return fmt.Errorf("the URL option %s takes a Java key store; "+
				"give PEM files as sslCaFile, sslCertFile and sslKeyFile", key)
		}
	}
	var files tlsconfig.Client
	useTLS := false
	for _, key := range slices.Sorted(maps.Keys(options)) {
		value := options[key]
		switch {
		case key == "user":
			t.endpoint.User = value
		case key == "password":
			t.endpoint.Password = value
		case key == "auth" && strings.EqualFold(value, "noSasl"):
			t.endpoint.NoSASL = true
		case key == "ssl":
			useTLS = !strings.EqualFold(value, "false")
		case key == "sslCaFile":
			files.CAFile = value
		case key == "sslCertFile":
			files.CertFile = value
		case key == "sslKeyFile":
			files.KeyFile = value
		case key == "hive.server2.proxy.user":
			t.settings[key] = value
		default:
			return fmt.Errorf("the URL option %s is not supported; session settings go after a ?",
				redact.Text(key+"="+value))
		}
	}
	if !useTLS && files == (tlsconfig.Client{}) {
		return nil
	}
	tlsConfig, err := files.Load()
	if err != nil {
		return fmt.Errorf("the URL's TLS files: %w", err)
	}
	t.endpoint.TLS = tlsConfig
	return nil
}

// readPairs adds a list such as a=1;b=2 to a map, with a prefix before each key.
func readPairs(into map[string]string, prefix, list string) error {
	for _, pair := range strings.FieldsFunc(list, func(r rune) bool { return r == ';' }) {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return fmt.Errorf("%q in the URL is not KEY=VALUE", pair)
		}
		into[prefix+key] = value
	}
	return nil
}
