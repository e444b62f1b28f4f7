package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"sync"
	"time"
)

// ErrNotFound means that no row matches.
var ErrNotFound = errors.New("not found")

// Reader runs queries, either on a Store's read-only connections or inside a Tx.
type Reader struct{ db *preparedDatabase }

// preparedDatabase prepares each query once, because parsing costs more than most of these queries.
type preparedDatabase struct {
	preparer interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	statements sync.Map // query text to *sql.Stmt
}

func (d *preparedDatabase) getStatement(query string) (*sql.Stmt, error) {
	if cached, isCached := d.statements.Load(query); isCached {
		return cached.(*sql.Stmt), nil
	}
	statement, err := d.preparer.PrepareContext(context.Background(), query)
	if err == nil {
		d.statements.Store(query, statement)
	}
	return statement, err
}

func (d *preparedDatabase) execStatement(query string, args ...any) error {
	statement, err := d.getStatement(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// runQuery ignores the cancellation of ctx: queries are short, and a shutdown must not look like a storage error.
func (d *preparedDatabase) runQuery(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	statement, err := d.getStatement(query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(context.WithoutCancel(ctx), args...)
}

// fieldLister returns pointers to the fields of a row, in the order of a query's columns.
type fieldLister[T any] func(row *T) []any

// listSingleField is the fieldLister of a query with one column.
func listSingleField[T any](value *T) []any { return []any{value} }

// queryRow returns the query's first row, or ErrNotFound.
func (r Reader) queryRow[T any](ctx context.Context, listFields fieldLister[T], query string, args ...any) (row T, err error) {
	err = r.scanRow(ctx, listFields(&row), query, args...)
	return row, err
}

// scanRow copies the query's first row into fields, or returns ErrNotFound.
func (r Reader) scanRow(ctx context.Context, fields []any, query string, args ...any) error {
	rows, err := r.db.runQuery(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	if !rows.Next() {
		return cmp.Or(rows.Err(), ErrNotFound)
	}
	return errors.Join(rows.Scan(fields...), rows.Close())
}

// queryOptionalRow is queryRow that returns the zero value if no row matches.
func (r Reader) queryOptionalRow[T any](ctx context.Context, listFields fieldLister[T], query string, args ...any) (T, error) {
	row, err := r.queryRow(ctx, listFields, query, args...)
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return row, err
}

// scanRows calls visit for each of the query's rows, without holding them all.
func (r Reader) scanRows[T any](ctx context.Context, listFields fieldLister[T], visit func(T) error, query string, args ...any) error {
	rows, err := r.db.runQuery(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var row, zero T
	fields := listFields(&row)
	for rows.Next() {
		row = zero
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

// queryRows returns all of the query's rows.
func (r Reader) queryRows[T any](ctx context.Context, listFields fieldLister[T], query string, args ...any) (rows []T, err error) {
	err = r.scanRows(ctx, listFields, func(row T) error { rows = append(rows, row); return nil }, query, args...)
	return rows, err
}

// millisColumn stores a time as Unix milliseconds, and the zero time as 0.
type millisColumn struct{ time *time.Time }

func (c millisColumn) Value() (driver.Value, error) {
	if c.time.IsZero() {
		return int64(0), nil
	}
	return c.time.UnixMilli(), nil
}

func (c millisColumn) Scan(source any) error {
	*c.time = time.Time{}
	if millis, _ := source.(int64); millis != 0 {
		*c.time = time.UnixMilli(millis)
	}
	return nil
}

// jsonColumn stores a value as JSON text.
type jsonColumn[T any] struct{ value *T }

func (c jsonColumn[T]) Value() (driver.Value, error) {
	data, err := json.Marshal(c.value)
	return string(data), err
}

func (c jsonColumn[T]) Scan(source any) error {
	text, _ := source.(string)
	return json.Unmarshal([]byte(text), c.value)
}
