package stream

import (
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/format"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
)

// Cluster is a configured cluster with what belongs to it.
type Cluster struct {
	kafka.Cluster
	// Registry may be nil.
	Registry *registry.Client
	// Lookups is shared by all clusters.
	Lookups *LookupMemory
}

func (c Cluster) formatEnv(log func(string)) format.Env {
	return format.Env{Log: log, Registry: c.Registry, OutageTimeout: c.OutageTimeout}
}

// Clusters are the configured clusters by name, and the only ones that a definition can reach.
type Clusters map[string]Cluster

// SeenBy returns the clusters of a user who may use only some topics, or c for nil.
func (c Clusters) SeenBy(mayUse func(cluster, topic string, write bool) bool) Clusters {
	if mayUse == nil {
		return c
	}
	seen := Clusters{}
	for name, cluster := range c {
		cluster.Allows = func(topic string, write bool) bool { return mayUse(name, topic, write) }
		seen[name] = cluster
	}
	return seen
}

func (c Clusters) named(name string) (Cluster, error) {
	cluster, known := c[name]
	if !known {
		return cluster, engine.Errorf(engine.NotFound, "No Kafka cluster is named %q. %s", name, c.describe())
	}
	return cluster, nil
}

// withBroker finds the cluster that has one of the brokers. Its configured addresses are what gets dialled.
func (c Clusters) withBroker(brokers string) (Cluster, error) {
	for broker := range strings.SplitSeq(brokers, ",") {
		for _, name := range slices.Sorted(maps.Keys(c)) {
			if slices.ContainsFunc(c[name].Brokers, func(known string) bool { return canonical(known) == canonical(broker) }) {
				return c[name], nil
			}
		}
	}
	return Cluster{}, engine.Errorf(engine.Denied, "'%s' is %q, which is not a configured Kafka cluster. %s", brokersOption, brokers, c.describe())
}

func canonical(broker string) string {
	broker = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(broker)), "plaintext://")
	if host, port, err := net.SplitHostPort(broker); err == nil && (host == "127.0.0.1" || host == "::1") {
		return "localhost:" + port
	}
	return broker
}

// NoClusterHint tells a newcomer how to get one.
const NoClusterHint = "The server has no Kafka cluster: start it with --kafka HOST:PORT, or set kafka_clusters"

func (c Clusters) describe() string {
	if len(c) == 0 {
		return NoClusterHint
	}
	var known []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		known = append(known, c[name].String())
	}
	return "The server has " + strings.Join(known, " and ")
}
