package testharness

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"sticker-bot/internal/config"
	"sticker-bot/internal/store"
)

const databaseFileName = "bot.db"

// getEmptyDatabase returns a new database for EventName, migrated once for all tests of a package.
var getEmptyDatabase = sync.OnceValues(func() ([]byte, error) {
	directory, err := os.MkdirTemp("", "sticker-bot-test")
	if err != nil {
		return nil, err
	}
	s, err := store.Open(context.Background(), directory, EventName)
	if err == nil {
		err = s.Close()
	}
	content, readErr := os.ReadFile(filepath.Join(directory, databaseFileName))
	return content, errors.Join(err, readErr, os.RemoveAll(directory))
})

// copyEmptyDatabase saves a first start the cost of the migrations, which exceeds that of most tests.
func (h *Harness) copyEmptyDatabase(cfg config.Config) {
	if _, err := os.Stat(cfg.DataDirectory); !errors.Is(err, fs.ErrNotExist) || cfg.EventVariables.ResolveName() != EventName {
		return
	}
	content, err := getEmptyDatabase()
	if err := errors.Join(err, os.MkdirAll(cfg.DataDirectory, 0o700), os.WriteFile(filepath.Join(cfg.DataDirectory, databaseFileName), content, 0o600)); err != nil {
		h.t.Fatal(err)
	}
}
