package runtime

import (
	"context"
	"errors"
	"strings"

	"github.com/tailgate-sql/tailgate/engine"
	"github.com/tailgate-sql/tailgate/internal/types/arrowrows"
)

// Run runs a script that has passed the guard, and whose topics have their views.
// insert is nil unless the script is an INSERT into a view.
func (s *Session) Run(
	ctx context.Context, script Script, insert *ViewInsert, request engine.Request,
) (result engine.Result, err error) {
	script, err = s.checkFiles(ctx, script, request.Log)
	if err != nil {
		return nil, s.db.AdviseOnFiles(err)
	}
	if insert != nil {
		// The query in it may have gained options.
		checked := *insert
		checked.Insert, _ = script.Insert()
		result, err = s.insertIntoView(ctx, script, &checked, request)
	} else {
		result, err = s.runInDuckDB(ctx, script, request)
	}
	return result, s.db.AdviseOnFiles(err)
}

// Describe returns the name and the type of each column of a query, which is as for Run. It does not run it.
func (s *Session) Describe(ctx context.Context, query Script) ([][]string, error) {
	// The check may change the types of a file's columns. The statement that reads the file logs the warnings.
	query, err := s.checkFiles(ctx, query, func(string) {})
	if err != nil {
		return nil, s.db.AdviseOnFiles(err)
	}
	rows, err := s.Strings(ctx, "DESCRIBE "+query.SQL)
	return rows, s.db.AdviseOnFiles(err)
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
