// Package store persists all state: one SQLite database, and a directory of images for each job
// that still needs them. Images never enter the database, so deleting a file leaves no copy.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

const (
	databaseFileName = "bot.db"
	lockFileName     = "lock"
	maxReadConns     = 4
)

// ErrInUse means that another process holds the data directory.
var ErrInUse = errors.New("another sticker-bot process is using it; stop that one, or give this one its own DATA_DIR")

// Store is one data directory, locked by this process. Its Reader uses read-only connections, so
// a slow report never delays a write.
type Store struct {
	Reader
	directory  string
	writer     *preparedDatabase // one connection
	writerLock chan struct{}
	closers    []io.Closer // in order of opening
	salt       string
}

// Open creates or opens the data directory and migrates its database. If the database has no
// events yet, because it is new or of format 1, the event called eventName becomes the active one.
// A damaged database is reported as ErrCorrupt, and nothing is changed.
func Open(ctx context.Context, directory, eventName string) (*Store, error) {
	s := &Store{directory: directory, writerLock: make(chan struct{}, 1)}
	if err := s.open(ctx, eventName); err != nil {
		return nil, errors.Join(fmt.Errorf("DATA_DIR %s: %w", directory, err), s.Close())
	}
	return s, nil
}

func (s *Store) open(ctx context.Context, eventName string) (err error) {
	if err := os.MkdirAll(filepath.Join(s.directory, jobsDirectoryName), directoryMode); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.directory, lockFileName))
	s.closers = append(s.closers, lock)
	if isLocked, err := lock.TryLock(); err != nil {
		return err
	} else if !isLocked {
		return ErrInUse
	}
	inspection, err := inspectDatabase(ctx, s.directory)
	if err == nil && !inspection.HasDatabase {
		err = createDatabase(ctx, s.directory)
	}
	if err != nil {
		return err
	}
	if err := s.openConnections(ctx); err != nil {
		return err
	}
	if err := s.migrate(ctx, eventName); err != nil {
		return err
	}
	if s.salt, err = s.GetSetting(ctx, settingGuestSalt); err != nil {
		return err
	}
	return errors.Join(s.resetUploadDirectory(), s.finishAbandonedRequests(ctx))
}

// createDatabase writes a database with no tables under another name and renames it, so that a
// crash or a full disk leaves no empty bot.db, which the next start would report as damaged.
func createDatabase(ctx context.Context, directory string) error {
	path := filepath.Join(directory, databaseFileName)
	partPath := path + ".part"
	// SQLite would use a wider mode, and gives the write-ahead log the mode of this file.
	if err := os.WriteFile(partPath, nil, fileMode); err != nil {
		return err
	}
	db, err := openDatabase(partPath, "_pragma=journal_mode(WAL)")
	if err != nil {
		return err
	}
	if err := errors.Join(db.PingContext(ctx), db.Close()); err != nil {
		return err
	}
	return renameDurably(partPath, path)
}

func (s *Store) openConnections(ctx context.Context) error {
	path := filepath.Join(s.directory, databaseFileName)
	writePool, err := openDatabase(path, "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_pragma=secure_delete(1)")
	if err != nil {
		return err
	}
	s.closers = append(s.closers, writePool)
	writer, err := writePool.Conn(ctx)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, writer)
	readPool, err := openDatabase(path, "_pragma=query_only(1)")
	if err != nil {
		return err
	}
	s.closers = append(s.closers, readPool)
	readPool.SetMaxOpenConns(maxReadConns)
	readPool.SetMaxIdleConns(maxReadConns)
	s.writer, s.Reader = &preparedDatabase{preparer: writer}, Reader{&preparedDatabase{preparer: readPool}}
	return nil
}

func openDatabase(path, parameters string) (*sql.DB, error) {
	return sql.Open("sqlite", "file:"+url.PathEscape(path)+"?_pragma=busy_timeout(5000)&"+parameters)
}

// Close closes the database and releases the directory's lock.
func (s *Store) Close() error {
	return s.withWriter(func() (err error) {
		for _, closer := range slices.Backward(s.closers) {
			err = errors.Join(err, closer.Close())
		}
		s.closers = nil
		return err
	})
}
