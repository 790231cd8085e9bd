//go:build race

package harness

// RaceDetector says whether the tests, and so the binary that they start, are built with -race.
const RaceDetector = true
