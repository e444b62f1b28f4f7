package store

import (
	"context"
	"errors"
	"time"
)

// StaffMember is a Telegram user who joined by an Invitation: an admin, or else a booth operator.
type StaffMember struct {
	UserID   int64
	Name     string
	IsAdmin  bool
	JoinedAt time.Time
}

const selectStaff = "SELECT user_id, name, is_admin, joined_at FROM staff "

func listStaffFields(m *StaffMember) []any {
	return []any{&m.UserID, &m.Name, &m.IsAdmin, millisColumn{&m.JoinedAt}}
}

// GetStaffMember returns the user's row, or the zero value if there is none.
func (r Reader) GetStaffMember(ctx context.Context, userID int64) (StaffMember, error) {
	return r.queryOptionalRow(ctx, listStaffFields, selectStaff+"WHERE user_id = ?", userID)
}

// ListStaff returns the admins and then the operators, each in the order in which they joined.
func (r Reader) ListStaff(ctx context.Context) ([]StaffMember, error) {
	return r.queryRows(ctx, listStaffFields, selectStaff+"ORDER BY is_admin DESC, joined_at, user_id")
}

// DeleteStaffMember deletes the user's row and the invitations that they created.
func (s *Store) DeleteStaffMember(ctx context.Context, userID int64) error {
	return s.RunTransaction(ctx, func(tx *Tx) error {
		return errors.Join(tx.execStatement("DELETE FROM staff WHERE user_id = ?", userID),
			tx.execStatement("DELETE FROM invitations WHERE inviter_id = ?", userID))
	})
}

// Invitation is an unused link that makes one user a StaffMember. The owner link has no InviterID and no ExpiresAt.
type Invitation struct {
	Token     string
	IsAdmin   bool
	InviterID int64
	ExpiresAt time.Time
}

func listInvitationFields(i *Invitation) []any {
	return []any{&i.Token, &i.IsAdmin, &i.InviterID, millisColumn{&i.ExpiresAt}}
}

// ListInvitations returns the invitations that have not expired.
func (r Reader) ListInvitations(ctx context.Context) ([]Invitation, error) {
	return r.queryRows(ctx, listInvitationFields,
		"SELECT token, is_admin, inviter_id, expires_at FROM invitations WHERE expires_at = 0 OR expires_at > ?", time.Now().UnixMilli())
}

// AddInvitation stores invitation, and deletes the expired ones.
func (s *Store) AddInvitation(ctx context.Context, invitation Invitation) error {
	return s.RunTransaction(ctx, func(tx *Tx) error {
		return errors.Join(tx.execStatement("DELETE FROM invitations WHERE expires_at BETWEEN 1 AND ?", time.Now().UnixMilli()),
			tx.execStatement("INSERT INTO invitations VALUES (?, ?, ?, ?)", listInvitationFields(&invitation)...))
	})
}

// DeleteInvitations deletes all invitations.
func (s *Store) DeleteInvitations(ctx context.Context) error {
	return s.execStatement(ctx, "DELETE FROM invitations")
}

// AcceptInvitation deletes the invitation with that token and stores the user with its role. It
// returns ErrNotFound if there is no such invitation.
func (s *Store) AcceptInvitation(ctx context.Context, token string, userID int64, name string) error {
	return s.RunTransaction(ctx, func(tx *Tx) error {
		isAdmin, err := tx.queryRow(ctx, listSingleField[bool], "DELETE FROM invitations WHERE token = ? RETURNING is_admin", token)
		if err != nil {
			return err
		}
		return tx.execStatement("INSERT OR REPLACE INTO staff VALUES (?, ?, ?, ?)", userID, name, isAdmin, time.Now().UnixMilli())
	})
}
