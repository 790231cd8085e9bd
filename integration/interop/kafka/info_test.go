//go:build interop

package kafka

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/integration/harness/servers"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

// infoStage is a real broker with topics and groups of every kind, and a server.
type infoStage struct {
	*harness.Server
	kafka *kafkatest.Cluster
}

func TestInteropClusterInfo(t *testing.T) {
	kafka := servers.StartKafkaWithACLs(t)
	s := infoStage{Server: harness.Serve(t, "--kafka", kafka.Broker), kafka: kafka}
	s.addTopics(t)
	s.addGroups(t)
	t.Run("AsKafkaTopics", s.asKafkaTopics)
	t.Run("AsKafkaGetOffsets", s.asKafkaGetOffsets)
	t.Run("AsKafkaConsumerGroups", s.asKafkaConsumerGroups)
	t.Run("SQLAlchemyBrowses", s.sqlAlchemyBrowses)
	t.Run("MissingRights", s.missingRights)
}

// addTopics makes a topic whose start is deleted, and one with committed, aborted and open transactions.
func (s infoStage) addTopics(t *testing.T) {
	s.kafka.CreateTopic(t, "web-app.logs", 2, "cleanup.policy=delete", "retention.bytes=-1", "retention.ms=86400000000")
	s.kafka.Produce(t, "web-app.logs", "a", "b", "c", "d")
	_, err := s.kafka.Admin.DeleteRecords(t.Context(), kadm.Offsets{"web-app.logs": {0: {Topic: "web-app.logs", At: 1}}})
	testkit.Must(t, err)

	s.kafka.CreateTopic(t, "payments", 1, "cleanup.policy=delete", "retention.bytes=1000000", "retention.ms=-1")
	s.kafka.ProduceTransactions(t, "payments", "committed", "aborted")
	open := s.kafka.NewClient(t, kgo.TransactionalID("open"), kgo.TransactionTimeout(10*time.Minute))
	testkit.Must(t, open.BeginTransaction())
	testkit.Must(t, open.ProduceSync(t.Context(), &kgo.Record{Topic: "payments"}).FirstErr())
}

// addGroups makes a group without members, one of each protocol with a partition that lacks a commit,
// and one whose only topic is deleted.
func (s infoStage) addGroups(t *testing.T) {
	commit := func(group, topic string, offset int64) {
		offsets := kadm.Offsets{}
		offsets.AddOffset(topic, 0, offset, -1)
		testkit.Must(t, s.kafka.Admin.CommitAllOffsets(t.Context(), group, offsets))
	}
	s.kafka.CreateTopic(t, "deleted", 1)
	commit("stopped", "deleted", 0)
	commit("stopped", "payments", 1)
	_, err := s.kafka.Admin.DeleteTopic(t.Context(), "deleted")
	testkit.Must(t, err)
	for group, options := range map[string][]kgo.Opt{"classic": nil, "modern": {kgo.ServerSideBalancer()}} {
		commit(group, "web-app.logs", 2)
		s.kafka.NewClient(t, append(options,
			kgo.ConsumerGroup(group), kgo.ConsumeTopics("web-app.logs"), kgo.DisableAutoCommit(), kgo.ClientID(group))...)
	}
	const settled = "classic Stable 2\nmodern Stable 2\nstopped Empty 1"
	testkit.Eventually(t, "the groups have settled", func() bool {
		return s.rows("SELECT group_id, state, count(*) FROM kafka_info.consumer_groups GROUP BY ALL") == settled
	})
}

// rows returns a query's rows, sorted, with spaces between the values. As in Kafka's tools, a dash stands for NULL.
func (s infoStage) rows(sql string) string {
	answer := s.Answer(thrift.Endpoint{}, nil, sql)
	return sortedLines(strings.Split(strings.ReplaceAll(answer, "<nil>", "-"), "\n"))
}

