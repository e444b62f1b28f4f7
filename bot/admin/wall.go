package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
)

// The packs under /wall are buttons, a page at a time.
const (
	wallPackColumnCount = 4
	wallPackPageSize    = 24
)

// Each comment lists the arguments that follow the name.
const (
	callbackWallPage     callbackName = "wall_page"     // event, index of the first pack
	callbackWallPreview  callbackName = "wall_preview"  // job
	callbackWallApproval callbackName = "wall_approval" // job, store.Approval
	callbackGallery      callbackName = "gallery"       // event
	callbackRevokeLink   callbackName = "wall_revoke"   // link
)

// ListAdminIDs returns the user ids of all admins, those of ADMIN_IDS first.
func (c *Console) ListAdminIDs(ctx context.Context) ([]int64, error) { return c.listAdminIDs(ctx) }

// requireWebServer adapts handle to a command that says what to set if no page is served.
func requireWebServer(handle eventHandler) eventHandler {
	return func(r *request, ctx context.Context, e event.Event, argument string) error {
		if r.console.options.Wall.BaseURL == "" {
			r.sendReply(r.translate("admin.wall.no_server"))
			return nil
		}
		return handle(r, ctx, e, argument)
	}
}

// handleWallCommand sends the wall's link and packs or, given a pack's number, that pack.
func (r *request) handleWallCommand(ctx context.Context, e event.Event, packNumber string) error {
	if packNumber == "" {
		return r.sendWallPage(ctx, e, "")
	}
	err := r.sendWallPreview(ctx, strings.TrimLeft(packNumber, "#№"))
	if errors.Is(err, store.ErrNotFound) {
		r.sendReply(r.translate("admin.wall.no_pack"))
		return nil
	}
	return err
}

// sendWallPage sends the wall's link, and buttons for its packs from index firstIndex: those that wait, then the latest.
func (r *request) sendWallPage(ctx context.Context, e event.Event, firstIndex string) error {
	options := r.console.options
	link, linkErr := options.Store.EnsureWallLink(ctx, e.ID, store.LinkWall)
	packs, packsErr := options.Store.ListWallPacks(ctx, e.ID)
	if err := errors.Join(linkErr, packsErr); err != nil {
		return err
	}
	var pendingButtons, otherButtons []telegram.Button
	hiddenCount := 0
	for _, pack := range packs {
		switch pack.Approval {
		case store.ApprovalPending:
			pendingButtons = append(pendingButtons, newButton(fmt.Sprint("⏳ ", pack.JobID), callbackWallPreview, pack.JobID))
		case store.ApprovalHidden:
			hiddenCount++
			otherButtons = append(otherButtons, newButton(fmt.Sprint("🚫 ", pack.JobID), callbackWallPreview, pack.JobID))
		default:
			otherButtons = append(otherButtons, newButton(fmt.Sprint("✅ ", pack.JobID), callbackWallPreview, pack.JobID))
		}
	}
	index, _ := cutNumber(firstIndex)
	start := min(max(int(index), 0), len(packs))
	end := min(start+wallPackPageSize, len(packs))
	rows := arrangeButtons(slices.Concat(pendingButtons, otherButtons)[start:end], wallPackColumnCount)
	if end < len(packs) {
		rows = append(rows, []telegram.Button{newButton(r.translate("admin.wall.button.more"), callbackWallPage, e.ID, end)})
	}
	if e.Wall == event.WallOff {
		rows = append(rows,
			[]telegram.Button{newButton(r.translate("admin.wall.button.turn_on"), callbackSetField, e.ID, event.FieldWall, event.WallOn)},
			[]telegram.Button{newButton(r.translate("admin.wall.button.approve_each"), callbackSetField, e.ID, event.FieldWall, event.WallApprove)})
	}
	var counts string
	if len(packs) > 0 {
		counts = r.translate("admin.wall.counts",
			locales.Int("shown", len(otherButtons)-hiddenCount), locales.Int("pending", len(pendingButtons)), locales.Int("hidden", hiddenCount))
	}
	r.sendReply(chat.JoinParagraphs(r.translate("admin.wall.link", locales.String("link", options.Wall.GetLinkURL(link))), r.formatLocalLinkNote(),
		r.translate(locales.BuildKey("admin.wall.mode.", e.Wall)), counts), append(rows, r.newRevokeRow(link))...)
	return nil
}

