package duckdb

// EnforcesReadOnly is true, since session.Execute heeds Request.ReadOnly.
func (*instance) EnforcesReadOnly() bool { return true }

// EnforcesReadOnly is true, since each tenant's sessions are an instance's.
func (*tenants) EnforcesReadOnly() bool { return true }
