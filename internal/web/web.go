// Package web is the browser channel: the event's page, which takes a photo, and the pack's page.
// Package guest decides who may submit; this package adds only cookies, rate limits and HTML.
package web

import (
	"crypto/rand"
	"embed"
	"fmt"
	"net/http"
	"strings"

	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/internal/wall"
	"sticker-bot/internal/web/site"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

const guestCookieName = "guest"

//go:embed assets
var assetFiles embed.FS

// Options are the parts that the guest pages call.
type Options struct {
	Site     *site.Site
	Store    *store.Store
	Pipeline *pipeline.Pipeline
	Guests   *guest.Service
	Wall     *wall.Service
	// BuildTelegramLink returns the bot's start link with an event code or a claim code.
	BuildTelegramLink func(code string) string
}

type guestPages struct {
	Options
	limits *limits
}

// RegisterGuestPages adds the event's page and the packs' pages to options.Site.
func RegisterGuestPages(options Options) error {
	p := &guestPages{Options: options, limits: newLimits()}
	for pattern, handler := range map[string]site.HandlerFunc{
		"GET /{$}":       p.serveCodePage,
		"POST /{$}":      p.handleTypedCode,
		"GET /e/{$}":     p.serveEventPage,
		"GET /e/{code}":  p.serveEventPage,
		"POST /e/{$}":    p.handleSubmission,
		"POST /e/{code}": p.handleSubmission,

		"GET /p/{token}":                     p.requireJob(p.servePackPage),
		"GET /p/{token}/status":              p.requireJob(p.serveStatus),
		"POST /p/{token}/consent":            p.requireJob(p.handleConsent),
		"POST /p/{token}/delete":             p.requireJob(p.handleDeletion),
		"POST /p/{token}/likeness":           p.requireJob(p.handleLikenessRejection),
		"POST /p/{token}/wall":               p.requireJob(p.handleWallOptIn),
		"POST /p/{token}/withdraw":           p.requireJob(p.handleWallWithdrawal),
		"GET /p/{token}/stickers.zip":        p.requireJob(p.servePNGArchive),
		"GET /p/{token}/stickers.wastickers": p.requireJob(p.serveWhatsAppPack),
		"GET /s/{job}/{key}/{file}":          p.serveSticker,
	} {
		p.Site.Handle(pattern, handler)
	}
	return p.Site.AddAssets(assetFiles)
}

// identifyGuest returns the guest of the request's cookie, which it creates or renews. It writes nothing to disk.
func (p *guestPages) identifyGuest(w http.ResponseWriter, r *http.Request) job.GuestID {
	secret := p.Site.GetCookie(r, guestCookieName)
	if secret == "" {
		secret = rand.Text()
	}
	p.Site.SetCookie(w, guestCookieName, secret)
	return p.Store.DeriveGuestID(job.ChannelWeb, secret)
}

// notice is the consent notice as a form shows it.
type notice struct {
	ID    string // the form sends it back, so that nobody agrees to terms that they were not shown
	Items []string
}

func buildNotice(language locales.Language, providers job.ProviderSet) notice {
	text := language.Translate("guest.web.notice", locales.String("providers", guest.FormatProviders(language, providers)))
	return notice{ID: buildNoticeID(providers), Items: strings.Split(text, "\n")}
}

func buildNoticeID(providers job.ProviderSet) string {
	return fmt.Sprintf("%d-%d", guest.NoticeVersion, providers)
}

// formatRejection returns the text for reason: Telegram's, unless that one promises a chat message.
func formatRejection(language locales.Language, reason job.RejectionReason) string {
	switch reason {
	case job.RejectedPaused:
		return language.Translate("guest.web.paused")
	case job.RejectedBusy:
		return language.Translate("guest.web.busy")
	default:
		return language.Translate(locales.BuildKey("guest.refused.", reason))
	}
}

// formatFailure returns the text for a failed job: Telegram's, unless that one is about sending a photo as a file.
func formatFailure(language locales.Language, j job.Job) string {
	switch {
	case !j.IsBooth && j.FailureReason == job.FailurePhotoTooLarge:
		return language.Translate("guest.web.photo.too_large")
	case !j.IsBooth && j.FailureReason == job.FailurePhotoTooComplex:
		return language.Translate("guest.web.photo.too_complex")
	default:
		return guest.FormatFailure(language, j)
	}
}

func redirectToPack(w http.ResponseWriter, r *http.Request, j job.Job) error {
	http.Redirect(w, r, "/p/"+j.PageToken, http.StatusSeeOther)
	return nil
}
