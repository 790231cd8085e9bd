// Package packaging builds the tarball and the Debian package from a clone of the working tree, unpacks them and runs
// what they hold. It needs git, make and dpkg-dev; run it with `make interop RUN=TestInteropPackages`.
package packaging
