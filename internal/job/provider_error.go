package job

import (
	"fmt"
	"time"
)

// ProviderErrorKind classifies a provider's error by its effect on the request and the route.
type ProviderErrorKind string

const (
	ErrorRateLimit    ProviderErrorKind = "minute_limit" // includes the ten-minute spend limit
	ErrorTransient    ProviderErrorKind = "transient"
	ErrorTimeout      ProviderErrorKind = "timeout"
	ErrorDailyQuota   ProviderErrorKind = "daily_quota"
	ErrorBilling      ProviderErrorKind = "billing"
	ErrorAccessDenied ProviderErrorKind = "no_access"
	ErrorRefused      ProviderErrorKind = "refused"
	ErrorBadRequest   ProviderErrorKind = "bad_request"
	ErrorNoImage      ProviderErrorKind = "no_image"
	// ErrorCanceled marks a RequestRecord that the bot abandoned: a lost hedge, a deleted job or a shutdown.
	ErrorCanceled ProviderErrorKind = "canceled"
)

// LimitType is the limit that an ErrorRateLimit exceeded. It is empty if the response names none.
type LimitType string

const (
	LimitRequests LimitType = "requests" // requests or images a minute
	LimitTokens   LimitType = "tokens"   // tokens a minute
	LimitSpend    LimitType = "spend"    // dollars in a rolling ten minutes, shared by a provider's models
)

// ProviderError is a provider's classified response when it holds no result.
type ProviderError struct {
	Kind       ProviderErrorKind
	StatusCode int           // the HTTP status; 0 if there was no response
	RetryAfter time.Duration // the delay that the response asks for, uncapped; 0 if none is usable
	LimitType  LimitType
	Limit      int    // the exceeded requests a minute or a day, if the response states it; never tokens
	QuotaID    string // such as GenerateRequestsPerDayPerProjectPerModel
	Code       string // the provider's status or code, such as RESOURCE_EXHAUSTED
	// SettingName is the setting most likely to fix the error, such as GEMINI_API_KEY.
	SettingName string
	Detail      string // the provider's message: one line, without secrets or images
	// IsOutcomeUnknown is true if the request may have been processed and billed although no
	// complete response arrived: a timeout, a dropped connection, a gateway's 504.
	IsOutcomeUnknown bool
}

func (e *ProviderError) Error() string {
	if e.StatusCode == 0 {
		return fmt.Sprintf("%s: %s", e.Kind, e.Detail)
	}
	return fmt.Sprintf("%s (HTTP %d): %s", e.Kind, e.StatusCode, e.Detail)
}
