package store

import (
	"context"
	"crypto/rand"
	"database/sql/driver"
	"embed"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	"modernc.org/sqlite"

	"sticker-bot/internal/event"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrationPaths is in order. Applying the first n gives user_version n.
var migrationPaths, _ = fs.Glob(migrationFiles, "migrations/*.sql")

// The migrations from format 1 call these functions.
func init() {
	// hash_guest(salt, telegram_user_id) is the user's job.GuestID.
	sqlite.MustRegisterDeterministicScalarFunction("hash_guest", 2, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		return int64(hashGuest(fmt.Sprint(args[0]), fmt.Sprint(args[1]))), nil
	})
	// format1_admission(event_name, code_variable) is the value of guests.admission for a guest who
	// entered that event's code. With a NULL code_variable it is the prefix that names the event.
	sqlite.MustRegisterDeterministicScalarFunction("format1_admission", 2, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		admission := strconv.Quote(fmt.Sprint(args[0])) + " "
		if codeVariable, isGiven := args[1].(string); isGiven {
			admission += strconv.Quote(event.NormalizeCode(codeVariable)) + " false"
		}
		return admission, nil
	})
	// resolve_event_name(name) is the event name that EVENT_NAME=name selects.
	sqlite.MustRegisterDeterministicScalarFunction("resolve_event_name", 1, func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		return event.Variables{event.VariableName: fmt.Sprint(args[0])}.ResolveName(), nil
	})
}

// migrate applies all pending migrations in one transaction, so that a failure leaves a database
// that the previous release still opens.
func (s *Store) migrate(ctx context.Context, eventName string) error {
	return s.RunTransaction(ctx, func(tx *Tx) error {
		version, err := tx.queryRow(ctx, listSingleField[int], "PRAGMA user_version")
		if err != nil || version == len(migrationPaths) {
			return err
		}
		for index, path := range migrationPaths[version:] {
			script, err := migrationFiles.ReadFile(path)
			if err != nil {
				return err
			}
			if hasSettingsTable := version+index > 0; hasSettingsTable {
				if err := tx.createMigrationParameters(eventName); err != nil {
					return err
				}
			}
			if err := tx.execStatement(string(script)); err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		return tx.execStatement(fmt.Sprint("PRAGMA user_version = ", len(migrationPaths)))
	})
}

// createMigrationParameters stores the guest salt if there is none, and creates temp.parameters.
func (t *Tx) createMigrationParameters(eventName string) error {
	if err := t.execStatement("INSERT OR IGNORE INTO settings VALUES (?, ?)", settingGuestSalt, rand.Text()); err != nil {
		return err
	}
	return t.execStatement(`CREATE TEMP TABLE IF NOT EXISTS parameters AS
		SELECT ? AS event_name, ? AS default_settings, ? AS now, value AS salt FROM settings WHERE name = ?`,
		eventName, jsonColumn[event.Settings]{new(event.NewSettings(eventName))}, time.Now().UnixMilli(), settingGuestSalt)
}
