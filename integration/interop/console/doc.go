// Package console tests the web console in a real Chromium, which the scripts in testdata drive with Playwright. It
// needs Node; run it with `make interop RUN=TestInteropConsole`.
package console
