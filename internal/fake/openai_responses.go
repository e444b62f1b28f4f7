package fake

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"sticker-bot/internal/job"
)

type openAIResponseBuilder struct{}

// newOpenAIError sends an empty param or code as null, as the service does.
func newOpenAIError(status int, errorType, param, code, message string) ModelResponse {
	body := jsonObject{"message": message, "type": errorType, "param": nil, "code": nil}
	if param != "" {
		body["param"] = param
	}
	if code != "" {
		body["code"] = code
	}
	return newJSONResponse(status, jsonObject{"error": body})
}

func newOpenAIInvalidRequest(param, code, message string) ModelResponse {
	return newOpenAIError(http.StatusBadRequest, "invalid_request_error", param, code, message)
}

func newOpenAIUserError(param, code, message string) ModelResponse {
	return newOpenAIError(http.StatusBadRequest, "image_generation_user_error", param, code, message)
}

func newOpenAINotFound(model string) ModelResponse {
	return newOpenAIError(http.StatusNotFound, "invalid_request_error", "model", "model_not_found", fmt.Sprintf("There is no model '%s'.", model))
}

// countOpenAIOutputTokens grows with the pixels as gpt-image-2's published counts do.
func countOpenAIOutputTokens(request generationRequest) int {
	tokens := openAILowQualityTokens[request.model]
	if request.quality != "low" {
		tokens = 1760
	}
	return tokens * (2_000_000 + request.size*request.size) / (2_000_000 + 1024*1024)
}

func (openAIResponseBuilder) computeImageCost(request generationRequest) job.Money {
	return priceTokens(request.inputTokens-openAIPhotoTokens, 5) + priceTokens(openAIPhotoTokens, 8) + priceTokens(countOpenAIOutputTokens(request), 30)
}

func (openAIResponseBuilder) buildImage(request generationRequest, data []byte) ModelResponse {
	output := countOpenAIOutputTokens(request)
	return newJSONResponse(http.StatusOK, jsonObject{
		"created": time.Now().Unix(), "data": []jsonObject{{"b64_json": data}},
		"usage": jsonObject{
			"input_tokens": request.inputTokens, "output_tokens": output, "total_tokens": request.inputTokens + output,
			"input_tokens_details": jsonObject{"image_tokens": openAIPhotoTokens, "text_tokens": request.inputTokens - openAIPhotoTokens},
		},
	})
}

func (openAIResponseBuilder) buildReview(model, text string) (ModelResponse, job.Money) {
	input, output := 2*openAIPhotoTokens+200, estimateTextTokens(text)
	return newJSONResponse(http.StatusOK, jsonObject{
		"object": "chat.completion", "model": model,
		"choices": []jsonObject{{"index": 0, "finish_reason": "stop", "message": jsonObject{"role": "assistant", "content": text}}},
		"usage":   jsonObject{"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output},
	}), priceTokens(input, 0.10) + priceTokens(output, 0.50)
}

// buildRateLimit puts the delay in the message alone, since an image 429 is not known to carry headers.
func (b openAIResponseBuilder) buildRateLimit(model string, rejection limitRejection) ModelResponse {
	var errorType, limitName string
	switch rejection.kind {
	case limitUnnamed, limitSpend: // OpenAI has no wording for a rolling spend limit
		return b.buildFault(model, "", FaultBareRateLimit)
	case limitRequestsPerMinute:
		errorType, limitName = "input-images", "input-images per min"
	case limitTokensPerMinute:
		errorType, limitName = "tokens", "tokens per min (TPM)"
	case limitRequestsPerDay:
		errorType, limitName = "requests", "requests per day (RPD)"
	}
	return newOpenAIError(http.StatusTooManyRequests, errorType, "", "rate_limit_exceeded", fmt.Sprintf(
		"Rate limit reached for %s in organization org-fake on %s: Limit %d, Used %[3]d, Requested 1. Please try again in %s.",
		model, limitName, rejection.limit, rejection.delay))
}

func (openAIResponseBuilder) buildFault(model, key string, kind FaultKind) ModelResponse {
	switch kind {
	case FaultOutOfCredit:
		return newOpenAIError(http.StatusTooManyRequests, "insufficient_quota", "", "credit_balance_exhausted", "The account has no credit left.")
	case FaultInvalidKey:
		ends := key[:min(8, len(key))] + strings.Repeat("*", 20) + key[max(0, len(key)-4):]
		return newOpenAIError(http.StatusUnauthorized, "invalid_request_error", "", "invalid_api_key", "Incorrect API key provided: "+ends+".")
	case FaultRetiredModel:
		return newOpenAIUserError("model", "invalid_value", fmt.Sprintf("There is no model '%s'.", model))
	case FaultInvalidImage:
		return newOpenAIUserError("", "invalid_image_file", "Invalid image file or mode for image 1.")
	case FaultPhotoRefused:
		return newOpenAIUserError("", "moderation_blocked", "The safety system rejected this request.")
	case FaultNoImage:
		return newJSONResponse(http.StatusOK, jsonObject{"created": time.Now().Unix(), "data": []jsonObject{}})
	case FaultImageURL:
		return newJSONResponse(http.StatusOK, jsonObject{"created": time.Now().Unix(), "data": []jsonObject{{"url": gatewayImageURL}}})
	case FaultImageMarkdown:
		return newJSONResponse(http.StatusOK, jsonObject{"choices": []jsonObject{{"message": jsonObject{"role": "assistant", "content": gatewayImageMarkdown}}}})
	case FaultTransparencyRejected:
		return newOpenAIUserError("background", "invalid_value", "Transparent background is not supported for this model.")
	case FaultBareRateLimit:
		return newOpenAIError(http.StatusTooManyRequests, "rate_limit_error", "", "slow_down", "Requests are coming too fast.")
	case FaultUnavailable:
		return newOpenAIError(http.StatusServiceUnavailable, "service_unavailable_error", "", "server_is_overloaded", "The servers are busy. Try again later.")
	case FaultOverloaded:
		return newOpenAIError(529, "server_error", "", "", "The service is overloaded.")
	default:
		return newOpenAIError(http.StatusInternalServerError, "server_error", "", "", "Something went wrong inside the service.")
	}
}
