// Package suggest finds the valid name that a mistyped one was probably meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate closest to name, or "" when there is none.
// Ties go to the first in alphabetical order.
func Nearest(name string, candidates []string) string {
	// Computing the distance takes quadratic time, and name may come from a client.
	const longestCompared = 200
	name = strings.ToLower(name[:min(len(name), longestCompared)])

	nearest, least := "", 0
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if nearest == "" || distance < least || (distance == least && candidate < nearest) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// IsTypo reports whether written is within two edits of meant.
func IsTypo(written, meant string) bool {
	return levenshtein.ComputeDistance(strings.ToLower(written), meant) <= 2
}
