package admin

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/report"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

const (
	invitationTTL = 24 * time.Hour
	// maxLabelLength bounds the characters of a name in a button's label or in a list.
	maxLabelLength = 32
)

// staffTokenPattern matches the /start payload of an owner link or an invitation: a prefix and rand.Text.
var staffTokenPattern = regexp.MustCompile(`^(owner|staff)_[A-Z2-7]{26,}$`)

func isOwnerLink(invitation store.Invitation) bool { return invitation.InviterID == 0 }

// GetOwnerLink returns the single-use link that makes the first admin, or "" once there is an
// admin. The link stays the same across restarts.
func (c *Console) GetOwnerLink(ctx context.Context) (string, error) {
	adminIDs, err := c.listAdminIDs(ctx)
	if err != nil || len(adminIDs) > 0 {
		return "", err
	}
	invitations, err := c.options.Store.ListInvitations(ctx)
	invitation := store.Invitation{Token: "owner_" + rand.Text(), IsAdmin: true}
	if index := slices.IndexFunc(invitations, isOwnerLink); index >= 0 {
		invitation = invitations[index]
	} else if err == nil {
		err = c.options.Store.AddInvitation(ctx, invitation)
	}
	if err != nil {
		return "", err
	}
	return telegram.BuildStartLink(c.options.Client.Username(), invitation.Token), nil
}

// listValidInvitations omits the owner link once there is an admin.
func (c *Console) listValidInvitations(ctx context.Context) ([]store.Invitation, error) {
	invitations, err := c.options.Store.ListInvitations(ctx)
	adminIDs, adminErr := c.listAdminIDs(ctx)
	if len(adminIDs) > 0 {
		invitations = slices.DeleteFunc(invitations, isOwnerLink)
	}
	return invitations, errors.Join(err, adminErr)
}

func (r *request) acceptInvitation(ctx context.Context, token string) error {
	options := r.console.options
	invitations, err := r.console.listValidInvitations(ctx)
	if err != nil {
		return err
	}
	index := slices.IndexFunc(invitations, func(i store.Invitation) bool { return subtle.ConstantTimeCompare([]byte(i.Token), []byte(token)) == 1 })
	if index < 0 {
		r.rejectInvitation()
		return nil
	}
	invitation, role := invitations[index], getStaffRole(invitations[index].IsAdmin)
	if r.role >= role {
		r.sendReply(r.translate("admin.staff.already_member"))
		return nil
	}
	if err := options.Store.AcceptInvitation(ctx, token, r.update.From.ID, r.getSenderName()); err != nil {
		return err
	}
	r.role = role
	options.Client.PromoteChat(r.update.From.ID)
	if !isOwnerLink(invitation) {
		r.console.enqueueAnnouncement(ctx, r.translate("admin.staff.joined", r.describeMember(r.getSenderName(), role)...))
		return r.sendHelp(ctx)
	}
	r.console.enqueueMenu(r.update.From.ID, role)
	r.sendReply(r.translate("admin.setup.welcome"))
	return bindActiveEvent((*request).sendSetupStep)(r, ctx, string(event.FieldEventName))
}

// rejectInvitation replies at the lowest priority, because anyone can send an invalid link.
func (r *request) rejectInvitation() {
	options, destination := r.console.options, r.update.Destination
	if r.role != RoleGuest {
		r.sendReply(r.translate("admin.staff.already_joined"))
	} else if r.console.invalidLinkReplies.Allow(r.update.From.ID) && !options.Sends.IsOverloaded() {
		options.Sends.TryEnqueue(chat.QueueKey{ChatID: destination.ChatID}, func(ctx context.Context) error {
			_, err := options.Client.SendText(ctx, destination, telegram.PriorityUnknownUser, chat.NewText(r.translate("admin.staff.invalid_link")))
			return err
		})
	}
}

// describeMember returns the placeholders {name} and {role}.
func (r *request) describeMember(name string, role Role) []locales.Arg {
	key := locales.Key("admin.role.operator")
	if role == RoleAdmin {
		key = "admin.role.admin"
	}
	return []locales.Arg{locales.String("name", report.TruncateText(name, maxLabelLength)), locales.String("role", r.translate(key))}
}

