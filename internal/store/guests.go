package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

// DeriveGuestID returns the guest id for a channel's identifier, such as a Telegram user id in
// decimal or a cookie. It reads and writes nothing.
func (s *Store) DeriveGuestID(channel job.ChannelID, externalID string) job.GuestID {
	if channel != job.ChannelTelegram { // allowances stored in format 1 are keyed by the bare user id
		externalID = string(channel) + ":" + externalID
	}
	return hashGuest(s.salt, externalID)
}

func hashGuest(salt, externalID string) job.GuestID {
	digest := sha256.Sum256([]byte(salt + externalID))
	return job.GuestID(binary.BigEndian.Uint64(digest[:]))
}

// Guest is a guest's consent and chosen language, which hold across events.
type Guest struct {
	Language         string // chosen with /language; empty follows the client's language
	NoticeVersion    int    // the notice that they agreed to; 0 if none
	AllowedProviders job.ProviderSet
	ConsentedAt      time.Time
}

func listGuestFields(g *Guest) []any {
	return []any{&g.Language, &g.NoticeVersion, &g.AllowedProviders, millisColumn{&g.ConsentedAt}}
}

// GetGuest returns the guest's record, or the zero value if there is none.
func (r Reader) GetGuest(ctx context.Context, id job.GuestID) (Guest, error) {
	return r.queryOptionalRow(ctx, listGuestFields, "SELECT language, notice_version, allowed_providers, consented_at FROM guests WHERE id = ?", id)
}

// SaveGuest stores the guest's record.
func (t *Tx) SaveGuest(id job.GuestID, guest Guest) error {
	return t.execStatement("INSERT OR REPLACE INTO guests VALUES (?, ?, ?, ?, ?)", append([]any{id}, listGuestFields(&guest)...)...)
}

// DeleteGuest deletes the guest's record and admissions. Their allowances stay.
func (t *Tx) DeleteGuest(id job.GuestID) error {
	return t.execStatement("DELETE FROM guests WHERE id = ?1; DELETE FROM admissions WHERE guest_id = ?1", id)
}

// HasGuestData reports whether the guest has a record, an admission or a job.
func (r Reader) HasGuestData(ctx context.Context, id job.GuestID) (bool, error) {
	return r.queryRow(ctx, listSingleField[bool], `SELECT EXISTS (SELECT 1 FROM guests WHERE id = ?1)
		OR EXISTS (SELECT 1 FROM admissions WHERE guest_id = ?1) OR EXISTS (SELECT 1 FROM jobs WHERE guest_id = ?1)`, id)
}

// Admission records that a guest entered an event's code.
type Admission struct {
	Exists bool
	Epoch  int         // the event's AdmissionEpoch at that time
	Style  event.Style // the guest's choice; empty for the event's first style
}

// GetAdmission returns the guest's admission to the event.
func (r Reader) GetAdmission(ctx context.Context, id job.GuestID, eventID job.EventID) (Admission, error) {
	return r.queryOptionalRow(ctx, func(a *Admission) []any { return []any{&a.Exists, &a.Epoch, &a.Style} },
		"SELECT true, epoch, style FROM admissions WHERE guest_id = ? AND event_id = ?", id, eventID)
}

// SaveAdmission stores the guest's admission to the event.
func (t *Tx) SaveAdmission(id job.GuestID, eventID job.EventID, admission Admission) error {
	return t.execStatement("INSERT OR REPLACE INTO admissions VALUES (?, ?, ?, ?)", id, eventID, admission.Epoch, admission.Style)
}

// Allowance is what a guest has used of an event, and what admins decided about them.
type Allowance struct {
	IsBlocked      bool
	ExtraPackCount int

	UsedPackCount       int // includes deleted packs; excludes failed, exempt and suspended jobs
	ActiveJobCount      int
	PaidFailureCount    int
	RejectedPackCount   int    // packs answered with "Doesn't look like me"
	LatestAcceptedJobID job.ID // the newest job that has not failed
}

// CountRemainingPacks returns how many more packs the guest may have at an event with those settings.
func (a Allowance) CountRemainingPacks(settings event.Settings) int {
	return max(settings.PacksPerGuest+a.ExtraPackCount-a.UsedPackCount, 0)
}

// GetAllowance returns the allowance of the guest key at the event.
func (r Reader) GetAllowance(ctx context.Context, key job.GuestID, eventID job.EventID) (Allowance, error) {
	return r.queryRow(ctx, func(a *Allowance) []any {
		return []any{&a.IsBlocked, &a.ExtraPackCount, &a.UsedPackCount, &a.ActiveJobCount, &a.PaidFailureCount, &a.RejectedPackCount, &a.LatestAcceptedJobID}
	}, `SELECT coalesce((SELECT is_blocked FROM allowances WHERE guest_id = ?1 AND event_id = ?2), 0),
		coalesce((SELECT extra_pack_count FROM allowances WHERE guest_id = ?1 AND event_id = ?2), 0),
		count(*) FILTER (WHERE state != 'failed' AND NOT is_exempt AND NOT is_suspended),
		count(*) FILTER (WHERE state IN ('received', 'queued', 'ready') AND NOT is_suspended),
		count(*) FILTER (WHERE state = 'failed' AND cost > 0),
		count(*) FILTER (WHERE is_likeness_rejected),
		coalesce(max(id) FILTER (WHERE state != 'failed'), 0)
		FROM jobs JOIN job_usage ON job_id = id WHERE event_id = ?2 AND allowance_key = ?1`, key, eventID)
}

// SaveAllowance stores IsBlocked and ExtraPackCount. The other fields are derived from jobs.
func (t *Tx) SaveAllowance(key job.GuestID, eventID job.EventID, allowance Allowance) error {
	return t.execStatement("INSERT OR REPLACE INTO allowances VALUES (?, ?, ?, ?)", key, eventID, allowance.IsBlocked, allowance.ExtraPackCount)
}
