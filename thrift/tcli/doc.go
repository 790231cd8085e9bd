// Package tcli holds the structures and the service of the HiveServer2 protocol.
// `make generate` writes its other files from ../tcli.thrift.
package tcli
