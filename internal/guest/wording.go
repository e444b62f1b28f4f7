package guest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

// maxStyleLabelLength is the number of characters of an organizer's own style that a button shows.
const maxStyleLabelLength = 28

// FormatProviders names providers as the consent notice does, such as "Google Gemini or OpenAI".
func FormatProviders(language locales.Language, providers job.ProviderSet) string {
	var names []string
	for _, provider := range providers.ListProviders() {
		names = append(names, language.Translate(locales.BuildKey("guest.provider.", provider)))
	}
	return strings.Join(names, " "+language.Translate("guest.or")+" ")
}

// FormatStyle returns the label by which a guest chooses style: a built-in style's translated
// name, or the beginning of the organizer's description.
func FormatStyle(language locales.Language, style event.Style) string {
	if slices.Contains(event.BuiltInStyles, style) {
		return language.Translate(locales.BuildKey("guest.style.", style))
	}
	if characters := []rune(style); len(characters) > maxStyleLabelLength {
		return strings.TrimSpace(string(characters[:maxStyleLabelLength-1])) + "…"
	}
	return string(style)
}

// minShownTimeLeft is the time left below which a figure would be stale before it was read.
const minShownTimeLeft = 8 * time.Second

// IsNearlyDone reports whether a guest is told "almost ready" in place of a time.
func IsNearlyDone(progress pipeline.Progress) bool {
	return progress.Stage == pipeline.StageFinishing ||
		progress.Stage == pipeline.StageGenerating && progress.TimeLeft < minShownTimeLeft && !progress.IsUpperBound
}

// FormatProgress returns a job's status as its guest reads it in any channel.
func FormatProgress(language locales.Language, progress pipeline.Progress) string {
	timeLeft := locales.String("left", language.FormatApproximateDuration(progress.TimeLeft))
	if progress.IsUpperBound && progress.Stage != pipeline.StageHeld {
		timeLeft = locales.String("left", language.Translate("guest.status.under", locales.Count(int(progress.TimeLeft.Minutes())+1)))
	}
	switch {
	case IsNearlyDone(progress):
		return language.Translate("guest.status.finishing")
	case progress.Stage == pipeline.StageWaiting:
		return language.Translate("guest.status.waiting", locales.Int("position", progress.Position), timeLeft)
	case progress.Stage == pipeline.StageGenerating:
		return language.Translate("guest.status.drawing", timeLeft)
	case progress.Stage == pipeline.StageRetrying:
		return language.Translate("guest.status.retrying", timeLeft)
	case progress.TimeLeft > 0:
		return language.Translate("guest.status.held_until", timeLeft)
	default:
		return language.Translate("guest.status.held")
	}
}

// FormatFailure returns why a job failed, as its guest reads it.
func FormatFailure(language locales.Language, j job.Job) string {
	switch reason := j.FailureReason; {
	case j.IsBooth:
		return language.Translate("guest.sorry.booth")
	case reason.IsInvalidPhoto(), reason == job.FailureDownload, reason == job.FailureQueueStalled:
		return language.Translate(locales.BuildKey("guest.failed.", reason))
	default:
		return language.Translate("guest.sorry.ours")
	}
}

// ChooseLikenessQuestion returns the question that confirms RejectLikeness for j and
// says whether another pack can follow. It returns "" if the guest cannot reject j.
func ChooseLikenessQuestion(ctx context.Context, reader store.Reader, j job.Job) (locales.Key, error) {
	e, eventErr := reader.GetEvent(ctx, j.EventID)
	allowance, allowanceErr := reader.GetAllowance(ctx, j.AllowanceKey, j.EventID)
	switch err := errors.Join(eventErr, allowanceErr); {
	case err != nil || checkRejectable(j, allowance) != nil:
		return "", err
	case !e.IsActive || e.HasEnded(time.Now()) || allowance.IsBlocked:
		return "guest.likeness.question_final", nil
	case j.IsBooth:
		return "guest.likeness.question_claimed", nil
	default:
		return "guest.likeness.question", nil
	}
}
