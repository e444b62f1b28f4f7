package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

// Action is something that an admin can do about one job. Values appear in callback data and forms.
type Action string

// The actions, in the order in which they are offered.
const (
	ActionMoveToFront Action = "front"
	ActionRetry       Action = "retry"
	ActionGrantPack   Action = "extra"
	ActionBlock       Action = "block"
	ActionUnblock     Action = "unblock"
	// ActionRemove cannot be undone: show FormatRemovalQuestion first.
	ActionRemove Action = "remove"
)

// ErrActionUnavailable means that an action is not, or is no longer, among a job's Actions.
var ErrActionUnavailable = errors.New("the action does not apply to the job's current state")

// JobDetails is a job as the help desk shows it.
type JobDetails struct {
	Job       job.Job
	Event     event.Event
	Allowance store.Allowance   // of the job's guest, at Event
	Progress  pipeline.Progress // zero unless the job is active
	SetLink   string            // empty unless a sticker set may exist
	Actions   []Action
}

var (
	setNamePattern   = regexp.MustCompile(`(?i)\b([a-z0-9]{8,})_by_\w+`)
	pageLinkPattern  = regexp.MustCompile(`/p/(\w+)`)
	claimLinkPattern = regexp.MustCompile(`[?&]start=(\w+)`)
)

