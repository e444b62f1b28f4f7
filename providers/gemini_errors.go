package providers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"sticker-bot/internal/job"
)

const legacyKeyAdvice = `Google has retired keys that begin with "AIza": create a new key, which begins with "AQ.", in Google AI Studio. `

// geminiError is a google.rpc.Status. Details merges the fields of several detail types.
type geminiError struct {
	Code            int
	Message, Status string
	Details         []struct {
		Reason   string // of ErrorInfo
		Metadata struct {
			QuotaID    string `json:"quota_limit"`
			QuotaValue string `json:"quota_limit_value"`
		} // of ErrorInfo
		RetryDelay string                                 // of RetryInfo
		Violations []struct{ QuotaID, QuotaValue string } // of QuotaFailure
	}
}

func (g *geminiClient) parseError(statusCode int, body []byte) *job.ProviderError {
	var envelope struct{ Error geminiError }
	// Some errors are an array of one object. A field of an unexpected type leaves the others readable.
	_ = json.Unmarshal(bytes.Trim(body, "[]"), &envelope)
	status := envelope.Error
	if status.Message == "" && status.Status == "" {
		return nil
	}
	if statusCode == http.StatusOK {
		statusCode = cmp.Or(status.Code, statusCode)
	}
	settingNames := GetSettingNames(job.Gemini)
	result := classifyStatus(statusCode, settingNames)
	result.Code, result.Detail = status.Status, cmp.Or(status.Message, status.Status)
	var reasons strings.Builder
	for _, detail := range status.Details {
		reasons.WriteString(detail.Reason)
		result.RetryAfter = cmp.Or(result.RetryAfter, parseDelay(detail.RetryDelay, ""))
	}

	switch {
	case result.Kind == job.ErrorTransient:
	// The word "billing" is no evidence: rate limit messages contain it too.
	case containsAnyFold(status.Message, "prepayment credits", "spending cap", "dunning") || containsAnyFold(reasons.String(), "billing_disabled"):
		result.Kind = job.ErrorBilling
	case statusCode == http.StatusTooManyRequests:
		status.classifyQuotaError(result)
	case statusCode == http.StatusNotFound:
		result.SettingName = settingNames.Model
	case result.Kind != job.ErrorBadRequest:
	case containsAnyFold(reasons.String(), "api_key") || containsAnyFold(status.Message, "api key"):
		result.Kind, result.SettingName = job.ErrorAccessDenied, settingNames.Key
	case status.Status == "FAILED_PRECONDITION": // the server's country is unsupported, which only a proxy fixes
		result.Kind, result.SettingName = job.ErrorAccessDenied, settingNames.BaseURL
	// A model that cannot generate a sheet fails for every guest.
	case containsAnyFold(status.Message, "modalities", "only supports text", "model name format", "not supported for this model"):
		result.Kind, result.SettingName = job.ErrorAccessDenied, settingNames.Model
	}
	if g.hasLegacyKey && result.SettingName == settingNames.Key && statusCode != http.StatusForbidden {
		result.Detail = legacyKeyAdvice + result.Detail
	}
	return result
}

// geminiQuota is one exceeded quota.
type geminiQuota struct {
	id    string
	limit int // -1 if not stated
}

func (q geminiQuota) isDaily() bool { return containsAnyFold(q.id, "perday", "per_day", "per day") }

var geminiQuotaPattern = regexp.MustCompile(`Quota exceeded for (?:metric: (?:\S+/)?(\w+), limit: (\d+)|quota metric .* and limit '([^']+)')`)

// listQuotas returns the violations in the details, then those in the message.
func (e geminiError) listQuotas() (quotas []geminiQuota) {
	addQuota := func(id, value string) {
		limit, err := strconv.Atoi(value)
		if err != nil {
			limit = -1
		}
		quotas = append(quotas, geminiQuota{id, limit})
	}
	for _, detail := range e.Details {
		for _, violation := range detail.Violations {
			addQuota(violation.QuotaID, violation.QuotaValue)
		}
	}
	for _, match := range geminiQuotaPattern.FindAllStringSubmatch(e.Message, -1) {
		addQuota(match[1]+match[3], match[2])
	}
	return quotas
}

// classifyQuotaError refines result, a 429. Of several quotas, the one with the longest window decides.
func (e geminiError) classifyQuotaError(result *job.ProviderError) {
	if containsAnyFold(e.Message, "spend-based") {
		result.LimitType = job.LimitSpend
		return
	}
	for _, detail := range e.Details {
		if detail.Metadata.QuotaValue == "0" { // the project has no quota in the server's region
			result.Kind, result.SettingName, result.QuotaID = job.ErrorAccessDenied, GetSettingNames(job.Gemini).BaseURL, detail.Metadata.QuotaID
			return
		}
	}
	if start := strings.Index(e.Message, "Quota exceeded for"); start > 0 {
		result.Detail = e.Message[start:] // the preceding text is the same in every 429
	}
	var longest geminiQuota
	hasZeroLimit := containsAnyFold(e.Message, "limit: 0")
	for _, quota := range e.listQuotas() {
		hasZeroLimit = hasZeroLimit || quota.limit == 0
		if longest.id == "" || quota.isDaily() && !longest.isDaily() {
			longest = quota
		}
	}
	result.QuotaID = longest.id
	switch {
	case hasZeroLimit: // image models have no free tier
		result.Kind = job.ErrorBilling
		return
	case longest.isDaily():
		result.Kind = job.ErrorDailyQuota
	}
	if containsAnyFold(longest.id, "token") {
		result.LimitType = job.LimitTokens
	} else if containsAnyFold(longest.id, "request", "image") {
		result.LimitType, result.Limit = job.LimitRequests, max(0, longest.limit)
	}
}
