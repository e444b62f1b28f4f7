package bot

import (
	"context"
	"errors"
	"slices"
	"time"

	"sticker-bot/bot/admin"
	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/guest"
	"sticker-bot/internal/job"
	"sticker-bot/internal/shutdown"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

const boothStateInterval = 2 * time.Second

// boothState is what an operator must know before taking a photo. The zero value means that all is well.
type boothState struct {
	rejection job.RejectionReason
	isHeld    bool // photos are accepted, but no route is available
}

func (u *updateContext) isBoothOn(ctx context.Context) (bool, error) {
	if !u.isStaff() {
		return false, nil
	}
	operatorIDs, err := u.bot.Store.ListBoothOperators(ctx)
	return slices.Contains(operatorIDs, u.userID), err
}

func (u *updateContext) handleBoothCommand(ctx context.Context) error {
	if !u.isStaff() && !u.update.IsAnonymousAdmin || u.isRepeatedUpdate(ctx) {
		return nil
	}
	if !u.update.IsPrivate {
		u.sendStaffText("booth.in_private")
		return nil
	}
	wasOn, boothErr := u.isBoothOn(ctx)
	state, stateErr := u.bot.getBoothState(ctx)
	if err := errors.Join(boothErr, stateErr); err != nil {
		return err
	}
	isOn, isValid := chat.ParseSwitch(u.update.Command.Argument, wasOn)
	if !isValid {
		u.sendStaffText("admin.switch_usage", locales.String("command", "booth"))
		return nil
	}
	if err := u.bot.Store.SetBoothOn(ctx, u.userID, isOn); err != nil {
		return err
	}
	shutdown.Wake(u.bot.boothChanged)
	if !isOn {
		u.sendStaffText("booth.off")
		return nil
	}
	terms := u.bot.translateForStaff("booth.on", u.bot.describeProviders())
	u.sendText(chat.NewText(chat.JoinParagraphs(u.bot.formatBoothWarning(state), terms)))
	return nil
}

func (b *Bot) getBoothState(ctx context.Context) (boothState, error) {
	e, err := b.Store.GetActiveEvent(ctx)
	if err != nil {
		return boothState{}, err
	}
	rejection, err := splitRejection(b.Pipeline.CheckEventAdmission(ctx, b.Store.Reader, e))
	return boothState{rejection, rejection == "" && b.Pipeline.EstimateNewJob().Stage == pipeline.StageHeld}, err
}

// formatBoothWarning returns "" for the zero state.
func (b *Bot) formatBoothWarning(state boothState) string {
	if state.rejection != "" {
		return b.translateForStaff("booth.closed", b.describeRejection(state.rejection))
	}
	if !state.isHeld {
		return ""
	}
	resumption := b.translateForStaff("booth.held_indefinitely")
	if timeLeft := b.Pipeline.EstimateNewJob().TimeLeft; timeLeft > 0 {
		resumption = b.translateForStaff("booth.held_for", locales.String("wait", b.AdminLanguage.FormatApproximateDuration(timeLeft)))
	}
	return b.translateForStaff("booth.held") + " " + resumption
}

func (b *Bot) describeProviders() locales.Arg {
	return locales.String("providers", guest.FormatProviders(b.AdminLanguage, b.notice.providers))
}

func (b *Bot) describeRejection(reason job.RejectionReason) locales.Arg {
	return locales.String("why", b.translateForStaff(locales.BuildKey("closed.", reason)))
}

// runBoothStateLoop tells each operator whose booth is on when the state changes. It polls only while a booth is on.
func (b *Bot) runBoothStateLoop(ctx context.Context) {
	var reported map[int64]boothState // nil before the first poll
	for ctx.Err() == nil {
		interval := boothStateInterval
		if next, err := b.reportBoothState(ctx, reported); err == nil { // after an error, the next poll tries again
			if reported = next; len(reported) == 0 {
				interval = time.Hour
			}
		}
		_ = shutdown.SleepOrWake(ctx, interval, b.boothChanged) // the loop's condition handles the error
	}
}

// reportBoothState sends the state to the operators for whom it differs from reported, and returns
// the new value of reported. An operator who has just switched the booth on already has the state.
func (b *Bot) reportBoothState(ctx context.Context, reported map[int64]boothState) (map[int64]boothState, error) {
	next := map[int64]boothState{}
	operatorIDs, err := b.Store.ListBoothOperators(ctx)
	if len(operatorIDs) == 0 {
		return next, err
	}
	state, err := b.getBoothState(ctx)
	if err != nil {
		return nil, err
	}
	for _, operatorID := range operatorIDs {
		if role, err := b.Console.GetRole(ctx, operatorID); err != nil || role == admin.RoleGuest {
			continue
		}
		next[operatorID] = state
		if previous, isKnown := reported[operatorID]; previous == state || !isKnown && reported != nil {
			continue
		}
		text := b.formatBoothWarning(state)
		if text == "" {
			text = b.translateForStaff("booth.open")
		}
		b.Sends.EnqueueText(telegram.ToChat(operatorID), chat.NewText(text))
	}
	return next, nil
}
