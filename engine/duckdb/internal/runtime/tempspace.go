package runtime

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/tailgate-sql/tailgate/engine/duckdb/internal/runtime/duck"
	"github.com/tailgate-sql/tailgate/internal/flow/await"
	"github.com/tailgate-sql/tailgate/internal/flow/spill"
)

// tempSpaceInterval is how often the limit is fitted to the disk. What others write within it can take the reserve.
const tempSpaceInterval = 250 * time.Millisecond

// tempSpace keeps DuckDB's temporary files out of the disk's reserve. DuckDB has only a limit on their size,
// so that limit follows the free space. The zero value has not started.
type tempSpace struct {
	// limit is what DuckDB has been told.
	limit int64
	// free is what the disk had then.
	free int64
	stop func()
}

// watchTempSpace fits the limit to the disk, and starts a goroutine that does so until db.tempSpace.stop is called.
func (db *Database) watchTempSpace(ctx context.Context) {
	db.tempSpace.limit = int64(db.config.TempSpace)
	db.tempSpace.free = -1
	db.fitTempSpace(ctx)

	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	db.tempSpace.stop = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		await.Every(ctx, tempSpaceInterval, func() { db.fitTempSpace(ctx) })
	}()
}

// fitTempSpace lets the temporary files grow by what the disk has beyond its reserve, up to Config.TempSpace.
// While the disk has room for all of that, or has not changed, it does not call DuckDB.
func (db *Database) fitTempSpace(ctx context.Context) {
	t := &db.tempSpace
	configured := int64(db.config.TempSpace)
	disk, ok := spill.DiskOf(db.config.Directory)
	hasPlenty := t.limit == configured && disk.Free-disk.Reserve >= configured
	if !ok || hasPlenty || disk.Free == t.free {
		return
	}
	// DuckDB refuses a limit that its files have passed meanwhile. The next round tries again.
	_ = db.WithAdmin(ctx, func(conn *duck.Conn) error {
		used, err := temporaryBytes(ctx, conn)
		if err != nil {
			return err
		}
		// The wait for the connection may have been long.
		disk, _ = spill.DiskOf(db.config.Directory)
		limit := min(configured, used+max(disk.Free-disk.Reserve, 0))
		if err := conn.Exec(ctx, fmt.Sprintf("SET max_temp_directory_size = '%dB'", limit)); err != nil {
			return err
		}
		t.limit = limit
		t.free = disk.Free
		return nil
	})
}

func temporaryBytes(ctx context.Context, conn *duck.Conn) (int64, error) {
	rows, err := conn.Strings(ctx,
		"SELECT coalesce(system.main.sum(size), 0)::VARCHAR FROM system.main.duckdb_temporary_files()")
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(rows[0][0], 10, 64)
}
