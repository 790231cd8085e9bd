package shell

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/internal/security/redact"
	"github.com/tailgate-sql/tailgate/internal/security/tlsconfig"
	"github.com/tailgate-sql/tailgate/thrift"
)

// parseURL reads [jdbc:hive2://]host[:port][/database][;options][?settings][#variables], as JDBC does.
func parseURL(url string) (thrift.Endpoint, map[string]string, error) {
	endpoint := thrift.Endpoint{User: os.Getenv("USER"), Password: os.Getenv("TAILGATE_PASSWORD")}
	rest := strings.TrimPrefix(url, "jdbc:")
	if scheme, after, found := strings.Cut(rest, "://"); found && !strings.ContainsAny(scheme, ";?#") {
		if rest = after; scheme != "hive2" && scheme != "kyuubi" {
			return endpoint, nil, fmt.Errorf("the URL's scheme is %q; want jdbc:hive2://HOST:PORT or HOST:PORT", scheme)
		}
	}
	rest, variables, _ := strings.Cut(rest, "#")
	rest, configuration, _ := strings.Cut(rest, "?")
	rest, options, _ := strings.Cut(rest, ";")
	address, database, _ := strings.Cut(rest, "/")

	defaultHost, defaultPort, _ := net.SplitHostPort(config.Default().Listen)
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	endpoint.Address = net.JoinHostPort(cmp.Or(host, defaultHost), cmp.Or(port, defaultPort))

	settings, given := map[string]string{"use:database": cmp.Or(database, "default")}, map[string]string{}
	err = cmp.Or(readPairs(settings, "set:hiveconf:", configuration), readPairs(settings, "set:hivevar:", variables), readPairs(given, "", options))
	var files tlsconfig.Client
	secured := false
	for key, value := range given {
		switch {
		case key == "user":
			endpoint.User = value
		case key == "password":
			endpoint.Password = value
		case key == "auth" && strings.EqualFold(value, "noSasl"):
			endpoint.NoSASL = true
		case key == "ssl":
			secured = !strings.EqualFold(value, "false")
		case key == "sslCaFile":
			files.CAFile = value
		case key == "sslCertFile":
			files.CertFile = value
		case key == "sslKeyFile":
			files.KeyFile = value
		case key == "hive.server2.proxy.user":
			settings[key] = value
		case key == "sslTrustStore" || key == "sslKeyStore":
			return endpoint, nil, fmt.Errorf("the URL option %s takes a Java key store; give PEM files as sslCaFile, sslCertFile and sslKeyFile", key)
		default:
			err = fmt.Errorf("the URL option %s is not supported; session settings go after a ?", redact.Text(key+"="+value))
		}
	}
	if err == nil && (secured || files != tlsconfig.Client{}) {
		if endpoint.TLS, err = files.Load(); err != nil {
			err = fmt.Errorf("the URL's TLS files: %w", err)
		}
	}
	return endpoint, settings, err
}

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
