package config

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/internal/settings/hostport"
	"github.com/tailgate-sql/tailgate/internal/settings/problems"
)

// ZooKeeper says where the server registers for clients to find it. It is on if Servers is set.
type ZooKeeper struct {
	// Servers are the ensemble's, each as HOST:PORT.
	Servers []string `yaml:"servers"`
	// Namespace is the zooKeeperNamespace of the clients' URLs.
	Namespace string `yaml:"namespace"`
	// Advertise is the HOST:PORT that clients are sent to.
	// It defaults to Listen, with the host's name in place of a wildcard.
	Advertise string `yaml:"advertise"`
	// SessionTimeout is how long the node of a server that has died stays.
	SessionTimeout time.Duration `yaml:"session_timeout"`
	// User and Password are a digest login.
	User     string `yaml:"user"`
	Password Secret `yaml:"password"`
}

// These patterns are strict because clients split a node's name and data at ':', ';' and '=',
// and a URL at those and more.
var (
	plainHost     = regexp.MustCompile(`^[\w.-]+$`)
	namespacePath = regexp.MustCompile(`^/?[\w.-]+(/[\w.-]+)*$`)
)

func (z ZooKeeper) check(listen string) error {
	if len(z.Servers) == 0 {
		if z.Advertise != "" || z.User != "" || z.Password.IsSet() {
			return errors.New("zookeeper.servers: none is given, so the other keys would have no effect")
		}
		return nil
	}
	found := problems.List{Prefix: "zookeeper."}
	for _, server := range z.Servers {
		host := hostOf(server)
		found.Require(plainHost.MatchString(host) || net.ParseIP(host) != nil,
			"servers: want a list with one HOST:PORT in each item, and any path in zookeeper.namespace, not %q", server)
	}
	parts := strings.Split(strings.TrimPrefix(z.Namespace, "/"), "/")
	isRelative := slices.Contains(parts, ".") || slices.Contains(parts, "..")
	found.Require(namespacePath.MatchString(z.Namespace) && !isRelative,
		"namespace: want names of letters, digits, '_', '.' and '-' with '/' between them, not %q", z.Namespace)
	found.Require(parts[0] != "zookeeper", "namespace: /zookeeper is ZooKeeper's own")
	found.Require(z.SessionTimeout >= time.Second && z.SessionTimeout <= time.Hour,
		"session_timeout: want between 1s and 1h, not %s", z.SessionTimeout)
	found.Require((z.User != "") == z.Password.IsSet(), "user: it and password are both needed")
	found.Require(!strings.Contains(z.User, ":"), "user: must not hold ':'")
	found.Add(z.checkAdvertise(listen))
	return found.Err()
}

// checkAdvertise checks the address that clients are sent to, which without Advertise is that of listen.
func (z ZooKeeper) checkAdvertise(listen string) error {
	const noIPv6 = "clients cannot parse an IPv6 address in ZooKeeper"
	if z.Advertise == "" {
		host, _, _ := net.SplitHostPort(listen)
		if strings.Contains(host, ":") && !net.ParseIP(host).IsUnspecified() {
			return fmt.Errorf("zookeeper.advertise: %s, such as that of listen; give a host name and a port", noIPv6)
		}
		return nil
	}
	host := hostOf(z.Advertise)
	switch {
	case net.ParseIP(host).IsUnspecified():
		return fmt.Errorf("zookeeper.advertise: want an address that clients can reach, not the wildcard %q",
			z.Advertise)
	case strings.Contains(host, ":"):
		return fmt.Errorf("zookeeper.advertise: %s; give a host name in place of %q", noIPv6, host)
	case !plainHost.MatchString(host):
		return fmt.Errorf("zookeeper.advertise: want HOST:PORT, not %q", z.Advertise)
	}
	return nil
}

// hostOf returns the host of an address, or "" unless it has a port that can be dialled.
func hostOf(address string) string {
	if host, port, _ := hostport.Split(address); port != 0 {
		return host
	}
	return ""
}
