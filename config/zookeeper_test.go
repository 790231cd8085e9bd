package config

import (
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func validate(t *testing.T, text string) error {
	t.Helper()
	c, err := load(t, "engines: {a: {type: x}}\n"+text, nil)
	testkit.Must(t, err)
	return c.Validate()
}

func TestZooKeeperMistakesNameTheKey(t *testing.T) {
	const on = "zookeeper: {servers: ['zk:2181'], "
	for text, want := range map[string]string{
		"zookeeper: {advertise: 'a:1'}":           "zookeeper.servers: none is given",
		"zookeeper: {servers: [zk]}":              "zookeeper.servers: want a list",
		"zookeeper: {servers: ['a:2181,b:2181']}": "one HOST:PORT in each item",
		"zookeeper: {servers: ['a:2181/hive']}":   "any path in zookeeper.namespace",
		on + "namespace: ''}":                     "zookeeper.namespace: want",
		on + "namespace: a/../b}":                 "zookeeper.namespace: want",
		on + "namespace: 'a;b'}":                  "zookeeper.namespace: want",
		on + "namespace: /zookeeper/a}":           "ZooKeeper's own",
		on + "session_timeout: 10ms}":             "zookeeper.session_timeout",
		on + "user: ada}":                         "both needed",
		on + "password: x}":                       "both needed",
		on + "user: 'a:b', password: x}":          "must not hold ':'",
		on + "advertise: gateway}":                "zookeeper.advertise: want HOST:PORT",
		on + "advertise: 'gateway:0'}":            "zookeeper.advertise: want HOST:PORT",
		on + "advertise: 'a=b:1'}":                "zookeeper.advertise: want HOST:PORT",
		on + "advertise: '0.0.0.0:1'}":            "not the wildcard",
		on + "advertise: '[::1]:1'}":              "cannot parse an IPv6 address",
		on + "}\nlisten: '[::1]:1'":               "such as that of listen",
	} {
		testkit.Fails(t, validate(t, text), want)
	}
	for _, text := range []string{
		on + "}\nlisten: '[::]:1'", on + "advertise: 'gateway-1.example:1'}\nlisten: '[::1]:1'",
		on + "namespace: /sql/prod, user: ada, password: {env: X}}", "zookeeper: {servers: ['[::1]:2181']}",
	} {
		testkit.Must(t, validate(t, text))
	}
}
