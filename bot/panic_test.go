package bot

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"

	"sticker-bot/bot/telegram"
)

func TestPanicDropsOnlyItsUpdate(t *testing.T) {
	var log strings.Builder
	b := &Bot{limits: newUserLimits()} // with no store, each message panics
	b.Client, b.Log = &telegram.Client{}, slog.New(slog.NewTextHandler(&log, nil))
	message := &models.Message{From: &models.User{ID: 7}, Chat: models.Chat{ID: 7, Type: models.ChatTypePrivate}}
	b.handleBatch(t.Context(), []*models.Update{{ID: 1, Message: message}, {ID: 2, Message: message}, {ID: 1, Message: message}})
	if actual := strings.Count(log.String(), "msg=panic"); actual != 2 {
		t.Errorf("handled updates: actual %d, expected 2", actual)
	}
}
