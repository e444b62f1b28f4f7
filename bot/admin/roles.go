package admin

import (
	"context"
	"fmt"
	"slices"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/store"
)

// Role is what a Telegram user may do. A higher role includes the lower ones.
type Role int

// The roles. An operator can use only the booth.
const (
	RoleGuest Role = iota
	RoleOperator
	RoleAdmin
)

func getStaffRole(isAdmin bool) Role {
	if isAdmin {
		return RoleAdmin
	}
	return RoleOperator
}

// GetRole returns the role of a user from AdminIDs and the invited staff.
func (c *Console) GetRole(ctx context.Context, userID int64) (Role, error) {
	if slices.Contains(c.options.AdminIDs, userID) {
		return RoleAdmin, nil
	}
	member, err := c.options.Store.GetStaffMember(ctx, userID)
	if err != nil || member.UserID == 0 {
		return RoleGuest, err
	}
	return getStaffRole(member.IsAdmin), nil
}

// getSenderRole is GetRole, except that of those who write as a chat, only the admin chat's anonymous admins are admins.
func (c *Console) getSenderRole(ctx context.Context, update *chat.Update) (Role, error) {
	switch {
	case !update.IsSentAsChat:
		return c.GetRole(ctx, update.From.ID)
	case update.IsAnonymousAdmin && update.Destination.ChatID == c.getAdminChat(ctx).ChatID:
		return RoleAdmin, nil
	default:
		return RoleGuest, nil
	}
}

// listAdminIDs returns AdminIDs and then the invited admins. With an error it still returns AdminIDs.
func (c *Console) listAdminIDs(ctx context.Context) ([]int64, error) {
	ids := slices.Clone(c.options.AdminIDs)
	staff, err := c.options.Store.ListStaff(ctx)
	for _, member := range staff {
		if member.IsAdmin && !slices.Contains(ids, member.UserID) {
			ids = append(ids, member.UserID)
		}
	}
	return ids, err
}

// getAdminChatSetting names the setting that replaces AdminChatID after /alerts or a migration to a
// supergroup, as "chat topic". The name contains AdminChatID, so that a changed ADMIN_CHAT_ID wins.
func (c *Console) getAdminChatSetting() store.SettingName {
	return store.SettingName(fmt.Sprint("moved ", c.options.AdminChatID))
}

// getAdminChat returns where alerts and announcements go, or the zero value if there is no admin.
// If the database cannot be read it returns AdminChatID, so that this can be reported.
func (c *Console) getAdminChat(ctx context.Context) telegram.Destination {
	var stored telegram.Destination
	value, _ := c.options.Store.GetSetting(ctx, c.getAdminChatSetting())
	_, _ = fmt.Sscan(value, &stored.ChatID, &stored.TopicID) // a missing number stays 0
	adminIDs, _ := c.listAdminIDs(ctx)
	switch {
	case stored.ChatID < 0 || slices.Contains(adminIDs, stored.ChatID): // a removed admin gets no more alerts
		return stored
	case c.options.AdminChatID == 0 && len(adminIDs) > 0:
		return telegram.ToChat(adminIDs[0])
	default:
		return telegram.ToChat(c.options.AdminChatID)
	}
}

func (c *Console) saveAdminChat(ctx context.Context, destination telegram.Destination) error {
	if err := c.options.Store.SaveSetting(ctx, c.getAdminChatSetting(), fmt.Sprint(destination.ChatID, " ", destination.TopicID)); err != nil {
		return fmt.Errorf("save admin chat %d: %w", destination.ChatID, err)
	}
	c.enqueueMenu(destination.ChatID, RoleAdmin)
	return nil
}

// followChatMigration makes the supergroup newChatID the admin chat if oldChatID was.
func (c *Console) followChatMigration(ctx context.Context, oldChatID, newChatID int64) error {
	if oldChatID == newChatID || oldChatID != c.getAdminChat(ctx).ChatID {
		return nil
	}
	return c.saveAdminChat(ctx, telegram.ToChat(newChatID))
}

func (r *request) handleAlertsCommand(ctx context.Context, _ string) error {
	previous := r.console.getAdminChat(ctx)
	if err := r.console.saveAdminChat(ctx, r.update.Destination); err != nil {
		return err
	}
	if previous != r.update.Destination {
		r.console.options.Sends.EnqueueText(previous, chat.NewText(r.signChange(r.translate("admin.alerts.moved"))))
	}
	if r.update.IsPrivate {
		r.sendReply(r.translate("admin.alerts.here"))
	} else {
		r.sendReply(chat.JoinParagraphs(r.translate("admin.alerts.here"), r.translate("admin.alerts.group_note")))
	}
	return nil
}
