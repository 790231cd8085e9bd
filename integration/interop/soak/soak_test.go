//go:build interop

package soak

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tailgate-sql/tailgate/integration/harness"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/testing/kafkatest"
	"github.com/tailgate-sql/tailgate/internal/testing/testkit"
	"github.com/tailgate-sql/tailgate/thrift"
)

const configuration = `
engines:
  local:
    type: duckdb
    share_level: user
    max_instances: 4
    memory: 512MiB
    kafka_memory: 8MiB
    lookup_memory: 8MiB
    stop_timeout: 1s
`

// soak is a server with four tenants. The reader follows a topic, and must notice nothing. The two writers insert rows.
// One of them has its worker killed, and the other may notice only the full disk. Mallory runs hostile statements.
type soak struct {
	t      *testing.T
	server *harness.Server
	disk   string
	random *rand.Rand

	mallory           *thrift.Client
	bystander, victim *writer
	// diskChanges counts each filling and each freeing of the disk, so it is odd while that is full.
	diskChanges atomic.Int64
}

func TestInteropSoak(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SOAK_TIME"), "10s"))
	testkit.Must(t, err)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), "1"), 10, 64)
	testkit.Must(t, err)
	t.Setenv("HARNESS_BINARY", harness.Binary(t))
	testkit.OnSmallDisk(t, 128<<20, func(disk string) {
		cluster := kafkatest.StartFake(t)
		cluster.CreateTopic(t, topic, 1)
		server := harness.ServeCapped(t, configuration, "--data-dir", disk+"/data", "--kafka", cluster.Broker)
		s := &soak{t: t, server: server, disk: disk, random: rand.New(rand.NewPCG(seed, 0))}
		s.run(cluster, length)
	})
}

func (s *soak) run(cluster *kafkatest.Cluster, length time.Duration) {
	t := s.t
	s.mallory = s.connect("mallory", "CREATE SEQUENCE counter")
	s.bystander, s.victim = s.newWriter("bystander"), s.newWriter("victim")
	stream := s.newStream(cluster)

	working, stopWorking := context.WithCancel(t.Context())
	var tenants errgroup.Group
	defer func() {
		stopWorking()
		if err := tenants.Wait(); err != nil {
			t.Error(err)
		}
	}()
	tenants.Go(func() error { return stream.produce(working) })
	tenants.Go(stream.read)
	tenants.Go(func() error { return s.bystander.write(working, &s.diskChanges) })
	tenants.Go(func() error { return s.victim.write(working, nil) })

	faults := []func(){s.crash, s.exhaustMemory, s.ignoreCancel, s.breakDatabase, s.killVictim, s.killVictim, s.fillDisk}
	// Every fault comes at least once, however slow the machine is.
	for began := time.Now(); time.Since(began) < length; {
		s.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		for _, fault := range faults {
			fault()
			s.bystander.awaitCommit()
			s.victim.awaitCommit()
		}
	}
	stopWorking()
	testkit.Must(t, tenants.Wait())

	// The rows must be on disk, and not only in a worker.
	s.server.Kill()
	s.server = harness.ServeCapped(t, configuration, "--data-dir", s.disk+"/data")
	s.bystander.check(s.connect("bystander"))
	s.victim.check(s.connect("victim"))
	t.Logf("%d records were streamed", stream.produced.Load())
}

func (s *soak) connect(user string, statements ...string) *thrift.Client {
	client, err := thrift.Connect(s.t.Context(), thrift.Endpoint{Address: s.server.Address, User: user}, nil)
	testkit.Must(s.t, err)
	for _, sql := range statements {
		testkit.Must(s.t, execute(s.t.Context(), client, sql))
	}
	return client
}

// execute runs a statement until its engine has answered, and closes it.
func execute(ctx context.Context, client *thrift.Client, sql string) error {
	operation, err := client.Submit(ctx, sql)
	if err != nil {
		return err
	}
	defer func() { _ = operation.Close(ctx) }() // The statement's own outcome is what counts.
	_, err = operation.Wait(ctx)
	return err
}

// expectLoss runs one of mallory's statements, and sees that its session goes on.
func (s *soak) expectLoss(sql, want string) {
	testkit.Fails(s.t, execute(s.t.Context(), s.mallory, sql), want)
	testkit.Must(s.t, execute(s.t.Context(), s.mallory, "SELECT 1"))
}

func (s *soak) crash() { s.expectLoss(harness.OverflowsTheStack, "crashed") }
func (s *soak) exhaustMemory() {
	s.expectLoss(harness.OutgrowsItsMemory, "of memory, and its limit is")
}
func (s *soak) breakDatabase() { s.expectLoss(harness.InvalidatesTheDatabase, "after a fatal error") }

func (s *soak) ignoreCancel() {
	const restarts = `tailgate_worker_restarts_total{engine="local",reason="stuck"}`
	before := s.server.Metric(restarts)
	worker := s.workerOf("mallory")
	idle := harness.CPUSeconds(s.t, worker)
	operation, err := s.mallory.Submit(s.t.Context(), harness.IgnoresACancel)
	testkit.Must(s.t, err)
	testkit.Eventually(s.t, "the statement is at work", func() bool { return harness.CPUSeconds(s.t, worker) > idle+0.2 })
	testkit.Must(s.t, operation.Close(s.t.Context()))
	s.server.AwaitMetric(restarts, before+1)
	testkit.Must(s.t, execute(s.t.Context(), s.mallory, "SELECT 1"))
}

func (s *soak) killVictim() {
	// The pause only varies where in a write the worker is.
	testkit.Must(s.t, await.Sleep(s.t.Context(), time.Duration(s.random.Int64N(int64(10*time.Millisecond)))))
	const restarts = `tailgate_worker_restarts_total{engine="local",reason="crash"}`
	before := s.server.Metric(restarts)
	testkit.Must(s.t, syscall.Kill(s.workerOf("victim"), syscall.SIGKILL))
	s.server.AwaitMetric(restarts, before+1)
}

// fillDisk keeps the disk full until both writers have failed.
func (s *soak) fillDisk() {
	before := []int64{s.bystander.failures.Load(), s.victim.failures.Load()}
	s.diskChanges.Add(1)
	var filler string
	testkit.Eventually(s.t, "both writers have met the full disk", func() bool {
		filler = harness.FillDisk(s.t, s.disk)
		return s.bystander.failures.Load() > before[0] && s.victim.failures.Load() > before[1]
	})
	testkit.Must(s.t, os.Remove(filler))
	s.diskChanges.Add(1)
}

// workerOf returns the id of the process that has a user's database open.
func (s *soak) workerOf(user string) (pid int) {
	isTheirs := func(path string) bool { return strings.Contains(path, "/user/"+user+"-") }
	testkit.Eventually(s.t, user+" has a worker", func() bool {
		for _, worker := range harness.Workers(s.t, s.server.Process) {
			if files, _ := worker.FileDescriptorTargets(); slices.ContainsFunc(files, isTheirs) {
				pid = worker.PID
			}
		}
		return pid != 0
	})
	return pid
}
