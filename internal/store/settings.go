package store

import (
	"context"

	"sticker-bot/internal/event"
)

// SettingName is a key in the settings table, which holds values that belong to no event.
type SettingName string

const (
	settingEventVariables SettingName = "event_variables"
	settingGuestSalt      SettingName = "guest_salt"
)

// GetSetting returns the stored value, or "" if there is none.
func (r Reader) GetSetting(ctx context.Context, name SettingName) (string, error) {
	return r.queryOptionalRow(ctx, listSingleField[string], "SELECT value FROM settings WHERE name = ?", name)
}

// SaveSetting stores value under name.
func (t *Tx) SaveSetting(name SettingName, value string) error {
	return t.execStatement("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value)
}

// SaveSetting stores value under name in a transaction of its own.
func (s *Store) SaveSetting(ctx context.Context, name SettingName, value string) error {
	return s.RunTransaction(ctx, func(tx *Tx) error { return tx.SaveSetting(name, value) })
}

// GetEventVariables returns the event variables of the previous start. EVENT_NAME is the resolved
// name, and EVENT_LOGO is the logo's ID.
func (r Reader) GetEventVariables(ctx context.Context) (event.Variables, error) {
	return r.queryOptionalRow(ctx, func(v *event.Variables) []any { return []any{jsonColumn[event.Variables]{v}} },
		"SELECT value FROM settings WHERE name = ?", settingEventVariables)
}

// SaveEventVariables stores the event variables of this start.
func (t *Tx) SaveEventVariables(variables event.Variables) error {
	return t.execStatement("INSERT OR REPLACE INTO settings VALUES (?, ?)", settingEventVariables, jsonColumn[event.Variables]{&variables})
}
