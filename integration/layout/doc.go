// Package layout tests which packages may import which. rules_test.go lists every package with its layer.
package layout
