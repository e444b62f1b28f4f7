package web

import (
	"context"
	"errors"
	"net/http"

	"sticker-bot/internal/job"
	"sticker-bot/internal/wall"
	"sticker-bot/internal/web/site"
	"sticker-bot/locales"
)

// wallSection is the part of a pack's page that opts in to the wall and withdraws. The zero value shows nothing.
type wallSection struct {
	Status        string   // empty if the guest has not opted in
	AudienceItems []string // empty unless they can opt in
	CanWithdraw   bool
}

func (p *guestPages) buildWallSection(ctx context.Context, language locales.Language, j job.Job) (wallSection, error) {
	status, err := p.Wall.GetStatus(ctx, j.ID)
	switch {
	case err != nil || !isWebJob(j) || j.Deletion != "":
		return wallSection{}, err
	case status != wall.StatusAbsent:
		return wallSection{Status: status.Translate(language), CanWithdraw: status.CanWithdraw()}, nil
	}
	if err := p.Wall.CheckOptIn(ctx, j); errors.Is(err, wall.ErrUnavailable) || !hasStickers(j) {
		return wallSection{}, nil
	} else if err != nil {
		return wallSection{}, err
	}
	return wallSection{AudienceItems: wall.ListAudienceItems(language)}, nil
}

func (p *guestPages) handleWallOptIn(w http.ResponseWriter, r *http.Request, j job.Job) error {
	if !hasStickers(j) {
		return site.ErrNotFound
	}
	if err := p.Wall.OptIn(r.Context(), j.ID); errors.Is(err, wall.ErrUnavailable) {
		return &site.Error{Status: http.StatusConflict, Key: "guest.wall.unavailable"}
	} else if err != nil {
		return err
	}
	return redirectToWallSection(w, r, j)
}

func (p *guestPages) handleWallWithdrawal(w http.ResponseWriter, r *http.Request, j job.Job) error {
	if !isWebJob(j) {
		return site.ErrNotFound
	}
	if err := p.Wall.WithdrawPack(r.Context(), j.ID); err != nil {
		return err
	}
	return redirectToWallSection(w, r, j)
}

func redirectToWallSection(w http.ResponseWriter, r *http.Request, j job.Job) error {
	http.Redirect(w, r, "/p/"+j.PageToken+"#wall", http.StatusSeeOther)
	return nil
}
