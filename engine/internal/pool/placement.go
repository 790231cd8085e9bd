package pool

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Replicas of different releases must agree on a user's backend, so neither this number nor the hashes may change.
const virtualNodes = 4096

// placement maps users to backends. It depends on the set of backends alone.
type placement struct {
	// backends is sorted, and seeds and owners refer to its order.
	backends []string
	seeds    []uint64
	owners   [virtualNodes]uint16
}

func hash(text string) uint64 {
	sum := sha256.Sum256([]byte(text))
	return binary.BigEndian.Uint64(sum[:])
}

// score is the rendezvous score of a pair: SplitMix64's output for the node, seeded by the backend.
func (p *placement) score(node, backend int) uint64 {
	z := p.seeds[backend] + uint64(node+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// newPlacement hands out the nodes in descending score, and skips a backend that has its quota.
// The first backends to ask get the nodes that do not divide evenly.
func newPlacement(backends []string) *placement {
	p := &placement{backends: slices.Sorted(slices.Values(backends))}
	type pair struct {
		score         uint64
		node, backend uint16
	}
	pairs := make([]pair, 0, virtualNodes*len(backends))
	for backend, name := range p.backends {
		p.seeds = append(p.seeds, hash(name))
		for node := range virtualNodes {
			pairs = append(pairs, pair{p.score(node, backend), uint16(node), uint16(backend)})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(b.score, a.score) })

	quota, spare := virtualNodes/len(backends), virtualNodes%len(backends)
	load := make([]int, len(backends))
	var placed [virtualNodes]bool
	for _, pair := range pairs {
		held := load[pair.backend]
		if placed[pair.node] || held > quota || held == quota && spare == 0 {
			continue
		}
		if held == quota {
			spare--
		}
		load[pair.backend]++
		placed[pair.node], p.owners[pair.node] = true, pair.backend
	}
	return p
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
