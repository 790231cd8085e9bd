package sparksql

// sessionFunctions tell of the session, or of nothing at all. The first two call hivesql's macros.
func sessionFunctions() table {
	return table{
		"current_database current_schema": takes().gives(String, "current_database()"),
		"current_user session_user user":  takes().gives(String, "current_user()"),

		"uuid": takes().with(func(*call) expr { return sql(String, "uuid()").with(volatile) }),
	}
}
