package discovery

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// reminderInterval is how often a failure that goes on is warned of again.
const reminderInterval = 5 * time.Minute

// failureKind tells a ZooKeeper that cannot be reached from one that refuses a request.
type failureKind int

const (
	unreachable failureKind = iota
	refused
	failureKinds
)

// outageLog warns of each kind of failure when it starts, and then seldom.
type outageLog struct {
	logger *slog.Logger

	mu sync.Mutex
	// warned has the time of the last warning for each kind. It is all zero while there is no outage.
	warned [failureKinds]time.Time
}

func (o *outageLog) failed(kind failureKind, problem string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	const message = "not registered in ZooKeeper; trying again"
	if time.Since(o.warned[kind]) < reminderInterval {
		o.logger.Debug(message, "error", problem)
		return
	}
	o.warned[kind] = time.Now()
	o.logger.Warn(message, "error", problem)
}

// succeeded logs a registration if the node is new or an outage has ended.
func (o *outageLog) succeeded(isNew bool, node string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	hadOutage := o.warned != [failureKinds]time.Time{}
	if isNew || hadOutage {
		o.logger.Info("registered in ZooKeeper", "node", node)
	}
	clear(o.warned[:])
}

// classify returns the kind of a failed request, and its text for the log.
func classify(err error) (kind failureKind, problem string) {
	switch {
	case errors.Is(err, zk.ErrConnectionClosed), errors.Is(err, zk.ErrNoServer), errors.Is(err, zk.ErrSessionExpired):
		return unreachable, err.Error()
	case errors.Is(err, zk.ErrNoAuth):
		// ZooKeeper takes any digest login, so a wrong password shows only here.
		return refused, err.Error() + "; the ACL does not allow it, so check zookeeper.user and zookeeper.password"
	}
	return refused, err.Error()
}
