package discovery

import (
	"errors"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"
)

// anyVersion makes a deletion unconditional.
const anyVersion = -1

// node is this server's child of the namespace. Only the registration's goroutine uses it.
type node struct {
	entry
	// parent is the path of the namespace.
	parent string
	// hasLogin means that there is a ZooKeeper login, for which changes can be reserved.
	hasLogin bool
	logger   *slog.Logger

	// path is empty until the first registration.
	path string
	// sessions are the ids of this process's sessions that may still own a node.
	sessions []int64
}

// ensure leaves exactly one node of this process, and a watch on it. It reports whether the node is a new one.
func (n *node) ensure(conn *zk.Conn) (isNew bool, err error) {
	session := conn.SessionID()
	if !slices.Contains(n.sessions, session) {
		n.sessions = append(n.sessions, session)
	}
	own, err := n.sweep(conn, session)
	if errors.Is(err, zk.ErrNoNode) {
		err = n.createParent(conn)
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", n.parent, err)
	}
	n.sessions = []int64{session}
	if own == "" {
		prefix := path.Join(n.parent, n.name())
		own, err = conn.Create(prefix, []byte(n.data()), zk.FlagEphemeralSequential, n.acl(zk.PermRead))
		if err != nil {
			return false, fmt.Errorf("creating a node in %s: %w", n.parent, err)
		}
	}
	if _, _, _, err := conn.GetW(own); err != nil {
		return false, fmt.Errorf("%s: %w", own, err)
	}
	if n.path == "" {
		n.warnOfOpenParent(conn)
	}
	isNew = own != n.path
	n.path = own
	return isNew, nil
}

// sweep goes through the nodes for this server's address. It returns the path of the session's own, which may be one
// whose creation got no reply, or "" if there is none. It deletes those that are stale.
func (n *node) sweep(conn *zk.Conn, session int64) (own string, err error) {
	// A follower may not yet have the node that was asked of another server.
	if _, err := conn.Sync(n.parent); err != nil {
		return "", err
	}
	names, _, err := conn.Children(n.parent)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		if !strings.HasPrefix(name, n.addressPrefix()) {
			continue
		}
		child := path.Join(n.parent, name)
		data, stat, err := conn.Get(child)
		if err == nil {
			isOwn := stat.EphemeralOwner == session && string(data) == n.data()
			if isOwn && own == "" {
				own = child
				continue
			}
			err = n.deleteIfStale(conn, child, stat.EphemeralOwner)
		}
		// A node that may not be deleted goes with its session.
		if err != nil && !errors.Is(err, zk.ErrNoNode) && !errors.Is(err, zk.ErrNoAuth) {
			return "", err
		}
	}
	return own, nil
}

// deleteIfStale deletes a surplus node for this address if one of this process's sessions left it.
// Only the first registration deletes another process's node, taking it for that of a killed predecessor.
// Two live servers would otherwise never stop deleting each other's.
func (n *node) deleteIfStale(conn *zk.Conn, child string, owner int64) error {
	if slices.Contains(n.sessions, owner) {
		return conn.Delete(child, anyVersion)
	}
	if n.path == "" {
		n.logger.Info("replacing another process's node for this address in ZooKeeper", "node", child)
		return conn.Delete(child, anyVersion)
	}
	n.logger.Warn("another server has this address in ZooKeeper; give each its own zookeeper.advertise", "node", child)
	return nil
}

// createParent creates the namespace, and the nodes above it that are missing.
func (n *node) createParent(conn *zk.Conn) error {
	ancestor := ""
	for name := range strings.SplitSeq(n.parent[1:], "/") {
		ancestor += "/" + name
		// Ask first: creating a node that exists fails too, without the right to create it.
		exists, _, err := conn.Exists(ancestor)
		if err == nil && !exists {
			_, err = conn.Create(ancestor, nil, zk.FlagPersistent, n.acl(zk.PermAll))
		}
		if err != nil && !errors.Is(err, zk.ErrNodeExists) {
			return err
		}
	}
	return nil
}

// acl returns the rights for a new node: anyone may read, and the login may do all.
// Without a login, anyone has the rights given.
func (n *node) acl(withoutLogin int32) []zk.ACL {
	if n.hasLogin {
		return append(zk.AuthACL(zk.PermAll), zk.WorldACL(zk.PermRead)...)
	}
	return zk.WorldACL(withoutLogin)
}

// warnOfOpenParent warns if, in spite of the login, the namespace's ACL lets anyone add and delete servers.
// A namespace that was there before is not ours to change.
func (n *node) warnOfOpenParent(conn *zk.Conn) {
	if !n.hasLogin {
		return
	}
	letsAnyoneChange := func(acl zk.ACL) bool {
		return acl.Scheme == "world" && acl.Perms&(zk.PermCreate|zk.PermDelete|zk.PermAdmin) != 0
	}
	acls, _, _ := conn.GetACL(n.parent)
	if slices.ContainsFunc(acls, letsAnyoneChange) {
		n.logger.Warn("anyone may add and delete servers in ZooKeeper; restrict the namespace with setAcl",
			"namespace", n.parent)
	}
}
