package fake

import (
	"fmt"
	"net/http"
	"strconv"

	"sticker-bot/internal/job"
)

const geminiRPCTypePrefix = "type.googleapis.com/google.rpc."

type geminiResponseBuilder struct{}

func newGeminiError(code int, status, message string, details ...jsonObject) ModelResponse {
	body := jsonObject{"code": code, "status": status, "message": message}
	if len(details) > 0 {
		body["details"] = details
	}
	return newJSONResponse(code, jsonObject{"error": body})
}

func newGeminiInvalidArgument(message string, details ...jsonObject) ModelResponse {
	return newGeminiError(http.StatusBadRequest, "INVALID_ARGUMENT", message, details...)
}

func newGeminiResourceExhausted(message string, details ...jsonObject) ModelResponse {
	return newGeminiError(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", message, details...)
}

func newGeminiNotFound(model, version string) ModelResponse {
	return newGeminiError(http.StatusNotFound, "NOT_FOUND", fmt.Sprintf("models/%s is not found for API version %s.", model, version))
}

func newGeminiCandidate(model, finishReason string, usage jsonObject, parts ...jsonObject) ModelResponse {
	return newJSONResponse(http.StatusOK, jsonObject{
		"candidates":    []jsonObject{{"content": jsonObject{"role": "model", "parts": parts}, "finishReason": finishReason, "index": 0}},
		"usageMetadata": usage, "modelVersion": model,
	})
}

func newGeminiUsage(prompt, thoughts, text, image int) jsonObject {
	usage := jsonObject{
		"promptTokenCount": prompt, "thoughtsTokenCount": thoughts, "candidatesTokenCount": text + image,
		"totalTokenCount": prompt + thoughts + text + image,
	}
	if image > 0 {
		usage["candidatesTokensDetails"] = []jsonObject{{"modality": "IMAGE", "tokenCount": image}}
	}
	return usage
}

const geminiThoughtTokens, geminiTextTokens = 800, 150

func countGeminiImageTokens(request generationRequest) int {
	if request.model == "gemini-3-pro-image" {
		return map[int]int{1024: 1120, 2048: 1120, 4096: 2000}[request.size]
	}
	return map[int]int{1024: 1120, 2048: 1680, 4096: 3780}[request.size]
}

func (geminiResponseBuilder) computeImageCost(request generationRequest) job.Money {
	inputPrice, textPrice, imagePrice := 1.5, 7.5, 30.0 // dollars per million tokens
	if request.model == "gemini-3-pro-image" {
		inputPrice, textPrice, imagePrice = 2, 12, 120
	}
	return priceTokens(request.inputTokens, inputPrice) + priceTokens(geminiThoughtTokens+geminiTextTokens, textPrice) + priceTokens(countGeminiImageTokens(request), imagePrice)
}

func (geminiResponseBuilder) buildImage(request generationRequest, data []byte) ModelResponse {
	return newGeminiCandidate(request.model, "STOP", newGeminiUsage(request.inputTokens, geminiThoughtTokens, geminiTextTokens, countGeminiImageTokens(request)), jsonObject{
		"inlineData": jsonObject{"mimeType": http.DetectContentType(data), "data": data}, "thoughtSignature": []byte("signature"),
	})
}

func (geminiResponseBuilder) buildReview(model, text string) (ModelResponse, job.Money) {
	inputTokens, outputTokens := 2*geminiPhotoTokens+200, estimateTextTokens(text)
	return newGeminiCandidate(model, "STOP", newGeminiUsage(inputTokens, 0, outputTokens, 0), jsonObject{"text": text}),
		priceTokens(inputTokens, 0.30) + priceTokens(outputTokens, 2.50)
}

func (b geminiResponseBuilder) buildRateLimit(model string, rejection limitRejection) ModelResponse {
	var metric, quota string
	switch rejection.kind {
	case limitUnnamed:
		return b.buildFault(model, "", FaultBareRateLimit)
	case limitSpend:
		return newGeminiResourceExhausted("You exceeded your spend-based rate limit, which follows from your billing history and tier.")
	case limitRequestsPerMinute:
		metric, quota = "generate_requests_per_model", "GenerateRequestsPerMinutePerProjectPerModel"
	case limitTokensPerMinute:
		metric, quota = "generate_content_paid_tier_input_token_count", "GenerateContentPaidTierInputTokensPerModelPerMinute"
	case limitRequestsPerDay:
		metric, quota = "generate_requests_per_model_per_day", "GenerateRequestsPerDayPerProjectPerModel"
	}
	metric = GeminiHost + "/" + metric
	return newGeminiResourceExhausted(
		fmt.Sprintf("You are over a quota; check your plan and billing details.\n* Quota exceeded for metric: %s, limit: %d, model: %s\nPlease retry in %s.",
			metric, rejection.limit, model, rejection.delay),
		jsonObject{"@type": geminiRPCTypePrefix + "QuotaFailure", "violations": []jsonObject{{
			"quotaMetric": metric, "quotaId": quota, "quotaValue": strconv.Itoa(rejection.limit),
			"quotaDimensions": jsonObject{"location": "global", "model": model},
		}}},
		jsonObject{"@type": geminiRPCTypePrefix + "RetryInfo", "retryDelay": strconv.FormatFloat(rejection.delay.Seconds(), 'f', -1, 64) + "s"},
	)
}

func (geminiResponseBuilder) buildFault(model, key string, kind FaultKind) ModelResponse {
	switch kind {
	case FaultOutOfCredit:
		return newGeminiError(http.StatusPaymentRequired, "RESOURCE_EXHAUSTED", "This project's prepayment credits are used up.")
	case FaultInvalidKey:
		return newGeminiInvalidArgument("API key not valid.",
			jsonObject{"@type": geminiRPCTypePrefix + "ErrorInfo", "reason": "API_KEY_INVALID", "domain": "googleapis.com"},
			jsonObject{"@type": geminiRPCTypePrefix + "DebugInfo", "detail": "Invalid API key: " + key})
	case FaultRetiredModel:
		return newGeminiNotFound(model, "v1beta")
	case FaultInvalidImage:
		return newGeminiInvalidArgument("The input image could not be read.")
	case FaultPhotoRefused:
		return newGeminiCandidate(model, "IMAGE_SAFETY", newGeminiUsage(geminiPhotoTokens, 0, 0, 0))
	case FaultNoImage:
		return newGeminiCandidate(model, "NO_IMAGE", newGeminiUsage(geminiPhotoTokens, 0, 0, 0))
	case FaultImageURL:
		return newGeminiCandidate(model, "STOP", nil, jsonObject{"fileData": jsonObject{"mimeType": "image/png", "fileUri": gatewayImageURL}})
	case FaultImageMarkdown:
		return newGeminiCandidate(model, "STOP", nil, jsonObject{"text": gatewayImageMarkdown})
	case FaultTransparencyRejected:
		return newGeminiInvalidArgument("Background is not supported for this model.")
	case FaultBareRateLimit:
		return newGeminiResourceExhausted("Resource has been exhausted.")
	case FaultUnavailable:
		return newGeminiError(http.StatusServiceUnavailable, "UNAVAILABLE", "The model is in high demand. Try again later.")
	case FaultOverloaded:
		return newGeminiError(529, "UNAVAILABLE", "The service is overloaded.")
	default:
		return newGeminiError(http.StatusInternalServerError, "INTERNAL", "Something went wrong inside the service.")
	}
}