// FindJobs returns the jobs, of any event, that query names: by number, claim code or claim link,
// set name or set link, page link, or part of the name of a guest whose pack is still stored.
// Exact matches come first, then the newest jobs.
func (s *Service) FindJobs(ctx context.Context, query string) ([]job.Job, error) {
	query = strings.TrimSpace(query)
	if query == "" {
		return nil, nil
	}
	var matches []job.Job
	exact, err := s.findExactJob(ctx, query)
	if err == nil {
		matches = append(matches, exact)
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	named, err := s.Store.ListJobsWithGuestName(ctx)
	return append(matches, slices.DeleteFunc(named, func(j job.Job) bool {
		return j.ID == exact.ID || !strings.Contains(strings.ToLower(j.GuestName), strings.ToLower(query))
	})...), err
}

func (s *Service) findExactJob(ctx context.Context, query string) (job.Job, error) {
	if match := setNamePattern.FindStringSubmatch(query); match != nil {
		id, err := s.Store.FindJobIDBySetName(ctx, match[1])
		if err != nil {
			return job.Job{}, err
		}
		return s.Store.GetJob(ctx, id)
	}
	if match := pageLinkPattern.FindStringSubmatch(query); match != nil {
		return s.Store.GetJobByPageToken(ctx, match[1])
	}
	if match := claimLinkPattern.FindStringSubmatch(query); match != nil {
		query = match[1]
	}
	if code := event.NormalizeCode(query); event.IsClaimCode(code) {
		return s.Store.GetJobByClaimCode(ctx, code)
	}
	if number, err := strconv.ParseInt(strings.TrimLeft(query, "#№ "), 10, 64); err == nil {
		return s.Store.GetJob(ctx, job.ID(number))
	}
	return job.Job{}, store.ErrNotFound
}

// GetJobDetails returns the job with that id, or store.ErrNotFound.
func (s *Service) GetJobDetails(ctx context.Context, id job.ID) (JobDetails, error) {
	j, err := s.Store.GetJob(ctx, id)
	if err != nil {
		return JobDetails{}, err
	}
	e, eventErr := s.Store.GetEvent(ctx, j.EventID)
	allowance, allowanceErr := s.Store.GetAllowance(ctx, cmp.Or(j.GuestID, j.AllowanceKey), j.EventID)
	row, rowErr := s.Store.GetTelegramJob(ctx, id)
	details := JobDetails{Job: j, Event: e, Allowance: allowance}
	if j.State.IsActive() {
		details.Progress = s.Pipeline.GetProgress(id)
	}
	if row.SetState != store.SetAbsent && row.BotID == s.BotID && !row.SentAsMessages {
		details.SetLink = s.BuildSetLink(row.SetNamePrefix)
	}
	var retryable []job.Job
	if j.IsRetryable() {
		retryable, err = s.Pipeline.ListRetryableJobs(ctx)
	}
	details.Actions = details.listActions(slices.ContainsFunc(retryable, func(other job.Job) bool { return other.ID == id }))
	return details, errors.Join(err, eventErr, allowanceErr, rowErr)
}

func (d JobDetails) listActions(canRetry bool) (actions []Action) {
	j := d.Job
	if (j.State == job.Received || j.State == job.Queued) && !j.IsSuspended {
		actions = append(actions, ActionMoveToFront)
	}
	if canRetry {
		actions = append(actions, ActionRetry)
	}
	switch hasKnownGuest := !j.IsBooth || j.GuestID != 0; {
	case d.Allowance.IsBlocked:
		actions = append(actions, ActionUnblock)
	case hasKnownGuest:
		actions = append(actions, ActionGrantPack, ActionBlock)
	}
	if j.Deletion == "" && (j.HasFiles || j.State == job.Delivered) {
		actions = append(actions, ActionRemove)
	}
	return actions
}

// ActionRequest is an admin's tap on one of a job's Actions.
type ActionRequest struct {
	JobID  job.ID
	Action Action
	// ShownExtraPackCount is Allowance.ExtraPackCount as the admin saw it, so that a repeated ActionGrantPack grants nothing.
	ShownExtraPackCount int
}

// ApplyAction applies request and returns the job's details after it. With ErrActionUnavailable it
// returns the unchanged details.
func (s *Service) ApplyAction(ctx context.Context, request ActionRequest) (JobDetails, error) {
	id, action := request.JobID, request.Action
	details, err := s.GetJobDetails(ctx, id)
	if err != nil {
		return details, err
	}
	isApplied := slices.Contains(details.Actions, action) && (action != ActionGrantPack || request.ShownExtraPackCount == details.Allowance.ExtraPackCount)
	if isApplied {
		switch action {
		case ActionMoveToFront:
			isApplied, err = s.Pipeline.MoveToFront(ctx, id)
		case ActionRetry:
			isApplied, err = s.Pipeline.Retry(ctx, id)
		case ActionGrantPack:
			err = s.Guests.GrantExtraPack(ctx, id)
		case ActionBlock, ActionUnblock:
			err = s.Guests.SetBlocked(ctx, id, action == ActionBlock)
		case ActionRemove:
			err = s.Guests.DeletePack(ctx, id)
		}
	}
	switch {
	case err != nil:
		return details, err
	case !isApplied:
		return details, fmt.Errorf("job %d, action %q: %w", id, action, ErrActionUnavailable)
	default:
		return s.GetJobDetails(ctx, id)
	}
}

// FormatActionLabel returns the label of the action's button.
func (f Formatter) FormatActionLabel(action Action) string {
	return f.Language.Translate(locales.BuildKey("admin.action.", action))
}

// FormatActionResult returns the confirmation of an applied action.
func (f Formatter) FormatActionResult(action Action, id job.ID) string {
	return f.Language.Translate(locales.BuildKey("admin.action_done.", action), locales.Int("job", int(id)))
}

// FormatActionUnavailable returns the message for ErrActionUnavailable.
func (f Formatter) FormatActionUnavailable() string {
	return f.Language.Translate("admin.job.unchanged")
}

// FormatRemovalQuestion returns the question that precedes ActionRemove, after the set's link if there is one.
func (f Formatter) FormatRemovalQuestion(details JobDetails) string {
	return joinNonEmpty("\n\n", details.SetLink, f.Language.Translate("admin.job.removal_question", locales.Int("job", int(details.Job.ID))))
}

// FormatJobState returns the job's state with its failure reason or its deletion.
func (f Formatter) FormatJobState(j job.Job) string {
	switch {
	case j.Deletion == job.DeletionPending:
		return f.Language.Translate("admin.job.deletion_pending")
	case j.IsLikenessRejected:
		return f.Language.Translate("admin.job.likeness_rejected")
	case j.Deletion == job.DeletionDone:
		return f.Language.Translate("admin.job.deleted")
	case j.IsSuspended && j.State.IsActive():
		return f.Language.Translate("admin.job.suspended")
	default:
		return joinNonEmpty(": ", f.FormatState(j.State), f.FormatFailure(j.FailureReason))
	}
}

// ListJobFigures returns the lines that describe a job, except its SetLink. Times are in the zone of details.Event.
func (f Formatter) ListJobFigures(details JobDetails) []Figure {
	f.Event = details.Event
	j, translate := details.Job, f.Language.Translate
	var position, allowance string
	if details.Progress.Position > 0 {
		position = strconv.Itoa(details.Progress.Position)
	}
	if details.Allowance.IsBlocked {
		allowance = translate("admin.job.blocked")
	} else if slices.Contains(details.Actions, ActionGrantPack) {
		allowance = strconv.Itoa(details.Allowance.CountRemainingPacks(details.Event.Settings))
	}
	return slices.DeleteFunc([]Figure{
		{translate("admin.job.state"), f.FormatJobState(j)},
		{translate("admin.job.position"), position},
		{translate("admin.job.guest"), j.GuestName},
		{translate("admin.job.event"), details.Event.Name},
		{translate("admin.job.received"), f.FormatDateTime(j.AcceptedAt) + " · " + f.FormatSource(j.SourceChannel, j.IsBooth)},
		{translate("admin.job.claim_code"), j.ClaimCode},
		{translate("admin.job.style"), joinNonEmpty(" · ", TruncateText(j.Style, maxStyleLabelLength), j.Model)},
		{translate("admin.job.cost"), j.Cost.String()},
		{translate("admin.job.allowance"), allowance},
	}, func(figure Figure) bool { return figure.Value == "" })
}

// FormatJob returns the text of /find for one job.
func (f Formatter) FormatJob(details JobDetails) string {
	lines := []string{f.Language.Translate("admin.job.title", locales.Int("job", int(details.Job.ID)))}
	for _, figure := range f.ListJobFigures(details) {
		lines = append(lines, figure.Label+": "+figure.Value)
	}
	return joinNonEmpty("\n", append(lines, details.SetLink)...)
}
