package sandbox

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tailgate-sql/tailgate/internal/sql/sqltext"
)

// Class says what a call needs.
type Class uint8

// The classes. A test fails when DuckDB gains a table function that has none.
const (
	Unknown Class = iota
	harmless
	// takesFiles has a path or a list of them first, and takesTable a table's name, which may be a path.
	takesFiles
	takesTable
	// runsText makes SQL of a string, which cannot be checked.
	runsText
	seesOthers
	makesTables
	changesInstance
)

var classes = func() map[string]Class {
	byName := map[string]Class{}
	for class, names := range map[Class]string{
		harmless: `checkpoint duckdb_approx_database_count duckdb_available_metrics duckdb_columns duckdb_connection_count
			duckdb_constraints duckdb_coordinate_systems duckdb_databases duckdb_dependencies duckdb_dialects duckdb_eviction_queues
			duckdb_extension_repositories duckdb_extensions duckdb_external_resource_types duckdb_external_resources duckdb_functions
			duckdb_grammar_extensions duckdb_indexes duckdb_keywords duckdb_log_contexts duckdb_logs duckdb_logs_parsed duckdb_memory
			duckdb_optimizers duckdb_prepared_statements duckdb_profiling_settings duckdb_schemas duckdb_secret_type_parameters duckdb_secret_types
			duckdb_secrets duckdb_sequences duckdb_settings duckdb_table_sample duckdb_tables duckdb_triggers duckdb_types duckdb_variables
			duckdb_views generate_series icu_calendar_names json_each json_tree pg_timezone_names pragma_collations pragma_database_size
			pragma_metadata_info pragma_platform pragma_show pragma_storage_info pragma_table_info pragma_user_agent pragma_version range repeat
			repeat_row sql_tokenize summary tailgate_stream test_all_types test_vector_types tpcds_answers tpcds_queries tpch_answers tpch_queries
			unnest which_secret`,
		takesFiles: `glob parquet_bloom_probe parquet_file_metadata parquet_full_metadata parquet_kv_metadata parquet_metadata parquet_scan
			parquet_schema read_blob read_csv read_csv_auto read_duckdb read_json read_json_auto read_json_objects read_json_objects_auto read_ndjson
			read_ndjson_auto read_ndjson_objects read_parquet read_single_csv_file read_single_json_file read_single_parquet_file read_text sniff_csv`,
		takesTable:  "histogram histogram_values query_table",
		runsText:    "query json_execute_serialized_sql json_serialize_plan json_serialize_sql sql_auto_complete check_peg_parser",
		makesTables: "dbgen dsdgen",
		seesOthers:  "duckdb_external_file_cache duckdb_temporary_files force_checkpoint",
		changesInstance: `arrow_scan arrow_scan_dumb seq_scan enable_logging disable_logging truncate_duckdb_logs enable_profiling disable_profiling
			create_external_resource deregister_external_resource destroy_external_resource register_external_resource register_external_resource_type`,
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = class
		}
	}
	return byName
}()

// ClassOf takes a function's name in any letter case.
func ClassOf(name string) Class { return classes[strings.ToLower(name)] }

// isEveryday holds where one of three names stands for an operator, an aggregate or a user's table.
func isEveryday(name string, mayBeTable bool, arguments sqltext.Reader) bool {
	if !slices.Contains([]string{"glob", "histogram", "query"}, name) {
		return false
	} else if !mayBeTable {
		return true
	}
	inside, _ := arguments.Group()
	return name == "histogram" && len(inside.Elements()) == 1 || arguments.Accept("AS", "(")
}

// checkCalls goes by the name, however it is qualified and, unless it is an everyday one, wherever it stands.
func (r Rules) checkCalls(statement sqltext.Tokens) error {
	joinsBy := hasJoinBy(statement)
	for i := 1; i+1 < len(statement); i++ {
		name := statement[i]
		if !statement[i+1].Is("(") || !isNameLike(name) || isEveryday(strings.ToLower(name.Value), mayStartTable(beforeName(statement, i), joinsBy), statement[i+1:].Reader()) {
			continue
		}
		var err error
		switch call, class := strings.ToLower(name.Value)+"()", ClassOf(name.Value); {
		case class == changesInstance:
			err = forNobody(call)
		case r.Admin:
		case class == runsText:
			err = forAdmins(call, "it takes SQL in a string, which cannot be checked")
		case class == seesOthers:
			err = forAdmins(call, "it concerns other sessions")
		case class == takesFiles:
			err = r.checkFileArgument(call, statement[i+1:].Reader())
		case class == makesTables:
			if ahead := statement.Reader(); i != 1 || !ahead.Accept("CALL", name.Text, "(", "sf") || statement.Contains(",") || r.mayBeIn("", r.TopicSchemas...) {
				err = forAdmins("Anything but CALL "+name.Value+"(sf = N) outside a Kafka cluster's database", "it could make tables that others take for topics")
			}
		case class == takesTable:
			err = r.checkTableArgument(call, statement[i+1:].Reader(), statement[:min(6, i)].Contains("MACRO", "FUNCTION"))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Rules) checkFileArgument(call string, arguments sqltext.Reader) error {
	arguments.Next()
	isList := arguments.Accept("[") || arguments.Accept("ARRAY", "[")
	for arguments.Peek().Kind == sqltext.String {
		if err := r.refusePath(arguments.Next().Value); err != nil {
			return err
		}
		if isList && arguments.Accept(",") && !arguments.Peek().Is("]") {
			continue
		}
		if (!isList || arguments.Accept("]")) && arguments.AcceptAny(",", ")") {
			return nil
		}
		break
	}
	return computedPath(call)
}

func computedPath(place string) error {
	return forAdmins("A path that is not a plain string in "+place, "it cannot be checked. A variable such as ${dir} will do")
}

var plainName = regexp.MustCompile(`^[\pL\pN_]+(?:\.[\pL\pN_]+)*$`)

// evaluated are the bare words that DuckDB takes for a call.
var evaluated = regexp.MustCompile(`(?i)^(?:current_|local|session_user$|user$)`)

// checkTableArgument takes a name only outside a macro, where it could be a parameter.
func (r Rules) checkTableArgument(call string, arguments sqltext.Reader, inMacro bool) error {
	arguments.Next()
	isString := arguments.Peek().Kind == sqltext.String
	path := dotted(&arguments)
	name := strings.Join(path, ".")
	isConstant := isString && len(path) == 1 || !inMacro && !slices.ContainsFunc(path, evaluated.MatchString)
	if !isConstant || !plainName.MatchString(name) || !arguments.AcceptAny(",", ")") {
		return forAdmins("Anything but a table's name as the first argument of "+call, "it could be a path. For the aggregate, compute the value in a subquery")
	}
	return r.checkTableName(name)
}
