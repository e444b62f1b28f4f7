package web

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/poster"
	"sticker-bot/internal/store"
	"sticker-bot/internal/web/site"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

// A waiting page asks for its status after a tenth of the time left, within these bounds.
const (
	minPollInterval = 2 * time.Second
	maxPollInterval = 20 * time.Second
)

var packTemplate = site.ParsePage(assetFiles, "assets/pack.html", "assets/notice.html")

// view selects what a pack's page shows. The page reloads when its status names another.
type view string

const (
	viewWaiting view = "waiting"
	viewConsent view = "consent" // waiting, with the notice of a provider that could shorten the wait
	viewPack    view = "pack"
	viewMessage view = "message" // there are no stickers to show or wait for
)

// packStatus is the part of a pack's page that changes while its guest waits.
type packStatus struct {
	View        view   `json:"view"`
	Message     string `json:"message"`
	Position    int    `json:"position"` // 0 once the job has started
	Step        int    `json:"step"`     // 1 in the queue, 2 generating, 3 cutting
	PollSeconds int    `json:"pollSeconds"`
}

// packPage is the data of assets/pack.html.
type packPage struct {
	site.Page
	packStatus
	URL    string
	Notice notice
	Wall   wallSection

	Stickers         []stickerLink
	ExpiryTime       string
	HasWhatsAppPack  bool
	TelegramLink     string
	CanSubmitAgain   bool
	LikenessQuestion locales.Key // empty if the pack cannot be rejected
	CanDelete        bool
}

type jobHandlerFunc func(http.ResponseWriter, *http.Request, job.Job) error

// requireJob calls handler with the job of the URL's token.
func (p *guestPages) requireJob(handler jobHandlerFunc) site.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		j, err := p.Store.GetJobByPageToken(r.Context(), r.PathValue("token"))
		if errors.Is(err, store.ErrNotFound) {
			return p.Site.RejectToken(r)
		} else if err != nil {
			return err
		}
		return handler(w, r, j)
	}
}

// isWebJob reports whether the job's page controls it: it is in the web channel, or moved from
// there to Telegram. The page of a booth pack that went straight to Telegram does not.
func isWebJob(j job.Job) bool { return j.Channel == job.ChannelWeb || !j.PackExpiresAt.IsZero() }

// hasStickers reports whether the job's page shows its pack now.
func hasStickers(j job.Job) bool {
	isPacked := !j.PackedAt.IsZero() && j.State != job.Received && j.State != job.Queued
	return isWebJob(j) && isPacked && j.HasFiles && (j.PackExpiresAt.IsZero() || time.Now().Before(j.PackExpiresAt))
}

func (p *guestPages) buildStatus(language locales.Language, j job.Job) packStatus {
	var key locales.Key
	switch {
	case hasStickers(j):
		return packStatus{View: viewPack}
	case j.Deletion == job.DeletionPending:
		key = "guest.web.pack.deleting"
	case j.Deletion == job.DeletionDone:
		key = "guest.web.pack.deleted"
	case !isWebJob(j) && (j.GuestID != 0 || j.State == job.Delivered):
		key = "guest.web.telegram.moved"
	case j.State == job.Failed:
		return packStatus{View: viewMessage, Message: formatFailure(language, j)}
	case j.State == job.Received, j.State == job.Queued:
		return buildWaitingStatus(language, p.Pipeline.GetProgress(j.ID))
	default:
		key = "guest.web.pack.expired"
	}
	return packStatus{View: viewMessage, Message: language.Translate(key)}
}

func buildWaitingStatus(language locales.Language, progress pipeline.Progress) packStatus {
	status := packStatus{
		View: viewWaiting, Message: guest.FormatProgress(language, progress), Position: progress.Position, Step: 1,
		PollSeconds: int(min(max(progress.TimeLeft/10, minPollInterval), maxPollInterval).Seconds()),
	}
	switch progress.Stage {
	case pipeline.StageGenerating, pipeline.StageRetrying:
		status.Step = 2
	case pipeline.StageFinishing:
		status.Step = 3
	case pipeline.StageHeld:
		status.PollSeconds = int(maxPollInterval.Seconds())
	case pipeline.StageWaiting:
	}
	if progress.ProvidersAwaitingConsent != 0 {
		status.View = viewConsent
	}
	return status
}

// serveStatus responds with the job's packStatus as JSON, in the page's language.
func (p *guestPages) serveStatus(w http.ResponseWriter, r *http.Request, j job.Job) error {
	language := locales.Match(r.URL.Query().Get("lang"), locales.Match(j.Language, locales.English))
	return site.WriteJSON(w, p.buildStatus(language, j))
}

func (p *guestPages) servePackPage(w http.ResponseWriter, r *http.Request, j job.Job) error {
	e, err := p.Store.GetEvent(r.Context(), j.EventID)
	if err != nil {
		return err
	}
	data := packPage{Page: p.Site.NewPage(w, r, e), URL: "/p/" + j.PageToken}
	recipient := p.buildRecipient(w, r, e)
	if j.GuestID == 0 && j.Deletion == "" && r.Method == http.MethodGet { // opening a booth pack's page claims it
		if j, err = p.claimPack(r, j, recipient); err != nil {
			return err
		}
	}
	data.packStatus, data.CanDelete = p.buildStatus(data.Language, j), isWebJob(j) && j.Deletion == ""
	if j.Channel == job.ChannelWeb && data.View != viewMessage {
		data.TelegramLink = p.BuildTelegramLink(j.ClaimCode)
	}
	switch data.View {
	case viewConsent:
		data.Notice = buildNotice(data.Language, p.Pipeline.ListProviders())
	case viewPack:
		pack, err := p.loadPack(r.Context(), j)
		if err != nil {
			return err
		}
		data.Stickers, data.HasWhatsAppPack = listStickerLinks(j, len(pack)), len(pack) >= poster.MinWhatsAppStickerCount
		if data.LikenessQuestion, err = guest.ChooseLikenessQuestion(r.Context(), p.Store.Reader, j); err != nil {
			return err
		}
		data.ExpiryTime = cmp.Or(j.PackExpiresAt, time.Now().Add(PackTTL)).In(e.Location()).Format("2006-01-02 15:04 MST")
	default:
	}
	if data.View == viewPack || data.View == viewMessage {
		status, err := p.Guests.GetStatus(r.Context(), recipient.GuestID)
		data.CanSubmitAgain = err == nil && status.IsAdmitted && e.IsActive && p.Guests.CheckAdmission(r.Context(), recipient.GuestID, false) == nil
	}
	if data.Wall, err = p.buildWallSection(r.Context(), data.Language, j); err != nil {
		return err
	}
	return site.RenderPage(w, http.StatusOK, packTemplate, data)
}

// claimPack gives an unclaimed job to recipient if package guest allows it, and returns the job as it is then.
func (p *guestPages) claimPack(r *http.Request, j job.Job, recipient job.Recipient) (job.Job, error) {
	_, err := p.Guests.ClaimByPageToken(r.Context(), j.PageToken, recipient)
	if errors.Is(err, job.RejectedBlocked) {
		return j, &site.Error{Status: http.StatusForbidden, Key: "guest.refused.blocked"}
	}
	if _, isRejection := errors.AsType[job.RejectionReason](err); err != nil && !isRejection {
		return j, err
	}
	return p.Store.GetJob(r.Context(), j.ID)
}
