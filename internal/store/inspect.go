package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"sticker-bot/internal/event"
)

// ErrCorrupt means that bot.db is damaged, emptied or missing while other data remains.
var ErrCorrupt = errors.New("bot.db is damaged")

// IsCorruptionError reports whether err is ErrCorrupt or SQLite's own report of a damaged file.
func IsCorruptionError(err error) bool {
	if sqliteErr, ok := errors.AsType[*sqlite.Error](err); ok {
		primaryCode := sqliteErr.Code() & 0xFF
		return primaryCode == sqlitelib.SQLITE_CORRUPT || primaryCode == sqlitelib.SQLITE_NOTADB
	}
	return errors.Is(err, ErrCorrupt)
}

// Inspection describes a data directory that Open would accept.
type Inspection struct {
	HasDatabase    bool
	NeedsMigration bool
	IsInUse        bool // a running bot holds the lock

	// These are zero unless the database exists and needs no migration.
	ActiveEvent       event.Event
	ActiveEventTotals Totals
	PreviousVariables event.Variables // see Reader.GetEventVariables
}

// Inspect checks a data directory without creating, locking or migrating anything. It returns
// the errors about the database that Open would.
func Inspect(ctx context.Context, directory string) (Inspection, error) {
	inspection, err := inspectDatabase(ctx, directory)
	if err != nil {
		return inspection, fmt.Errorf("DATA_DIR %s: %w", directory, err)
	}
	lock := flock.New(filepath.Join(directory, lockFileName), flock.SetFlag(os.O_RDONLY))
	isLocked, err := lock.TryRLock()
	inspection.IsInUse = err == nil && !isLocked
	return inspection, lock.Close()
}

func inspectDatabase(ctx context.Context, directory string) (Inspection, error) {
	jobIDs, err := listJobDirectories(directory)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Inspection{}, err
	}
	switch info, err := os.Stat(filepath.Join(directory, databaseFileName)); {
	case errors.Is(err, fs.ErrNotExist) && len(jobIDs) == 0:
		return Inspection{}, nil
	case errors.Is(err, fs.ErrNotExist):
		return Inspection{}, newCorruptionError(fmt.Sprintf("it is missing, but jobs/ holds the files of %d jobs", len(jobIDs)))
	case err != nil:
		return Inspection{}, err
	case info.Size() == 0:
		return Inspection{}, newCorruptionError("it is empty")
	}

	db, err := openDatabase(filepath.Join(directory, databaseFileName), "mode=ro")
	if err != nil {
		return Inspection{}, err
	}
	defer db.Close()
	inspection, err := Reader{&preparedDatabase{preparer: db}}.inspectContents(ctx, len(jobIDs))
	if IsCorruptionError(err) && !errors.Is(err, ErrCorrupt) {
		err = newCorruptionError(err.Error())
	}
	return inspection, err
}

func (r Reader) inspectContents(ctx context.Context, jobDirectoryCount int) (Inspection, error) {
	inspection := Inspection{HasDatabase: true}
	if result, err := r.queryRow(ctx, listSingleField[string], "PRAGMA quick_check(1)"); err != nil {
		return inspection, err
	} else if result != "ok" {
		return inspection, newCorruptionError(fmt.Sprintf("%q", result))
	}
	version, err := r.queryRow(ctx, listSingleField[int], "PRAGMA user_version")
	switch {
	case err != nil:
	case version > len(migrationPaths):
		err = fmt.Errorf("its database has version %d, from a newer sticker-bot; this one reads up to %d", version, len(migrationPaths))
	case version == 0 && jobDirectoryCount > 0:
		err = newCorruptionError(fmt.Sprintf("it has no tables, but jobs/ holds the files of %d jobs", jobDirectoryCount))
	case version < len(migrationPaths):
		inspection.NeedsMigration = true
	default:
		var totalsErr, variablesErr error
		inspection.ActiveEvent, err = r.GetActiveEvent(ctx)
		inspection.ActiveEventTotals, totalsErr = r.GetEventTotals(ctx, inspection.ActiveEvent.ID)
		inspection.PreviousVariables, variablesErr = r.GetEventVariables(ctx)
		err = errors.Join(err, totalsErr, variablesErr)
	}
	return inspection, err
}

func newCorruptionError(cause string) error {
	return fmt.Errorf("%w: %s. Nothing was deleted; see docs/runbooks/database-damaged.md", ErrCorrupt, cause)
}
