package main

import (
	"testing"

	"github.com/tailgate-sql/tailgate/gateway"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

func TestTheRegistryFlagAndItsVariable(t *testing.T) {
	check := func(arguments ...string) error {
		flags := serveCommand().Flags()
		testkit.Must(t, flags.Parse(append(arguments, "--data-dir", t.TempDir())))
		c, err := loadConfig("", flags)
		testkit.Must(t, err)
		return gateway.Check(gateway.Options{Config: c, Factories: factories})
	}
	t.Setenv("TAILGATE_SCHEMA_REGISTRY", "no-url")
	testkit.Fails(t, check("--kafka", "localhost:9092"), "kafka_clusters.kafka.schema_registry.url")
	testkit.Must(t, check("--kafka", "localhost:9092", "--schema-registry", "http://localhost:8081"))
	testkit.Fails(t, check("--schema-registry", "http://localhost:8081"), "kafka_clusters.kafka.brokers")
}
