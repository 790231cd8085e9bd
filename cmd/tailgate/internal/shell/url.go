package shell

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/tailgate-sql/tailgate/config"
	"github.com/tailgate-sql/tailgate/thrift"
)

// parseURL reads [jdbc:hive2://]host[:port][/database][;options][?settings][#variables], as JDBC does.
func parseURL(url string) (thrift.Endpoint, map[string]string, error) {
	endpoint := thrift.Endpoint{User: os.Getenv("USER")}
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
	for key, value := range given {
		switch {
		case key == "user":
			endpoint.User = value
		case key == "password":
			endpoint.Password = value
		case key == "auth" && strings.EqualFold(value, "noSasl"):
			endpoint.NoSASL = true
		default:
			err = fmt.Errorf("the URL option %s=%s is not supported; session settings go after a ?", key, value)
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
