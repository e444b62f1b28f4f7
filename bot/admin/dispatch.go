package admin

import (
	"context"
	"errors"
	"slices"

	"sticker-bot/bot/chat"
	"sticker-bot/bot/telegram"
	"sticker-bot/internal/store"
)

// command is an admin command. Its description is its key under admin.menu.
type command struct {
	name   string
	handle handler // nil if package bot handles the command
	// isForOperators lists the command in an operator's menu too.
	isForOperators bool
}

// listCommands returns the admin commands in menu order.
func listCommands() []command {
	return []command{
		{name: "status", handle: bindActiveEvent((*request).handleStatusCommand)},
		{name: "event", handle: bindActiveEvent((*request).handleEventCommand)},
		{name: "qr", handle: bindActiveEvent((*request).handleQRCommand)},
		{name: "pause", handle: (*request).handlePauseCommand},
		{name: "resume", handle: bindActiveEvent((*request).handleResumeCommand)},
		{name: "find", handle: (*request).handleFindCommand},
		{name: "booth", isForOperators: true},
		{name: "wall", handle: bindActiveEvent(requireWebServer((*request).handleWallCommand))},
		{name: "gallery", handle: bindActiveEvent(requireWebServer((*request).handleGalleryCommand))},
		{name: "report", handle: bindActiveEvent((*request).handleReportCommand)},
		{name: "staff", handle: (*request).handleStaffCommand},
		{name: "retry", handle: (*request).handleRetryCommand},
		{name: "economy", handle: bindActiveEvent((*request).handleEconomyCommand)},
		{name: "alerts", handle: (*request).handleAlertsCommand},
		{name: "set", handle: bindActiveEvent((*request).handleSetCommand)},
	}
}

// callbackName starts a button's callback data. Sent messages keep their buttons, so values must not change.
type callbackName string

// Each comment lists the arguments that follow the name.
const (
	callbackRetry        callbackName = "retry"
	callbackProbe        callbackName = "probe"
	callbackCancel       callbackName = "cancel_prompt"
	callbackLateAnswer   callbackName = "late_answer"  // update
	callbackEventMenu    callbackName = "event"        // event
	callbackEditField    callbackName = "edit"         // event, field
	callbackSetField     callbackName = "set"          // event, field, value
	callbackToggleChoice callbackName = "toggle"       // event, field, "+" or "-" and a choice
	callbackRaiseLimit   callbackName = "raise"        // event, field, value
	callbackSetupStep    callbackName = "setup"        // event, field; no field is the last step
	callbackSetupValue   callbackName = "setup_set"    // event, field, value
	callbackCard         callbackName = "card"         // event
	callbackNewEvent     callbackName = "event_new"    // none
	callbackListEvents   callbackName = "event_list"   // event, the callbackName of the listed buttons
	callbackCopyEvent    callbackName = "event_copy"   // event, source event, "confirmed" or nothing
	callbackSwitchEvent  callbackName = "event_switch" // event
	callbackReport       callbackName = "event_report" // event
	callbackShowJob      callbackName = "job"          // job
	callbackConfirmJob   callbackName = "job_confirm"  // job
	callbackJobAction    callbackName = "job_action"   // job, extra pack count, report.Action
	callbackInvite       callbackName = "staff_invite" // Role
	callbackRemoveStaff  callbackName = "staff_remove" // user
	callbackRevokeLinks  callbackName = "staff_revoke"
)

// callbackHandlers are for admins only.
var callbackHandlers = map[callbackName]handler{
	callbackRetry:        (*request).handleRetryCommand,
	callbackProbe:        (*request).handleProbeCallback,
	callbackCancel:       (*request).handleCancelCallback,
	callbackLateAnswer:   (*request).handleLateAnswerCallback,
	callbackEventMenu:    bindButtonEvent((*request).sendEventMenu),
	callbackEditField:    bindButtonField(modeEdit, (*request).sendFieldPrompt),
	callbackSetField:     bindButtonField(modeEdit, (*request).handleChoiceCallback),
	callbackToggleChoice: bindButtonField(modeEdit, (*request).handleToggleCallback),
	callbackRaiseLimit:   bindButtonField(modeEdit, (*request).handleRaiseCallback),
	callbackSetupStep:    bindButtonEvent((*request).sendSetupStep),
	callbackSetupValue:   bindButtonField(modeSetup, (*request).handleChoiceCallback),
	callbackCard:         bindButtonEvent((*request).handleQRCommand),
	callbackNewEvent:     (*request).createEvent,
	callbackListEvents:   bindButtonEvent((*request).sendEventList),
	callbackCopyEvent:    bindButtonEvent((*request).handleCopyCallback),
	callbackSwitchEvent:  bindButtonEvent((*request).handleSwitchCallback),
	callbackReport:       bindButtonEvent((*request).handleReportCommand),
	callbackShowJob:      (*request).handleShowJobCallback,
	callbackConfirmJob:   (*request).handleConfirmRemovalCallback,
	callbackJobAction:    (*request).handleJobActionCallback,
	callbackInvite:       (*request).handleInviteCallback,
	callbackRemoveStaff:  (*request).handleRemoveStaffCallback,
	callbackRevokeLinks:  (*request).handleRevokeLinksCallback,
	callbackWallPage:     bindButtonEvent(requireWebServer((*request).sendWallPage)),
	callbackWallPreview:  (*request).sendWallPreview,
	callbackWallApproval: (*request).handleWallApprovalCallback,
	callbackGallery:      bindButtonEvent(requireWebServer((*request).handleGalleryCommand)),
	callbackRevokeLink:   (*request).handleRevokeLinkCallback,
}

