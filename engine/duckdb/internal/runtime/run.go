package runtime

import (
	"context"
	"errors"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/csvcheck"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// Run runs a script that has passed the guard, and whose topics have their views.
// insert is nil unless the script is an INSERT into a view.
func (s *Session) Run(
	ctx context.Context, script Script, insert *ViewInsert, request engine.Request,
) (result engine.Result, err error) {
	s.db.checkCSVFiles(ctx, script, request.Log)
	if insert != nil {
		result, err = s.insertIntoView(ctx, script, insert, request)
	} else {
		result, err = s.runInDuckDB(ctx, script, request)
	}
	return result, s.db.AdviseOnFiles(err)
}

// checkCSVFiles logs a warning for each poor guess that DuckDB will make about the script's CSV files.
// It has a connection of its own, so that it cannot abort a transaction. The statement itself reports any error.
func (db *Database) checkCSVFiles(ctx context.Context, script Script, log func(string)) {
	paths := csvcheck.Files(script.Main)
	if paths == nil {
		return
	}
	conn, err := db.connect(ctx, "")
	if err != nil {
		return
	}
	defer conn.close()
	for _, path := range paths {
		for _, warning := range csvcheck.Warnings(ctx, conn.Conn, path) {
			log("Warning: in " + path + ", " + warning)
		}
	}
}

// AdviseOnFiles adds a way out to an error about a forbidden or unreadable file. It returns any other error as it is.
func (db *Database) AdviseOnFiles(err error) error {
	failure, ok := errors.AsType[*engine.Error](err)
	switch {
	case !ok:
		return err
	case strings.Contains(failure.Message, "Error when sniffing file"):
		return engine.Errorf(engine.Data, "The CSV file's layout cannot be told. "+
			"Mixed line ends or stray quotes do that, and read_csv(path, strict_mode=false) takes them.\n%w", err)
	case failure.Class == engine.Denied && strings.Contains(failure.Message, "Cannot access"):
		allowed := strings.Join(db.config.AllowedDirectories, ", ")
		return engine.Errorf(engine.Denied, "%w\nFiles must be inside the allowed directories: [%s]", err, allowed)
	}
	return err
}

// TextResult returns a finished result whose columns are all strings.
func TextResult(columns []string, rows ...[]any) engine.Result {
	return engine.NewResult(arrowrows.Build(arrowrows.Strings(columns...), rows))
}
