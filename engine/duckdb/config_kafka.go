package duckdb

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/stream"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafka"
	"github.com/tailgate-sql/tailgate/internal/kafka/kafkalogin"
	"github.com/tailgate-sql/tailgate/internal/kafka/registry"
	"github.com/tailgate-sql/tailgate/internal/security/secret"
	"github.com/tailgate-sql/tailgate/internal/security/tlsconfig"
)

const defaultOutageTimeout = 15 * time.Minute

type clusterConfiguration struct {
	Login          kafkalogin.Brokers     `yaml:",inline"`
	SchemaRegistry *registryConfiguration `yaml:"schema_registry"`
	OutageTimeout  *time.Duration         `yaml:"outage_timeout"`
	ReadOnly       bool                   `yaml:"read_only"`
}

type registryConfiguration struct {
	URL      string            `yaml:"url"`
	Username string            `yaml:"username"`
	Password secret.Secret     `yaml:"password"`
	TLS      *tlsconfig.Client `yaml:"tls"`
}

func (c configuration) clusters() (stream.Clusters, error) {
	clusters := stream.Clusters{}
	fetches, lookups := &kafka.Memory{Limit: int64(c.KafkaMemory)}, &stream.LookupMemory{Limit: int64(c.LookupMemory)}
	taken := []string{catalogName, defaultSchema, demoSchema, "main", "temp", "system", "information_schema", "pg_catalog", ""}
	for _, name := range slices.Sorted(maps.Keys(c.KafkaClusters)) {
		if slices.Contains(taken, strings.ToLower(name)) {
			return nil, fmt.Errorf("kafka_clusters: a cluster is a schema, and the name %q is taken", name)
		}
		taken = append(taken, strings.ToLower(name))
		cluster, err := c.KafkaClusters[name].load()
		if err != nil {
			return nil, fmt.Errorf("kafka_clusters.%s.%w", name, err)
		}
		cluster.Name, cluster.Memory, cluster.Lookups = name, fetches, lookups
		clusters[name] = cluster
	}
	return clusters, nil
}

// load's errors start with the key that they are about, as do those of the functions below.
func (c clusterConfiguration) load() (cluster stream.Cluster, err error) {
	cluster.Cluster = kafka.Cluster{Brokers: c.Login.Brokers, ReadOnly: c.ReadOnly, OutageTimeout: defaultOutageTimeout}
	if cluster.TLS, cluster.SASL, err = c.Login.Load(); err != nil {
		return cluster, err
	}
	if c.OutageTimeout != nil {
		if cluster.OutageTimeout = *c.OutageTimeout; cluster.OutageTimeout <= 0 {
			return cluster, errors.New("outage_timeout: must be more than 0s")
		}
	}
	if cluster.Registry, err = c.SchemaRegistry.load(); err != nil {
		return cluster, fmt.Errorf("schema_registry.%w", err)
	}
	return cluster, nil
}

func (c *registryConfiguration) load() (*registry.Client, error) {
	if c == nil {
		return nil, nil
	}
	address, err := url.Parse(c.URL)
	switch {
	case strings.Contains(c.URL, "@"):
		return nil, errors.New("url: must have no login in it; use username and password")
	case err != nil || address.Host == "" || address.RawQuery != "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("url: want one such as http://localhost:8081")
	case c.TLS != nil && address.Scheme != "https":
		return nil, errors.New("tls: needs a url that starts with https")
	case c.Username == "" && c.Password.IsSet():
		return nil, errors.New("username: is missing")
	}
	password, err := c.Password.Reveal()
	if err != nil && c.Username != "" {
		return nil, fmt.Errorf("password: %w", err)
	}
	tlsConfig, err := c.TLS.Load()
	if err != nil {
		return nil, fmt.Errorf("tls.%w", err)
	}
	return registry.New(strings.TrimRight(c.URL, "/"), c.Username, password, tlsConfig), nil
}