func (r *request) dispatchCommand(ctx context.Context) (isHandled bool, err error) {
	name, argument := r.update.Command.Name, r.update.Command.Argument
	commands := listCommands()
	index := slices.IndexFunc(commands, func(c command) bool { return c.name == name })
	// An update that is received again after a restart must not close the prompt that it opened.
	if r.role == RoleAdmin && index >= 0 && commands[index].handle != nil && r.isDuplicate(ctx) {
		return true, nil
	}
	if r.role == RoleAdmin {
		r.closePrompt(ctx)
	}
	switch isStart := name == "start" && r.update.IsPrivate; {
	case isStart && staffTokenPattern.MatchString(argument):
		return true, r.acceptInvitation(ctx, argument)
	case r.role == RoleGuest:
		return index >= 0, nil
	case isStart && argument == "":
		return false, r.sendHelp(ctx)
	case name == "help":
		return true, r.sendHelp(ctx)
	case index < 0 || commands[index].handle == nil:
		return false, nil
	case r.role == RoleOperator:
		r.sendReply(r.translate("admin.operator.not_allowed"))
		return true, nil
	default:
		return true, commands[index].handle(r, ctx, argument)
	}
}

func (r *request) dispatchCallback(ctx context.Context) (isHandled bool, err error) {
	callback := r.update.Callback
	handle, isHandled := callbackHandlers[callbackName(callback.Name)]
	switch {
	case !isHandled:
	case r.role != RoleAdmin:
		callback.Toast = r.translate("admin.only")
	case !r.isDuplicate(ctx) && !r.isDoubleTap():
		r.closedPrompt = r.closePrompt(ctx)
		if err = handle(r, ctx, callback.Argument); errors.Is(err, store.ErrNotFound) {
			callback.Toast, err = r.translate("admin.stale_button"), nil
		}
	}
	return isHandled, err
}

type buttonPress struct {
	message        telegram.Message
	name, argument string
}

// isDoubleTap is false for a toggle, which is idempotent and may be switched back at once.
func (r *request) isDoubleTap() bool {
	callback := r.update.Callback
	return callbackName(callback.Name) != callbackToggleChoice && !r.console.presses.Allow(buttonPress{callback.Message, callback.Name, callback.Argument})
}

// dispatchMessage handles an admin's message that is no command. A bot that is an admin of a group
// also receives its members' conversation.
func (r *request) dispatchMessage(ctx context.Context) (isHandled bool, err error) {
	message := r.update.Message
	open, err := r.loadPrompt(ctx)
	if err != nil {
		return false, err
	}
	received := answer{UpdateID: r.update.ID, Text: message.Text, Image: chat.FindImageFile(message)}
	isAnswer := open.acceptsAnswer(received) && (r.update.IsPrivate || r.isReplyToPrompt())
	isSearch := message.Sticker != nil && (r.update.IsPrivate || r.isReplyToBot())
	switch {
	case message.MediaGroupID != "" && r.console.logoAlbums.GetDelay(message.MediaGroupID) > 0:
	case !isAnswer && !isSearch && !r.isReplyToPrompt():
		return false, nil
	case r.isDuplicate(ctx):
	case isAnswer:
		r.console.logoAlbums.Allow(message.MediaGroupID)
		err = r.handleAnswer(ctx, open, received)
	case isSearch:
		r.closePrompt(ctx)
		err = r.handleFindCommand(ctx, "")
	case open.Kind != "":
		r.sendReply(r.appendReplyHint(r.translate("admin.prompt.needs_text")))
	default:
		r.sendReply(r.translate("admin.prompt.not_open"))
	}
	return true, err
}
