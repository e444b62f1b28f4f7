package admin

import (
	"context"
	"encoding/json"

	"sticker-bot/bot/telegram"
	"sticker-bot/internal/shutdown"
	"sticker-bot/internal/store"
)

// announcementsSetting holds the texts of the unsent announcements as a JSON array, oldest first.
const announcementsSetting store.SettingName = "announcements"

func listAnnouncements(ctx context.Context, reader store.Reader) (bodies []string, err error) {
	value, err := reader.GetSetting(ctx, announcementsSetting)
	if value != "" {
		err = json.Unmarshal([]byte(value), &bodies)
	}
	return bodies, err
}

func (c *Console) updateAnnouncements(ctx context.Context, change func(bodies []string) []string) error {
	return c.options.Store.RunTransaction(ctx, func(tx *store.Tx) error {
		bodies, err := listAnnouncements(ctx, tx.Reader)
		if err != nil {
			return err
		}
		value, err := json.Marshal(change(bodies))
		if err != nil {
			return err
		}
		return tx.SaveSetting(announcementsSetting, string(value))
	})
}

// enqueueAnnouncement stores body until the admin chat has received it. It only logs an error,
// because the announced change has been made.
func (c *Console) enqueueAnnouncement(ctx context.Context, body string) {
	if err := c.updateAnnouncements(ctx, func(bodies []string) []string { return append(bodies, body) }); err != nil {
		c.options.Log.Error("announcement not stored", "error", err)
	}
	shutdown.Wake(c.announcementAdded)
}

// runAnnouncementLoop sends the stored announcements in order until ctx ends. After a storage error
// it waits for the next announcement, so that a full disk cannot make it repeat one indefinitely.
func (c *Console) runAnnouncementLoop(ctx context.Context) {
	for ctx.Err() == nil {
		if err := c.sendAnnouncements(ctx); err != nil && ctx.Err() == nil {
			c.options.Log.Error("stored announcements not updated", "error", err)
		}
		select {
		case <-c.announcementAdded:
		case <-ctx.Done():
		}
	}
}

func (c *Console) sendAnnouncements(ctx context.Context) error {
	bodies, err := listAnnouncements(ctx, c.options.Store.Reader)
	for _, body := range bodies {
		if err := c.deliverToAdmins(ctx, "announcement", nil, func(context.Context) telegram.Text { return telegram.Text{Body: body} }); err != nil {
			return err
		}
		if err := c.updateAnnouncements(context.WithoutCancel(ctx), func(bodies []string) []string { return bodies[1:] }); err != nil {
			return err
		}
	}
	return err
}
