package admin

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/locales"
)

func (r *request) handleStatusCommand(_ context.Context, e event.Event, _ string) error {
	r.enqueueReply(func(ctx context.Context) (telegram.Text, error) {
		status, err := r.console.reports.GetStatus(ctx, e)
		if err != nil {
			return telegram.Text{}, err
		}
		formatter := r.newFormatter(e)
		var buttons []telegram.Button
		for _, banner := range formatter.ListBanners(status) {
			for _, button := range r.console.listRemedyButtons(e, banner) {
				if !slices.Contains(buttons, button) {
					buttons = append(buttons, button)
				}
			}
		}
		return telegram.Text{Body: formatter.FormatStatus(status), Buttons: arrangeButtons(buttons, 1)}, nil
	})
	return nil
}

// handleReportCommand reports on the event called name, or on e if name is empty. The figures go
// first, because the CSV of a large event is slow to build.
func (r *request) handleReportCommand(ctx context.Context, e event.Event, name string) error {
	events, err := r.console.options.Store.ListEvents(ctx)
	if err != nil {
		return err
	}
	if name != "" {
		matches := matchEvents(events, name)
		if len(matches) != 1 {
			r.sendReply(r.translate("admin.report.choose_event"), r.listEventRows(events, callbackReport)...)
			return nil
		}
		e = matches[0]
	}
	var rows [][]telegram.Button
	if len(events) > 1 {
		rows = append(rows, []telegram.Button{newButton(r.translate("admin.button.other_reports"), callbackListEvents, e.ID, callbackReport)})
	}
	formatter := r.newFormatter(e)
	r.enqueueReply(func(ctx context.Context) (telegram.Text, error) {
		figures, err := r.console.reports.GetFigures(ctx, e)
		return telegram.Text{Body: formatter.FormatFigures(figures), Buttons: rows}, err
	})
	r.enqueueTask(func(ctx context.Context) error {
		var table bytes.Buffer
		if err := r.console.reports.WriteCSV(ctx, &table, formatter); err != nil {
			return err
		}
		return r.sendDocument(ctx, telegram.File{Name: "report.csv", Data: table.Bytes()}, "")
	})
	return nil
}

func (r *request) sendDocument(ctx context.Context, file telegram.File, caption string) error {
	_, err := r.console.options.Client.SendDocument(ctx, r.update.Destination, telegram.PriorityReply, file, telegram.Text{Body: caption})
	return err
}

func (r *request) handlePauseCommand(ctx context.Context, _ string) error {
	if err := r.console.options.Pipeline.Pause(ctx); err != nil {
		return err
	}
	r.confirmChange(ctx, r.translate("admin.paused"))
	return nil
}

func (r *request) handleResumeCommand(ctx context.Context, e event.Event, _ string) error {
	options, wasPaused := r.console.options, e.IsPaused
	if err := options.Pipeline.Resume(ctx); err != nil {
		return err
	}
	e.IsPaused = false
	key := locales.Key("admin.resumed.not_paused")
	reason, err := r.getRejection(ctx, e)
	if reason != "" {
		key = "admin.resumed.still_closed"
	} else if wasPaused {
		key = "admin.resumed.from_pause"
	}
	if body := r.translate(key, locales.String("why", r.newFormatter(e).FormatRejection(reason))); wasPaused {
		r.confirmChange(ctx, body)
	} else {
		r.sendReply(body)
	}
	return err
}

// getRejection returns why e rejects photos now, or "" if it accepts them.
func (r *request) getRejection(ctx context.Context, e event.Event) (job.RejectionReason, error) {
	err := r.console.options.Pipeline.CheckEventAdmission(ctx, r.console.options.Store.Reader, e)
	if reason, isRejection := errors.AsType[job.RejectionReason](err); isRejection {
		return reason, nil
	}
	return "", err
}

func (r *request) handleRetryCommand(ctx context.Context, _ string) error {
	count, err := r.console.options.Pipeline.RetryAll(ctx)
	switch {
	case err != nil:
		return err
	case count == 0:
		r.sendReply(r.translate("admin.retried.none"))
	default:
		r.confirmChange(ctx, r.translate("admin.retried.some", locales.Count(count)))
	}
	return nil
}

func (r *request) handleProbeCallback(context.Context, string) error {
	r.console.options.Pipeline.ProbeRoutes()
	r.update.Callback.Toast = r.translate("admin.probed")
	return nil
}

func (r *request) handleEconomyCommand(ctx context.Context, e event.Event, argument string) error {
	isOn, isValid := chat.ParseSwitch(argument, e.IsEconomy)
	if !isValid {
		r.sendReply(r.translate("admin.switch_usage", locales.String("command", "economy")))
		return nil
	}
	if err := r.console.options.Pipeline.SetEconomy(ctx, isOn); err != nil {
		return err
	}
	key := locales.Key("admin.economy.off")
	if isOn {
		key = "admin.economy.on"
	}
	r.confirmChange(ctx, r.translate(key))
	return nil
}
