package store

import (
	"context"
	"fmt"
)

// Tx is a write transaction. Its Reader sees the transaction's own writes. Transactions run one at
// a time, so code inside one must not call a Store method that writes.
type Tx struct {
	Reader
	store       *Store
	afterCommit []func()
}

// RunTransaction commits the writes of run if it returns nil. Canceling ctx does not abort the
// transaction, because it records something that has already happened.
func (s *Store) RunTransaction(_ context.Context, run func(*Tx) error) error {
	tx := &Tx{Reader: Reader{s.writer}, store: s}
	if err := s.withWriter(func() error { return tx.runAndCommit(run) }); err != nil {
		return err
	}
	for _, callback := range tx.afterCommit {
		callback()
	}
	return nil
}

func (t *Tx) runAndCommit(run func(*Tx) error) error {
	if err := t.execStatement("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	isCommitted := false
	defer func() {
		if !isCommitted {
			_ = t.execStatement("ROLLBACK") // it fails only if SQLite has already rolled back
		}
	}()
	if err := run(t); err != nil {
		return err
	}
	err := t.execStatement("COMMIT")
	isCommitted = err == nil
	return err
}

// AfterCommit registers callback to run if the transaction commits.
func (t *Tx) AfterCommit(callback func()) { t.afterCommit = append(t.afterCommit, callback) }

func (t *Tx) execStatement(query string, args ...any) error {
	return t.db.execStatement(query, args...)
}

// execStatement runs one write outside a Tx.
func (s *Store) execStatement(_ context.Context, query string, args ...any) error {
	return s.withWriter(func() error { return s.writer.execStatement(query, args...) })
}

// withWriter calls use with exclusive access to the write connection. Callers get it in order of arrival.
func (s *Store) withWriter(use func() error) error {
	s.writerLock <- struct{}{}
	defer func() { <-s.writerLock }()
	return use()
}

// CheckpointWAL empties the write-ahead log, which still holds deleted rows. It returns an error
// if a reader prevented that.
func (s *Store) CheckpointWAL(ctx context.Context) error {
	var isBusy bool
	var frameCount, checkpointedCount int
	err := s.withWriter(func() error {
		return Reader{s.writer}.scanRow(ctx, []any{&isBusy, &frameCount, &checkpointedCount}, "PRAGMA wal_checkpoint(TRUNCATE)")
	})
	if isBusy {
		return fmt.Errorf("WAL checkpoint blocked by a reader after %d of %d frames", checkpointedCount, frameCount)
	}
	return err
}
