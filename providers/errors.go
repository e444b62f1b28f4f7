package providers

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sticker-bot/internal/job"
)

const (
	// maxRateLimitDelay is the longest window of a rate limit, that of Gemini's spend limit.
	maxRateLimitDelay = 10 * time.Minute
	maxDetailRunes    = 240
)

// spentBalancePattern matches the errors that gateways return, with various statuses, for a spent
// budget or balance. The Chinese phrases are those of one-api and its forks.
var spentBalancePattern = regexp.MustCompile(`(?i)budget[ _]?(has been |is |limit )?(exceeded|exhausted|reached)|` +
	`exceeded ?(your |the |its )?(daily |monthly |max )?budget|(insufficient|not enough|out of)[ _]?(user[ _]|account[ _])?(balance|credit|funds)|` +
	`insufficient_(user_)?quota|(balance|credits?|user quota|token quota)[ _](is |are )?(too low|insufficient|not[ _]enough|exhausted|depleted)|` +
	`key limit exceeded|(余额|额度)(不足|已用尽)`)

// classifyStatus returns the Kind and SettingName that statusCode implies by itself.
func classifyStatus(statusCode int, settingNames SettingNames) *job.ProviderError {
	const statusClientClosedRequest = 499
	switch statusCode {
	case http.StatusTooManyRequests:
		return &job.ProviderError{Kind: job.ErrorRateLimit}
	case http.StatusPaymentRequired:
		return &job.ProviderError{Kind: job.ErrorBilling}
	case http.StatusUnauthorized, http.StatusForbidden:
		return &job.ProviderError{Kind: job.ErrorAccessDenied, SettingName: settingNames.Key}
	case http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusGone, http.StatusProxyAuthRequired, http.StatusUnavailableForLegalReasons:
		return &job.ProviderError{Kind: job.ErrorAccessDenied, SettingName: settingNames.BaseURL}
	case http.StatusRequestTimeout, http.StatusConflict, statusClientClosedRequest:
		return &job.ProviderError{Kind: job.ErrorTransient}
	}
	switch statusCode / 100 {
	case 2:
		return &job.ProviderError{Kind: job.ErrorNoImage}
	case 3:
		return &job.ProviderError{Kind: job.ErrorAccessDenied, SettingName: settingNames.BaseURL}
	case 4:
		return &job.ProviderError{Kind: job.ErrorBadRequest}
	default:
		return &job.ProviderError{Kind: job.ErrorTransient}
	}
}

// normalizeError applies the rules common to all providers to e, and redacts it. On entry,
// e.RetryAfter is the delay from a field of the response body, if any.
func (a *adapter) normalizeError(e *job.ProviderError, call *exchange) error {
	e.StatusCode = call.statusCode
	delay := cmp.Or(e.RetryAfter, parseHeaderDelay(call.header, time.Now()), parseMessageDelay(e.Detail))
	if e.Kind == job.ErrorRateLimit && delay > maxRateLimitDelay {
		e.Kind, e.Limit = job.ErrorDailyQuota, 0
	}
	if e.Kind != job.ErrorRateLimit {
		e.LimitType = ""
	}
	// A daily quota error often has a delay of seconds, after which one request succeeds at best.
	e.RetryAfter = 0
	if e.Kind == job.ErrorRateLimit || e.Kind == job.ErrorTransient || e.Kind == job.ErrorDailyQuota && delay > time.Minute {
		e.RetryAfter = delay
	}
	if e.Kind == job.ErrorBilling {
		e.SettingName = a.settingNames.Key
	}
	e.Detail, e.Code, e.QuotaID = a.redactText(e.Detail), a.redactText(e.Code), a.redactText(e.QuotaID)
	return e
}

// secretPattern matches the providers' key formats, a partly masked key, and encoded data.
var secretPattern = regexp.MustCompile(`\b(sk-|AIza|AQ\.)[\w*-]+(\.[\w-]+)*|[\w-]*\*{3,}[\w-]*|[\w+/=-]{80,}`)

// redactText returns text as one line of at most maxDetailRunes that is safe to log.
func (a *adapter) redactText(text string) string {
	if a.key != "" {
		text = strings.ReplaceAll(text, a.key, "[hidden]")
	}
	text = secretPattern.ReplaceAllString(text[:min(len(text), 16*maxDetailRunes)], "[hidden]")
	line := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) }), " "))
	if len(line) > maxDetailRunes {
		line = append(line[:maxDetailRunes-1], '…')
	}
	return string(line)
}

// parseHeaderDelay reads Retry-After-Ms, else Retry-After as seconds or as a date.
func parseHeaderDelay(header http.Header, now time.Time) time.Duration {
	retryAfter := header.Get("Retry-After")
	if delay := cmp.Or(parseDelay(header.Get("Retry-After-Ms"), "ms"), parseDelay(retryAfter, "s")); delay > 0 {
		return delay
	}
	retryAt, err := http.ParseTime(retryAfter)
	if err != nil {
		return 0
	}
	if sentAt, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sentAt // the server's clock may differ from ours
	}
	return max(0, retryAt.Sub(now))
}

var messageDelayPattern = regexp.MustCompile(`(?i)(?:try again|retry) (?:in|after) (?:([\d.]+) (second|minute|hour)|((?:[\d.]+(?:ms|[hms]))+))`)

// parseMessageDelay reads "try again in 7m12s" or "retry after 51.84 seconds".
func parseMessageDelay(message string) time.Duration {
	match := messageDelayPattern.FindStringSubmatch(message)
	switch {
	case match == nil:
		return 0
	case match[3] != "":
		return parseDelay(match[3], "")
	default:
		return parseDelay(match[1], strings.ToLower(match[2][:1]))
	}
}

// parseDelay reads a number of unit or, if unit is empty, a duration such as 58.2s. It returns 0 for other text.
func parseDelay(text, unit string) time.Duration {
	delay, err := time.ParseDuration(text + unit)
	if err != nil || unit != "" && strings.Trim(text, "0123456789.") != "" {
		return 0
	}
	return max(0, delay)
}

// containsAnyFold reports whether text contains any of the lowercase phrases, ignoring case.
func containsAnyFold(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
