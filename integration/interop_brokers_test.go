//go:build interop

package integration

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
)

// broker is a real node in KRaft mode. It creates topics on demand, as brokers do by default. Node 1 is the controller too.
type broker struct {
	*testkit.Process
	// owner outlives the subtests that restart the node.
	owner      testing.TB
	properties string
	// addresses are by the listeners' names.
	addresses map[string]string
}

func kafkaJava(tb testing.TB, args ...string) *testkit.Process {
	tb.Helper()
	options := []string{"-Xmx1g", "-cp", installed(tb, "INTEROP_KAFKA_JARS") + "/*"}
	if _, measured := tb.(*testing.B); !measured {
		options = append(options, quickJVM...)
	}
	return testkit.Start(tb, command(tb, "java", append(options, args...)...))
}

// formatBroker takes settings that replace its own.
func formatBroker(tb testing.TB, id int, controller string, addresses map[string]string, settings string) *broker {
	tb.Helper()
	var advertised []string
	for name, address := range addresses {
		advertised = append(advertised, name+"://"+address)
	}
	roles, listeners, directory := "broker", strings.Join(advertised, ","), tb.TempDir()
	if id == 1 {
		roles, listeners = "broker,controller", listeners+",CONTROLLER://"+controller
	}
	b := &broker{owner: tb, addresses: addresses, properties: writeFile(tb, directory, "server.properties", fmt.Sprintf(`process.roles=%s
node.id=%d
listeners=%s
advertised.listeners=%s
controller.listener.names=CONTROLLER
controller.quorum.voters=1@%s
log.dirs=%s/logs
auto.create.topics.enable=true
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
%s`, roles, id, listeners, strings.Join(advertised, ","), controller, directory, settings))}
	testkit.Equal(tb, kafkaJava(tb, "kafka.tools.StorageTool", "format", "--cluster-id", "tailgateInteropClustQA", "--config", b.properties).Wait(tb), 0)
	return b
}

func (b *broker) start(tb testing.TB) {
	tb.Helper()
	b.Process = kafkaJava(b.owner, "kafka.Kafka", b.properties)
	tb.Log(b.Await(tb, `(?s)(Kafka version: 4\.\S+).*Kafka Server started`)[1])
}

func startKafka(tb testing.TB) *kafkatest.Cluster {
	tb.Helper()
	addresses := freeAddresses(tb, 2)
	formatBroker(tb, 1, addresses[1], map[string]string{"PLAINTEXT": addresses[0]}, "").start(tb)
	return kafkatest.Connect(tb, addresses[0])
}

const brokerPassword = "correct-horse-battery"

// startSecuredPair starts two nodes that keep each other's replicas, have a listener for each way to log in, and clean their logs eagerly.
func startSecuredPair(tb testing.TB, authority *testkit.Identity) (*kafkatest.Cluster, []*broker) {
	tb.Helper()
	names := []string{"PLAINTEXT", "SSL", "MUTUAL", "SASL_PLAINTEXT", "SASL_SSL"}
	settings := fmt.Sprintf(`listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,MUTUAL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
offsets.topic.replication.factor=2
transaction.state.log.replication.factor=2
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=8388608
log.retention.check.interval.ms=200
log.initial.task.delay.ms=0
`, authority.Issue(tb, "broker").BothFile, authority.CertFile)
	for _, listener := range []string{"sasl_plaintext", "sasl_ssl"} {
		settings += fmt.Sprintf(`listener.name.%[1]s.plain.sasl.jaas.config=%[2]s.plain.PlainLoginModule required user_gateway="%[3]s";
listener.name.%[1]s.scram-sha-256.sasl.jaas.config=%[2]s.scram.ScramLoginModule required;
listener.name.%[1]s.scram-sha-512.sasl.jaas.config=%[2]s.scram.ScramLoginModule required;
`, listener, "org.apache.kafka.common.security", brokerPassword)
	}
	free := freeAddresses(tb, 1+2*len(names))
	var brokers []*broker
	for i := range 2 {
		addresses := map[string]string{}
		for n, name := range names {
			addresses[name] = free[1+i*len(names)+n]
		}
		brokers = append(brokers, formatBroker(tb, i+1, free[0], addresses, settings))
		brokers[i].start(tb)
	}
	cluster := kafkatest.Connect(tb, brokers[0].addresses["PLAINTEXT"])
	cluster.Replicas = 2
	return cluster, brokers
}

// startRegistry starts Apicurio Registry, and returns where it serves Confluent's API.
func startRegistry(tb testing.TB) string {
	tb.Helper()
	jars, err := filepath.Glob(filepath.Join(installed(tb, "INTEROP_REGISTRY_HOME"), "*-runner.jar"))
	testkit.Must(tb, err)
	p := testkit.Start(tb, command(tb, "java", "-Xmx400m", "-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port=0", "-jar", jars[0]))
	url := p.Await(tb, `Listening on: (http://[\d.:]+)`)[1] + "/apis/ccompat/v6"
	status, _ := testkit.Get(tb, url+"/subjects")
	testkit.Equal(tb, status, http.StatusOK)
	return url
}
