package providers

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"

	"sticker-bot/internal/job"
)

type openAIError struct {
	Message, Type, Param, Code string
	Moderation                 struct {
		Stage string `json:"moderation_stage"`
	} `json:"moderation_details"`
}

func (*openAIClient) parseError(statusCode int, body []byte) *job.ProviderError {
	var envelope struct{ Error openAIError }
	_ = json.Unmarshal(body, &envelope) // a field of an unexpected type leaves the others readable
	apiError, settingNames := envelope.Error, GetSettingNames(job.OpenAI)
	result := classifyStatus(statusCode, settingNames)
	result.Code = cmp.Or(apiError.Code, apiError.Type)
	if result.Detail = cmp.Or(apiError.Message, result.Code); result.Detail == "" {
		return nil
	}

	// Type and Code take precedence over the status: billing is 400 or 429, and a gateway may send an error as 200.
	switch names := apiError.Type + " " + apiError.Code; {
	case containsAnyFold(names, "insufficient_quota", "billing", "credit_balance", "usage_limit_exceeded", "spend_limit_exceeded"):
		result.Kind = job.ErrorBilling
	case containsAnyFold(names, "moderation_blocked", "content_policy_violation"):
		result.Kind, result.SettingName = job.ErrorRefused, ""
		if apiError.Moderation.Stage == "output" {
			result.Detail = "The generated image was blocked, not the photo. " + result.Detail
		}
	case result.Kind == job.ErrorTransient:
	case result.Kind == job.ErrorRateLimit || apiError.Code == "rate_limit_exceeded":
		apiError.classifyRateLimit(result)
	case apiError.Param == "model" || apiError.Code == "model_not_found":
		result.Kind, result.SettingName = job.ErrorAccessDenied, settingNames.Model
	case apiError.Param == "background": // the message need not name the parameter
		result.Detail = "background: " + result.Detail
	case containsAnyFold(names, "unsupported_country"): // only a proxy fixes it
		result.Kind, result.SettingName = job.ErrorAccessDenied, settingNames.BaseURL
	case containsAnyFold(names, "server_error", "server_is_overloaded"):
		result.Kind, result.SettingName = job.ErrorTransient, ""
	}
	return result
}

var (
	openAIQuotaPattern = regexp.MustCompile(`[\w-]+ per (?:minute|min|day)\b(?: \(\w+\))?`)
	openAILimitPattern = regexp.MustCompile(`\bLimit:? (\d{1,9})\b`) // "Limit 200" or "Limit: 0/1min"
)

// classifyRateLimit refines result from the message, the only field that identifies the limit.
func (e openAIError) classifyRateLimit(result *job.ProviderError) {
	result.Kind, result.SettingName, result.QuotaID = job.ErrorRateLimit, "", openAIQuotaPattern.FindString(e.Message)
	limit := -1
	if match := openAILimitPattern.FindStringSubmatch(e.Message); match != nil {
		limit, _ = strconv.Atoi(match[1])
	}
	if limit == 0 || containsAnyFold(e.Message, "request too large") { // no delay makes the request fit
		result.Kind, result.SettingName = job.ErrorAccessDenied, GetSettingNames(job.OpenAI).Key
		return
	}
	if containsAnyFold(e.Message, "per day") {
		result.Kind = job.ErrorDailyQuota
	}
	switch limitName := cmp.Or(result.QuotaID, e.Type); {
	case containsAnyFold(limitName, "tokens"):
		result.LimitType = job.LimitTokens
	case containsAnyFold(limitName, "requests", "images"):
		result.LimitType = job.LimitRequests
		if result.QuotaID != "" { // otherwise the limit's window is unknown
			result.Limit = max(0, limit)
		}
	}
}
