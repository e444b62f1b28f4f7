package admin

import (
	"context"
	"errors"
	"fmt"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/job"
	"sticker-bot/internal/report"
	"sticker-bot/locales"
)

// maxListedJobCount bounds the buttons of a search with several results.
const maxListedJobCount = 10

// handleFindCommand searches for query or, if it is empty, for the set of the sticker that the
// message holds or replies to. With neither, it asks for a query.
func (r *request) handleFindCommand(ctx context.Context, query string) error {
	sticker := r.update.Message.Sticker
	if quoted := r.update.Message.ReplyToMessage; sticker == nil && quoted != nil {
		sticker = quoted.Sticker
	}
	notFoundKey := locales.Key("admin.find.not_found")
	switch {
	case query != "":
	case sticker != nil:
		query, notFoundKey = sticker.SetName, "admin.find.unknown_sticker"
	default:
		return r.sendPrompt(ctx, promptFind, r.translate("admin.find.usage"))
	}
	r.enqueueReply(func(ctx context.Context) (telegram.Text, error) {
		jobs, err := r.console.reports.FindJobs(ctx, query)
		switch {
		case err != nil || len(jobs) == 0:
			return telegram.Text{Body: r.translate(notFoundKey)}, err
		case len(jobs) > 1:
			return r.buildJobList(jobs), nil
		}
		details, err := r.console.reports.GetJobDetails(ctx, jobs[0].ID)
		return r.buildJobText(details), err
	})
	return nil
}

func (r *request) buildJobList(jobs []job.Job) telegram.Text {
	formatter := report.Formatter{Language: r.language}
	var buttons []telegram.Button
	for _, j := range jobs[:min(len(jobs), maxListedJobCount)] {
		label := fmt.Sprintf("#%d %s · %s", j.ID, report.TruncateText(j.GuestName, maxLabelLength), formatter.FormatState(j.State))
		buttons = append(buttons, newButton(label, callbackShowJob, j.ID))
	}
	body := r.translate("admin.find.several", locales.Int("shown", len(buttons)), locales.Int("total", len(jobs)))
	return telegram.Text{Body: body, Buttons: arrangeButtons(buttons, 1)}
}

func (r *request) buildJobText(details report.JobDetails) telegram.Text {
	formatter := r.newFormatter(details.Event)
	var buttons []telegram.Button
	for _, action := range details.Actions {
		if label := formatter.FormatActionLabel(action); action == report.ActionRemove {
			buttons = append(buttons, newButton(label, callbackConfirmJob, details.Job.ID))
		} else {
			buttons = append(buttons, newButton(label, callbackJobAction, details.Job.ID, details.Allowance.ExtraPackCount, action))
		}
	}
	return telegram.Text{Body: formatter.FormatJob(details), Buttons: arrangeButtons(buttons, 2)}
}

func (r *request) handleShowJobCallback(ctx context.Context, argument string) error {
	id, _ := cutNumber(argument)
	details, err := r.console.reports.GetJobDetails(ctx, job.ID(id))
	if err == nil {
		r.editPressedMessage(r.buildJobText(details))
	}
	return err
}

// handleConfirmRemovalCallback asks in a new message, so that a double tap cannot answer the question.
func (r *request) handleConfirmRemovalCallback(ctx context.Context, argument string) error {
	id, _ := cutNumber(argument)
	details, err := r.console.reports.GetJobDetails(ctx, job.ID(id))
	if err != nil {
		return err
	}
	remove := newButton(r.translate("admin.button.confirm_removal"), callbackJobAction, id, 0, report.ActionRemove)
	remove.Style = telegram.ButtonDanger
	r.console.options.Sends.EnqueueText(r.update.Destination, chat.NewText(r.newFormatter(details.Event).FormatRemovalQuestion(details),
		remove, newButton(r.translate("admin.button.keep"), callbackShowJob, id)))
	return nil
}

func (r *request) handleJobActionCallback(ctx context.Context, arguments string) error {
	id, arguments := cutNumber(arguments)
	extraPackCount, action := cutNumber(arguments)
	request := report.ActionRequest{JobID: job.ID(id), Action: report.Action(action), ShownExtraPackCount: int(extraPackCount)}
	details, err := r.console.reports.ApplyAction(ctx, request)
	if err != nil && !errors.Is(err, report.ErrActionUnavailable) {
		return err
	}
	r.editPressedMessage(r.buildJobText(details))
	if formatter := r.newFormatter(details.Event); err != nil {
		r.update.Callback.Toast = formatter.FormatActionUnavailable()
	} else {
		r.confirmChange(ctx, formatter.FormatActionResult(request.Action, request.JobID))
	}
	return nil
}
