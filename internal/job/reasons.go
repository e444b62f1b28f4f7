package job

import "slices"

// FailureReason is why a job failed. Returned as an error from a step, it fails the job.
type FailureReason string

const (
	FailureNotImage         FailureReason = "not_picture"
	FailureCorruptPhoto     FailureReason = "broken"
	FailurePhotoTooSmall    FailureReason = "tiny"
	FailureBlankPhoto       FailureReason = "blank"
	FailurePhotoTooLarge    FailureReason = "too_large"
	FailureUnsupportedPhoto FailureReason = "unsupported" // a RAW file
	FailurePhotoTooComplex  FailureReason = "too_complex" // cannot be decoded within the memory bound
	FailurePhotoRefused     FailureReason = "refused"     // by the provider's moderation

	FailureGuestUnreachable FailureReason = "unreachable" // the guest blocked the bot; delivery resumes if they return

	FailureDownload     FailureReason = "no_download"
	FailureBadRequest   FailureReason = "rejected"   // the provider answered 400
	FailureNoImage      FailureReason = "no_picture" // the provider's response held no image
	FailureBadSheets    FailureReason = "bad_sheets" // too few usable stickers
	FailureTimeout      FailureReason = "timed_out"
	FailureQueueStalled FailureReason = "waited" // the queue did not advance for the maximum wait
	FailurePublish      FailureReason = "not_published"
	FailureInternal     FailureReason = "internal"
)

// InvalidPhotoReasons lists the failures that only another photo can fix.
var InvalidPhotoReasons = []FailureReason{
	FailureNotImage, FailureCorruptPhoto, FailurePhotoTooSmall, FailureBlankPhoto, FailurePhotoTooLarge,
	FailureUnsupportedPhoto, FailurePhotoTooComplex, FailurePhotoRefused,
}

func (r FailureReason) Error() string { return "job failed: " + string(r) }

// IsInvalidPhoto reports whether r is one of InvalidPhotoReasons.
func (r FailureReason) IsInvalidPhoto() bool { return slices.Contains(InvalidPhotoReasons, r) }

// IsServiceFailure reports whether the cause is the bot or a service, so that admins are alerted.
func (r FailureReason) IsServiceFailure() bool {
	return !r.IsInvalidPhoto() && r != FailureGuestUnreachable
}

// RejectionReason is why a photo, a code or a claim was not accepted.
type RejectionReason string

const (
	RejectedDuplicate       RejectionReason = "duplicate" // the same submission again; it needs no reply
	RejectedNotAdmitted     RejectionReason = "not_admitted"
	RejectedNoConsent       RejectionReason = "no_consent"
	RejectedBlocked         RejectionReason = "blocked"
	RejectedBusy            RejectionReason = "busy" // the guest has an active job
	RejectedAllowanceUsed   RejectionReason = "allowance"
	RejectedTooManyFailures RejectionReason = "too_many_failures" // three paid failures: the guest is sent to the staff

	RejectedPaused          RejectionReason = "paused"
	RejectedEventEnded      RejectionReason = "ended"
	RejectedEventFull       RejectionReason = "event_full"
	RejectedBudgetExhausted RejectionReason = "budget"
	RejectedQueueFull       RejectionReason = "queue_full"
	RejectedDiskFull        RejectionReason = "disk_full"

	RejectedUnknownCode RejectionReason = "unknown_code"
	RejectedCodeUsed    RejectionReason = "code_used"
	RejectedCodeExpired RejectionReason = "code_expired"
)

func (r RejectionReason) Error() string { return "rejected: " + string(r) }