func (r *request) handleStaffCommand(ctx context.Context, _ string) error {
	options := r.console.options
	staff, err := options.Store.ListStaff(ctx)
	invitations, invitationErr := r.console.listValidInvitations(ctx)
	if err := errors.Join(err, invitationErr); err != nil {
		return err
	}
	lines := []string{r.translate("admin.staff.title")}
	rows := [][]telegram.Button{
		{newButton(r.translate("admin.button.invite_admin"), callbackInvite, RoleAdmin)},
		{newButton(r.translate("admin.button.invite_operator"), callbackInvite, RoleOperator)},
	}
	for _, id := range options.AdminIDs {
		lines = append(lines, r.translate("admin.staff.configured", locales.String("id", strconv.FormatInt(id, 10))))
	}
	for _, member := range staff {
		if slices.Contains(options.AdminIDs, member.UserID) {
			continue
		}
		args := r.describeMember(member.Name, getStaffRole(member.IsAdmin))
		lines = append(lines, r.translate("admin.staff.member", args...))
		if member.UserID != r.update.From.ID {
			rows = append(rows, []telegram.Button{newButton(r.translate("admin.button.remove_member", args...), callbackRemoveStaff, member.UserID)})
		}
	}
	if len(invitations) > 0 {
		rows = append(rows, []telegram.Button{newButton(r.translate("admin.button.revoke_links", locales.Count(len(invitations))), callbackRevokeLinks)})
	}
	r.sendReply(chat.JoinParagraphs(strings.Join(lines, "\n"), r.translate("admin.staff.roles")), rows...)
	return nil
}

// handleInviteCallback sends the link to the sender's private chat, because anyone in a group could use it.
func (r *request) handleInviteCallback(ctx context.Context, argument string) error {
	options := r.console.options
	role, _ := cutNumber(argument)
	invitation := store.Invitation{
		Token: "staff_" + rand.Text(), IsAdmin: Role(role) == RoleAdmin, InviterID: r.update.From.ID, ExpiresAt: time.Now().Add(invitationTTL),
	}
	if err := options.Store.AddInvitation(ctx, invitation); err != nil {
		return err
	}
	key := locales.Key("admin.staff.operator_link")
	if invitation.IsAdmin {
		key = "admin.staff.admin_link"
	}
	link := telegram.BuildStartLink(options.Client.Username(), invitation.Token)
	options.Sends.EnqueueText(telegram.ToChat(r.update.From.ID), chat.NewText(r.translate(key, locales.String("link", link)),
		telegram.Button{Label: r.translate("admin.button.share_link"), URL: telegram.BuildShareLink(link, "")}))
	if !r.update.IsPrivate {
		r.update.Callback.Toast = r.translate("admin.staff.link_in_private")
	}
	return nil
}

// handleRemoveStaffCallback never removes the sender, so an admin always remains.
func (r *request) handleRemoveStaffCallback(ctx context.Context, argument string) error {
	options := r.console.options
	userID, _ := cutNumber(argument)
	member, err := options.Store.GetStaffMember(ctx, userID)
	switch {
	case err != nil:
		return err
	case member.UserID == 0 || slices.Contains(options.AdminIDs, userID):
		return store.ErrNotFound
	case userID == r.update.From.ID:
		r.update.Callback.Toast = r.translate("admin.staff.cannot_remove_self")
		return nil
	}
	if err := errors.Join(options.Store.SetBoothOn(ctx, userID, false), options.Store.DeleteStaffMember(ctx, userID)); err != nil {
		return err
	}
	r.console.enqueueMenu(userID, RoleGuest)
	options.Sends.EnqueueText(telegram.ToChat(userID), chat.NewText(r.translate("admin.staff.access_ended")))
	r.confirmChange(ctx, r.translate("admin.staff.removed", r.describeMember(member.Name, getStaffRole(member.IsAdmin))...))
	return nil
}

func (r *request) handleRevokeLinksCallback(ctx context.Context, _ string) error {
	if err := r.console.options.Store.DeleteInvitations(ctx); err != nil {
		return err
	}
	r.confirmChange(ctx, r.translate("admin.staff.links_revoked"))
	return nil
}
