//go:build !linux && !darwin

package spill

// sizeAndFree returns zeros, so no reserve is kept on this system.
func sizeAndFree(string) (size, free int64) { return 0, 0 }
