// Package sqlcheck tells what a statement might do on any engine and in any dialect, for the access rules.
//
// [OnlyReads] is for read-only users, and [ChangedSetting] for locked settings. The engines do not agree on
// where a string or a comment ends, so both err on the side of refusing: see reading.go.
package sqlcheck