// handleGalleryCommand sends the gallery's link for the event called name, or for e if name is empty.
func (r *request) handleGalleryCommand(ctx context.Context, e event.Event, name string) error {
	options := r.console.options
	events, err := options.Store.ListEvents(ctx)
	if err != nil {
		return err
	}
	if name != "" {
		matches := matchEvents(events, name)
		if len(matches) != 1 {
			r.sendReply(r.translate("admin.wall.choose_event"), r.listEventRows(events, callbackGallery)...)
			return nil
		}
		e = matches[0]
	}
	link, linkErr := options.Store.EnsureWallLink(ctx, e.ID, store.LinkGallery)
	packs, packsErr := options.Wall.ListShownPacks(ctx, e.ID)
	setNames, setsErr := options.Store.ListSharedSetNames(ctx, e.ID)
	if err := errors.Join(linkErr, packsErr, setsErr); err != nil {
		return err
	}
	paragraphs := []string{
		r.translate("admin.wall.gallery", locales.String("event", e.Name), locales.String("link", options.Wall.GetLinkURL(link)), locales.Int("shown", len(packs))),
		r.formatLocalLinkNote(),
	}
	for _, setName := range setNames {
		paragraphs = append(paragraphs, r.translate("admin.wall.shared_set", locales.String("link", telegram.BuildSetLink(setName))))
	}
	rows := [][]telegram.Button{r.newRevokeRow(link)}
	if len(events) > 1 {
		rows = append(rows, []telegram.Button{newButton(r.translate("admin.wall.button.other_events"), callbackListEvents, e.ID, callbackGallery)})
	}
	r.sendReply(chat.JoinParagraphs(paragraphs...), rows...)
	return nil
}

func (r *request) formatLocalLinkNote() string {
	if r.console.options.Links.PublicURL != "" {
		return ""
	}
	return r.translate("admin.wall.local")
}

func (r *request) newRevokeRow(link store.WallLink) []telegram.Button {
	button := newButton(r.translate("admin.wall.button.revoke"), callbackRevokeLink, link.ID)
	button.Style = telegram.ButtonDanger
	return []telegram.Button{button}
}

func (r *request) handleRevokeLinkCallback(ctx context.Context, argument string) error {
	id, _ := cutNumber(argument)
	link, err := r.console.options.Store.DeleteWallLink(ctx, id)
	if err == nil {
		r.confirmChange(ctx, r.translate(locales.BuildKey("admin.wall.revoked.", link.Kind)))
	}
	return err
}

// sendWallPreview queues the stickers of the pack with that number, or returns store.ErrNotFound if it has no copy.
func (r *request) sendWallPreview(ctx context.Context, packNumber string) error {
	id, _ := cutNumber(packNumber)
	pack, err := r.console.options.Store.GetWallPack(ctx, job.ID(id))
	if err != nil {
		return err
	}
	if pack.CopyState != store.CopyStored {
		return store.ErrNotFound
	}
	r.enqueueTask(func(ctx context.Context) error {
		return r.console.sendWallPreview(ctx, pack.JobID, r.update.Destination)
	})
	return nil
}

func (r *request) handleWallApprovalCallback(ctx context.Context, arguments string) error {
	id, decision := cutNumber(arguments)
	approval, toast := store.ApprovalHidden, locales.Key("admin.wall.hidden")
	if store.Approval(decision) == store.ApprovalGranted {
		approval, toast = store.ApprovalGranted, "admin.wall.approved"
	}
	if err := r.console.options.Wall.SetApproval(ctx, job.ID(id), approval); err != nil {
		return err
	}
	r.update.Callback.Toast = r.translate(toast, locales.Int("number", int(id)))
	r.enqueueTask(func(ctx context.Context) error {
		return r.console.options.Client.EditButtons(ctx, r.update.Callback.Message, telegram.PriorityReply, r.console.buildApprovalButtons(job.ID(id), approval))
	})
	return nil
}
