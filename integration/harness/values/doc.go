// Package values checks that values reach a client exactly, on any engine. It needs only a running server.
//
// Start reading at [ArriveExact]. scalars.go makes random values, and dialect.go spells them for each engine.
// Throughout, a value is nil, the canonical text of a scalar, a []any, or a map[string]any for a map or a struct.
package values
