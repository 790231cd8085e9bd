package main

// DuckDB exports all its symbols, for extensions that this program never loads.
// Their tables take megabytes of resident memory.

// #cgo LDFLAGS: -Wl,--no-export-dynamic
import "C"
