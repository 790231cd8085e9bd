package pool

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// virtualNodes is the number of buckets into which users are hashed.
// Replicas of different releases must agree on a user's backend, so neither this number nor the hashes may change.
const virtualNodes = 4096

// placement maps users to backends. It depends on the set of backends alone.
//
// A user hashes to a virtual node, and each node has an owner among the backends. Owners are chosen
// by rendezvous hashing with a quota, so shares are even and few nodes move when a backend comes or goes.
type placement struct {
	// backends is sorted. Everywhere else here, a backend is an index into it.
	backends []string
	// seeds has the hash of each backend's name.
	seeds []uint64
	// owners has the backend of each node.
	owners [virtualNodes]uint16
}

// claim is how much a backend wants a node.
type claim struct {
	score         uint64
	node, backend uint16
}

// newPlacement hands out the nodes in descending score, and skips a backend that has its quota.
// The first backends to ask get the nodes that do not divide evenly, one each.
func newPlacement(backends []string) *placement {
	p := &placement{backends: slices.Sorted(slices.Values(backends))}
	for _, name := range p.backends {
		p.seeds = append(p.seeds, hash(name))
	}

	quota := virtualNodes / len(backends)
	spareNodes := virtualNodes % len(backends)
	nodeCounts := make([]int, len(backends))
	var isOwned [virtualNodes]bool
	for _, c := range p.claims() {
		held := nodeCounts[c.backend]
		isFull := held > quota || held == quota && spareNodes == 0
		if isOwned[c.node] || isFull {
			continue
		}
		if held == quota {
			spareNodes--
		}
		nodeCounts[c.backend]++
		isOwned[c.node] = true
		p.owners[c.node] = c.backend
	}
	return p
}

// claims returns every pair of a backend and a node, the highest score first.
func (p *placement) claims() []claim {
	claims := make([]claim, 0, virtualNodes*len(p.backends))
	for backend := range p.backends {
		for node := range virtualNodes {
			claims = append(claims, claim{score: p.score(node, backend), node: uint16(node), backend: uint16(backend)})
		}
	}
	slices.SortFunc(claims, func(a, b claim) int { return cmp.Compare(b.score, a.score) })
	return claims
}

// preference lists every backend for a user: the owner of the user's node, then the rest by score.
// Skipping a backend in it moves no user but that backend's, and spreads those over all the others.
func (p *placement) preference(user string) []string {
	node := int(hash(user) % virtualNodes)
	owner := int(p.owners[node])
	var others []int
	for backend := range p.backends {
		if backend != owner {
			others = append(others, backend)
		}
	}
	slices.SortFunc(others, func(a, b int) int { return cmp.Compare(p.score(node, b), p.score(node, a)) })
	names := []string{p.backends[owner]}
	for _, backend := range others {
		names = append(names, p.backends[backend])
	}
	return names
}

// score returns the rendezvous score of a pair: SplitMix64's output for the node, seeded by the backend.
func (p *placement) score(node, backend int) uint64 {
	z := p.seeds[backend] + uint64(node+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}
