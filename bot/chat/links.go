package chat

import (
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

// Links builds the links that guests are given.
type Links struct {
	BotUsername string
	PublicURL   string // of the web pages, with no trailing slash; empty if there is no guest page
}

// GetGuestLink returns the link for an event's QR code: its web page if there is one, else GetTelegramLink.
func (l Links) GetGuestLink(e event.Event) string {
	if l.PublicURL != "" {
		return l.PublicURL + "/e/" + e.Code
	}
	return l.GetTelegramLink(e)
}

// GetTelegramLink returns the link that opens the bot and admits a guest to e.
func (l Links) GetTelegramLink(e event.Event) string {
	return telegram.BuildStartLink(l.BotUsername, e.Code)
}

// GetClaimLink returns the link that claims a booth job: its web page if there is one, else the bot with its claim code.
func (l Links) GetClaimLink(j job.Job) string {
	if l.PublicURL != "" {
		return l.PublicURL + "/p/" + j.PageToken
	}
	return telegram.BuildStartLink(l.BotUsername, j.ClaimCode)
}
