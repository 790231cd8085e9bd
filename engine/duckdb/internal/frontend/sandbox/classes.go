package sandbox

import "strings"

// Class groups DuckDB's table functions, and a few others, by what must be checked before one is called.
type Class uint8

// The classes.
const (
	// Unknown is the class of scalar functions and users' macros, which are not checked.
	// A test fails when DuckDB gains a table function that has no other class.
	Unknown Class = iota
	harmless
	// takesFiles has a path, or a list of them, as its first argument.
	takesFiles
	// takesTable has a table's name, which may be a path, as its first argument.
	takesTable
	// runsText makes SQL of a string, which cannot be checked.
	runsText
	// concernsOthers shows or holds up the work of other sessions.
	concernsOthers
	// makesTables creates tables in a schema of the caller's choice.
	makesTables
	// changesInstance affects all sessions, or takes a pointer into the process or the id of a connection.
	changesInstance
)

var namesByClass = map[Class]string{
	harmless: `checkpoint duckdb_approx_database_count duckdb_available_metrics duckdb_columns duckdb_connection_count
		duckdb_constraints duckdb_coordinate_systems duckdb_databases duckdb_dependencies duckdb_dialects
		duckdb_eviction_queues duckdb_extension_repositories duckdb_extensions duckdb_external_resource_types
		duckdb_external_resources duckdb_functions duckdb_grammar_extensions duckdb_indexes duckdb_keywords
		duckdb_log_contexts duckdb_logs duckdb_logs_parsed duckdb_memory duckdb_optimizers duckdb_prepared_statements
		duckdb_profiling_settings duckdb_schemas duckdb_secret_type_parameters duckdb_secret_types duckdb_secrets
		duckdb_sequences duckdb_settings duckdb_table_sample duckdb_tables duckdb_triggers duckdb_types duckdb_variables
		duckdb_views generate_series icu_calendar_names json_each json_tree pg_timezone_names pragma_collations
		pragma_database_size pragma_metadata_info pragma_platform pragma_show pragma_storage_info pragma_table_info
		pragma_user_agent pragma_version range repeat repeat_row sql_tokenize summary tailgate_stream test_all_types
		test_vector_types tpcds_answers tpcds_queries tpch_answers tpch_queries unnest which_secret`,
	takesFiles: `glob parquet_bloom_probe parquet_file_metadata parquet_full_metadata parquet_kv_metadata
		parquet_metadata parquet_scan parquet_schema read_blob read_csv read_csv_auto read_duckdb read_json
		read_json_auto read_json_objects read_json_objects_auto read_ndjson read_ndjson_auto read_ndjson_objects
		read_parquet read_single_csv_file read_single_json_file read_single_parquet_file read_text sniff_csv`,
	takesTable: "histogram histogram_values query_table",
	runsText: `query json_execute_serialized_sql json_serialize_plan json_serialize_sql sql_auto_complete
		check_peg_parser`,
	concernsOthers: "duckdb_external_file_cache duckdb_temporary_files force_checkpoint",
	makesTables:    "dbgen dsdgen",
	changesInstance: `arrow_scan arrow_scan_dumb seq_scan enable_logging disable_logging truncate_duckdb_logs
		enable_profiling disable_profiling create_external_resource deregister_external_resource
		destroy_external_resource register_external_resource register_external_resource_type tailgate_may_see
		tailgate_may_read_view`,
}

var classByName = func() map[string]Class {
	byName := map[string]Class{}
	for class, names := range namesByClass {
		for name := range strings.FieldsSeq(names) {
			byName[name] = class
		}
	}
	return byName
}()

// ClassOf returns the class of a function, whose name may be in any letter case.
func ClassOf(name string) Class { return classByName[strings.ToLower(name)] }
