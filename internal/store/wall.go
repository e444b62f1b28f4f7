package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"sticker-bot/internal/job"
)

const wallDirectoryName = "wall"

// CopyState is the state of the wall's own copy of a pack.
type CopyState string

const (
	CopyAbsent    CopyState = ""          // the guest has not opted in, has withdrawn, or has deleted the pack
	CopyRequested CopyState = "requested" // the stickers are being downloaded from Telegram
	CopyStored    CopyState = "stored"
	CopyExpired   CopyState = "expired" // retention deleted the copy; the guest has not withdrawn
)

// Approval is whether a pack may be shown.
type Approval string

const (
	ApprovalPending   Approval = "pending"
	ApprovalAutomatic Approval = "automatic" // it needed no admin
	ApprovalGranted   Approval = "granted"
	ApprovalHidden    Approval = "hidden"
)

// WallPack is a job's standing on the wall and in the gallery.
type WallPack struct {
	JobID       job.ID
	CopyState   CopyState
	Approval    Approval
	IsAnnounced bool // admins were asked to approve it
	OptedInAt   time.Time

	// These are read from the job, and not written.
	EventID      job.EventID
	StickerCount int // without the logo
}

// IsShown reports whether the pack's copy may be served.
func (p WallPack) IsShown() bool {
	return p.CopyState == CopyStored && (p.Approval == ApprovalAutomatic || p.Approval == ApprovalGranted)
}

// selectWallPacks reads a deleted job's copy as absent, so a deletion takes effect when it commits.
// CROSS JOIN makes wall_packs the outer loop.
const selectWallPacks = `SELECT job_id, iif(deletion = '', copy_state, ''), approval, is_announced, opted_in_at, event_id, sticker_count
	FROM wall_packs CROSS JOIN jobs ON id = job_id `

func listWallPackFields(p *WallPack) []any {
	return []any{&p.JobID, &p.CopyState, &p.Approval, &p.IsAnnounced, millisColumn{&p.OptedInAt}, &p.EventID, &p.StickerCount}
}

// GetWallPack returns the job's row. If it has none, only JobID is set.
func (r Reader) GetWallPack(ctx context.Context, id job.ID) (WallPack, error) {
	pack, err := r.queryOptionalRow(ctx, listWallPackFields, selectWallPacks+"WHERE job_id = ?", id)
	pack.JobID = id
	return pack, err
}

// ListWallPacks returns an event's packs whose copy is stored, latest opt-in first.
func (r Reader) ListWallPacks(ctx context.Context, eventID job.EventID) ([]WallPack, error) {
	return r.queryRows(ctx, listWallPackFields,
		selectWallPacks+"WHERE copy_state = 'stored' AND deletion = '' AND event_id = ? ORDER BY opted_in_at DESC, job_id DESC", eventID)
}

// ListWallPacksByCopyState returns the packs of all events in that state, earliest opt-in first.
func (r Reader) ListWallPacksByCopyState(ctx context.Context, state CopyState) ([]WallPack, error) {
	return r.queryRows(ctx, listWallPackFields, selectWallPacks+"WHERE copy_state = ? AND deletion = '' ORDER BY opted_in_at, job_id", state)
}

// ListUnannouncedWallPacks returns the packs that wait for an admin who has not been asked, earliest opt-in first.
func (r Reader) ListUnannouncedWallPacks(ctx context.Context) ([]WallPack, error) {
	return r.queryRows(ctx, listWallPackFields,
		selectWallPacks+"WHERE approval = 'pending' AND NOT is_announced AND copy_state = 'stored' AND deletion = '' ORDER BY opted_in_at, job_id")
}

// SaveWallPack writes pack. Only package wall calls it.
func (s *Store) SaveWallPack(ctx context.Context, pack WallPack) error {
	return s.execStatement(ctx, "INSERT OR REPLACE INTO wall_packs VALUES (?, ?, ?, ?, ?)",
		pack.JobID, pack.CopyState, pack.Approval, pack.IsAnnounced, millisColumn{&pack.OptedInAt})
}

// GetEventLastPackedAt returns when an event's last pack was stored, or the zero time.
func (r Reader) GetEventLastPackedAt(ctx context.Context, eventID job.EventID) (time.Time, error) {
	return r.queryRow(ctx, func(at *time.Time) []any { return []any{millisColumn{at}} }, "SELECT max(packed_at) FROM jobs WHERE event_id = ?", eventID)
}

func (s *Store) getWallCopyPath(id job.ID) string {
	return filepath.Join(s.directory, wallDirectoryName, strconv.FormatInt(int64(id), 10))
}

// SaveWallCopy stores the wall's copy of the job's pack, which outlives the job's own files.
func (s *Store) SaveWallCopy(id job.ID, pack job.Pack) error {
	return writePackFile(s.getWallCopyPath(id), pack)
}

// LoadWallCopy returns the wall's copy of the job's pack, or ErrDamagedFile.
func (s *Store) LoadWallCopy(id job.ID) (job.Pack, error) { return readPackFile(s.getWallCopyPath(id)) }

// DeleteWallCopy deletes the wall's copy of the job's pack, if there is one.
func (s *Store) DeleteWallCopy(id job.ID) error { return os.RemoveAll(s.getWallCopyPath(id)) }

// DeleteWallCopiesExcept deletes every file in the wall's directory but the copies of the jobs in isKept.
func (s *Store) DeleteWallCopiesExcept(isKept map[job.ID]bool) error {
	directory := filepath.Join(s.directory, wallDirectoryName)
	entries, err := os.ReadDir(directory)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if id, _ := strconv.ParseInt(entry.Name(), 10, 64); !isKept[job.ID(id)] {
			err = errors.Join(err, os.RemoveAll(filepath.Join(directory, entry.Name())))
		}
	}
	return err
}

// LinkKind is the page that a WallLink opens, and the first segment of its path.
type LinkKind string

const (
	LinkWall    LinkKind = "wall"
	LinkGallery LinkKind = "gallery"
)

// WallLink is the secret link of an event's wall or gallery.
type WallLink struct {
	ID      int64 // never reused, and not secret
	EventID job.EventID
	Kind    LinkKind
	Token   string
}

func listWallLinkFields(l *WallLink) []any { return []any{&l.ID, &l.EventID, &l.Kind, &l.Token} }

// EnsureWallLink returns the event's link of that kind, which it creates if there is none.
func (s *Store) EnsureWallLink(ctx context.Context, eventID job.EventID, kind LinkKind) (link WallLink, err error) {
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		link, err = tx.queryRow(ctx, listWallLinkFields,
			"INSERT INTO wall_links VALUES (NULL, ?, ?, ?) ON CONFLICT DO UPDATE SET token = token RETURNING *", eventID, kind, rand.Text())
		return err
	})
	return link, err
}

// GetWallLink returns the link of that kind with that token, or ErrNotFound.
func (r Reader) GetWallLink(ctx context.Context, kind LinkKind, token string) (WallLink, error) {
	return r.queryRow(ctx, listWallLinkFields, "SELECT * FROM wall_links WHERE kind = ? AND token = ?", kind, token)
}

// DeleteWallLink revokes a link and returns it, or returns ErrNotFound.
func (s *Store) DeleteWallLink(ctx context.Context, id int64) (link WallLink, err error) {
	err = s.RunTransaction(ctx, func(tx *Tx) error {
		link, err = tx.queryRow(ctx, listWallLinkFields, "DELETE FROM wall_links WHERE id = ? RETURNING *", id)
		return err
	})
	return link, err
}