func sortedLines(lines []string) string {
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// linesOf returns what a pattern captures in each line of a tool's output, in the form of infoStage.rows.
func linesOf(t *testing.T, output, pattern string) string {
	t.Helper()
	var lines []string
	for _, match := range regexp.MustCompile(`(?m)`+pattern).FindAllStringSubmatch(output, -1) {
		lines = append(lines, strings.Join(match[1:], " "))
	}
	if lines == nil {
		t.Fatalf("no line matches %s in:\n%s", pattern, output)
	}
	return sortedLines(lines)
}

func (s infoStage) asKafkaTopics(t *testing.T) {
	output := servers.KafkaTool(t, s.kafka, "TopicCommand", "--describe", "--exclude-internal")
	const topic = `^Topic: (\S+)\s+TopicId: \S+\s+PartitionCount: (\d+)\s+ReplicationFactor: (\d+)`
	testkit.Equal(t, s.rows("SELECT topic, partitions, replicas FROM kafka_info.topics"), linesOf(t, output, topic))
	for _, key := range []string{"cleanup.policy", "retention.ms", "retention.bytes"} {
		query := "SELECT topic, " + strings.ReplaceAll(key, ".", "_") + " FROM kafka_info.topics"
		testkit.Equal(t, s.rows(query), linesOf(t, output, `^Topic: (\S+).*[ ,]`+key+`=([\w-]+)`))
	}
	testkit.Equal(t, s.rows("SELECT topic, `partition`, leader FROM kafka_info.partitions"),
		linesOf(t, output, `^\s+Topic: (\S+)\s+Partition: (\d+)\s+Leader: (\d+)`))
}

func (s infoStage) asKafkaGetOffsets(t *testing.T) {
	for _, end := range []string{"earliest", "latest"} {
		output := servers.KafkaTool(t, s.kafka, "GetOffsetShell", "--exclude-internal-topics", "--time", end)
		query := fmt.Sprintf("SELECT topic, `partition`, %s_offset FROM kafka_info.partitions", end)
		testkit.Equal(t, s.rows(query), linesOf(t, output, `^(\S+):(\d+):(\d+)$`))
	}
}

func (s infoStage) asKafkaConsumerGroups(t *testing.T) {
	const tool = "consumer.group.ConsumerGroupCommand"
	output := servers.KafkaTool(t, s.kafka, tool, "--describe", "--all-groups")
	want := linesOf(t, output, `^(\w+) +(\S+) +(\d+)`+strings.Repeat(` +(\S+)`, 6)+` *$`)
	const query = "SELECT group_id, topic, `partition`, committed_offset, latest_offset, lag, " +
		"consumer_id, host, client_id FROM kafka_info.consumer_groups"
	testkit.Equal(t, s.rows(query), want)
	testkit.Equal(t, s.rows(query+" WHERE group_id IN ('classic', 'modern', 'stopped', 'absent')"), want)
	testkit.Equal(t, s.rows(query+" WHERE topic IN ('payments', 'web-app.logs')"), want)

	// The listing comes last, to show that asking has made no group.
	output = servers.KafkaTool(t, s.kafka, tool, "--list", "--state", "--type")
	testkit.Equal(t, s.rows("SELECT DISTINCT group_id, state FROM kafka_info.consumer_groups"),
		linesOf(t, output, `^(\w+) +(?:Classic|Consumer) +(\w+) *$`))
	testkit.Equal(t, linesOf(t, output, `^(\w+) +Consumer `), "modern")
}

func (s infoStage) sqlAlchemyBrowses(t *testing.T) {
	command := harness.Command(t, "python3", harness.Testdata(t, "browse.py"), harness.Port(s.Address))
	command.Env = append(command.Env, "PYTHONPATH="+harness.Installed(t, "INTEROP_PYTHON_CLIENTS"))
	client := testkit.Start(t, command)
	client.Wait(t)
	testkit.Contains(t, client.String(),
		"schemas: default demo kafka kafka_info kafka_snapshot\n",
		"tables: payments web-app.logs\n",
		"kafka columns: partition offset timestamp key value\n",
		"kafka_snapshot columns: partition offset timestamp key value\n",
		"exists: True False\n",
		"preview: b c d\n",
		"lag: 4\n")
}

// missingRights lets the server only describe one topic, and keeps it from another topic and from a group.
func (s infoStage) missingRights(t *testing.T) {
	for _, acls := range []*kadm.ACLBuilder{
		kadm.NewACLs().Topics("web-app.logs").Allow("User:ANONYMOUS"),
		kadm.NewACLs().Topics("payments").Groups("stopped").Allow("User:other"),
	} {
		acls.ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe)
		_, err := s.kafka.Admin.CreateACLs(t.Context(), acls)
		testkit.Must(t, err)
	}
	const stopped = "SELECT state, topic FROM kafka_info.consumer_groups WHERE starts_with(group_id, 'stop')"
	testkit.Eventually(t, "the ACLs hold", func() bool {
		return s.rows(stopped) == "- -" && s.rows("FROM kafka_info.topics") == "web-app.logs 2 1 - - -"
	})
	testkit.Contains(t, s.SQL(stopped), "lack the right Describe on some groups")
	testkit.Contains(t, s.SQL("FROM kafka_info.topics"), "lack the right DescribeConfigs")
	testkit.Equal(t, s.rows("FROM kafka_info.partitions WHERE topic = 'payments'"), "")
	testkit.Contains(t, s.rows("FROM kafka_info.consumer_groups WHERE group_id = 'stopped'"), "Group Authorization Failed")
}
