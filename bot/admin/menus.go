package admin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-telegram/bot/models"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/locales"
)

// listMenuEntries returns the commands that role can use.
func (c *Console) listMenuEntries(language locales.Language, role Role) (entries []models.BotCommand) {
	for _, command := range listCommands() {
		if role == RoleAdmin || role == RoleOperator && command.isForOperators {
			entries = append(entries, models.BotCommand{Command: command.name, Description: language.Translate(locales.BuildKey("admin.menu.", command.name))})
		}
	}
	for _, name := range c.options.GuestCommands {
		entries = append(entries, models.BotCommand{Command: name, Description: language.Translate(locales.BuildKey("guest.menu.", name))})
	}
	return entries
}

func (c *Console) buildChatMenu(chatID int64, role Role) telegram.Menu {
	return telegram.Menu{ChatID: chatID, Commands: c.listMenuEntries(c.options.Language, role)}
}

func (c *Console) enqueueMenu(chatID int64, role Role) {
	c.options.Sends.Enqueue(chat.QueueKey{ChatID: chatID, Kind: chat.TaskCleanup}, func(ctx context.Context) error {
		return c.options.Client.SetMenu(ctx, c.buildChatMenu(chatID, role))
	})
}

// setMenus sets the guests' menu for each language, and the menus of the staff and the admin group.
// A member who has not started the bot gets theirs with /start.
func (c *Console) setMenus(ctx context.Context) {
	menus := []telegram.Menu{{Commands: c.listMenuEntries(locales.English, RoleGuest)}}
	for _, language := range locales.ListLanguages() {
		if language != locales.English {
			menus = append(menus, telegram.Menu{Language: string(language), Commands: c.listMenuEntries(language, RoleGuest)})
		}
	}
	staff, err := c.options.Store.ListStaff(ctx)
	c.logProfileError(ctx, "command menu not set", err)
	for _, member := range staff {
		menus = append(menus, c.buildChatMenu(member.UserID, getStaffRole(member.IsAdmin)))
	}
	for _, id := range c.options.AdminIDs {
		menus = append(menus, c.buildChatMenu(id, RoleAdmin))
	}
	if chatID := c.getAdminChat(ctx).ChatID; chatID < 0 {
		menus = append(menus, c.buildChatMenu(chatID, RoleAdmin))
	}
	for _, menu := range menus {
		c.logProfileError(ctx, "command menu not set", c.options.Client.SetMenu(ctx, menu))
	}
}

func (c *Console) logProfileError(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, telegram.ErrChatUnreachable) {
		c.options.Log.Warn(message, "error", err)
	}
}

// runDescriptionLoop keeps the active event's name in the bot's description until ctx ends.
func (c *Console) runDescriptionLoop(ctx context.Context) {
	var published []telegram.Description
	for ctx.Err() == nil {
		eventChanged := c.options.Pipeline.WatchEvents()
		e, err := c.options.Store.GetActiveEvent(ctx)
		if descriptions := listDescriptions(e); err == nil && !slices.Equal(descriptions, published) {
			published = descriptions
			err = c.setDescriptions(ctx, descriptions)
		}
		if err != nil {
			published = nil
			c.logProfileError(ctx, "bot description not set", err)
		}
		select {
		case <-eventChanged:
		case <-ctx.Done():
		}
	}
}

func (c *Console) setDescriptions(ctx context.Context, descriptions []telegram.Description) error {
	for _, description := range descriptions {
		if err := c.options.Client.SetDescription(ctx, description); err != nil {
			return err
		}
	}
	return nil
}

// listDescriptions returns the default description, in the event's first language, and one for each language.
func listDescriptions(e event.Event) []telegram.Description {
	name := locales.String("event", e.Name)
	build := func(code string) telegram.Description {
		language := locales.Match(code, locales.Match(strings.Join(e.Languages, ","), locales.English))
		return telegram.Description{
			Language: code, Full: language.Translate("guest.card.description", name), Short: language.Translate("guest.card.short_description", name),
		}
	}
	descriptions := []telegram.Description{build("")}
	for _, language := range locales.ListLanguages() {
		descriptions = append(descriptions, build(string(language)))
	}
	return descriptions
}

// sendHelp sends the help for the sender's role, and in a private chat sets their menu.
func (r *request) sendHelp(ctx context.Context) error {
	if r.update.IsPrivate {
		r.console.enqueueMenu(r.update.From.ID, r.role)
	}
	if r.role == RoleOperator {
		r.sendReply(r.translate("admin.operator.help"))
		return nil
	}
	e, err := r.console.options.Store.GetActiveEvent(ctx)
	if err != nil {
		return err
	}
	var lines []string
	for _, entry := range r.console.listMenuEntries(r.language, RoleAdmin) {
		lines = append(lines, "/"+entry.Command+" — "+entry.Description)
	}
	r.sendReply(r.translate("admin.help", locales.String("commands", strings.Join(lines, "\n")),
		locales.String("link", r.console.options.Links.GetGuestLink(e))), r.newSettingsRow(e))
	return nil
}
