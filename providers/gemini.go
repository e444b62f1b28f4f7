package providers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"google.golang.org/genai"

	"sticker-bot/internal/job"
)

const geminiBaseURL = "https://generativelanguage.googleapis.com/"

type geminiClient struct {
	models *genai.Models
	// hasLegacyKey is true for a key of the format that Google has retired.
	hasLegacyKey bool
}

func newGeminiClient(options Options, httpClient *http.Client) (*geminiClient, error) {
	if options.Key == "" {
		return nil, errors.New(GetSettingNames(job.Gemini).Key + " is empty")
	}
	// The SDK reads an empty field from the environment. Its default version, v1, lacks some image
	// models. It does not retry while RetryOptions is nil.
	sdk, err := genai.NewClient(context.Background(), &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: options.Key, HTTPClient: httpClient,
		HTTPOptions: genai.HTTPOptions{BaseURL: cmp.Or(options.BaseURL, geminiBaseURL), APIVersion: "v1beta"},
	})
	if err != nil {
		return nil, errors.New("the Gemini SDK rejected its configuration") // err contains the key
	}
	return &geminiClient{models: sdk.Models, hasLegacyKey: strings.HasPrefix(options.Key, "AIza")}, nil
}

func (g *geminiClient) generateImage(ctx context.Context, model, prompt string, photo []byte, isTransparent bool) (modelOutput, error) {
	imageConfig := &genai.ImageConfig{AspectRatio: "1:1", ImageSize: "2K"}
	if isTransparent {
		imageConfig.Background = genai.BackgroundTransparent
	}
	config := &genai.GenerateContentConfig{ResponseModalities: []string{string(genai.ModalityImage)}, ImageConfig: imageConfig}
	return g.generateContent(ctx, model, config, prompt, photo)
}

func (g *geminiClient) reviewStickers(ctx context.Context, model, prompt string, photo, stickers []byte) (modelOutput, error) {
	return g.generateContent(ctx, model, &genai.GenerateContentConfig{
		ResponseMIMEType: "application/json", ResponseJsonSchema: json.RawMessage(reviewSchema), MaxOutputTokens: maxReviewTokens,
		ThinkingConfig: &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevelMinimal},
	}, prompt, photo, stickers)
}

func (g *geminiClient) lookUpModel(ctx context.Context, model string) error {
	_, err := g.models.Get(ctx, model, nil)
	return err
}

func (g *geminiClient) generateContent(ctx context.Context, model string, config *genai.GenerateContentConfig, prompt string, jpegs ...[]byte) (modelOutput, error) {
	config.AutomaticContinuation = new(false) // otherwise the SDK may repeat a billed request without limit
	config.Store = new(false)                 // keeps guests' photos out of the project's request log
	var parts []*genai.Part
	for _, jpeg := range jpegs {
		parts = append(parts, genai.NewPartFromBytes(jpeg, "image/jpeg"))
	}
	content := genai.NewContentFromParts(append(parts, genai.NewPartFromText(prompt)), genai.RoleUser)
	response, err := g.models.GenerateContent(ctx, model, []*genai.Content{content}, config)
	if err != nil {
		return modelOutput{}, err
	}
	var candidate genai.Candidate
	if len(response.Candidates) > 0 && response.Candidates[0] != nil {
		candidate = *response.Candidates[0]
	}
	output := collectGeminiParts(candidate)
	output.imageError = classifyGeminiResult(response.PromptFeedback, candidate, output.image != nil)
	output.usage = convertGeminiUsage(response.UsageMetadata, output.imageError == nil)
	return output, nil
}

// collectGeminiParts returns candidate's text and its last image that is not a thought. If there is
// no such image and the model finished normally, the image is the last thought.
func collectGeminiParts(candidate genai.Candidate) (output modelOutput) {
	if candidate.Content == nil {
		return output
	}
	var draft []byte
	for _, part := range candidate.Content.Parts {
		switch hasImage := part != nil && part.InlineData != nil && len(part.InlineData.Data) > 0; {
		case hasImage && part.Thought:
			draft = part.InlineData.Data
		case hasImage:
			output.image = part.InlineData.Data
		case part != nil && !part.Thought:
			output.text += part.Text
		}
	}
	if output.image == nil && candidate.FinishReason == genai.FinishReasonStop {
		output.image = draft
	}
	return output
}

// classifyGeminiResult returns nil if a successful HTTP response has a usable image.
func classifyGeminiResult(feedback *genai.GenerateContentResponsePromptFeedback, candidate genai.Candidate, hasImage bool) *job.ProviderError {
	if feedback != nil && feedback.BlockReason != "" && feedback.BlockReason != genai.BlockedReasonUnspecified {
		return &job.ProviderError{Kind: job.ErrorRefused, Code: string(feedback.BlockReason), Detail: cmp.Or(feedback.BlockReasonMessage, "the input was blocked")}
	}
	providerError := &job.ProviderError{Code: string(candidate.FinishReason), Detail: cmp.Or(candidate.FinishMessage, "the response has no image")}
	switch candidate.FinishReason {
	case genai.FinishReasonSafety, genai.FinishReasonImageSafety, genai.FinishReasonProhibitedContent, genai.FinishReasonImageProhibitedContent,
		genai.FinishReasonRecitation, genai.FinishReasonImageRecitation, genai.FinishReasonBlocklist, genai.FinishReasonSPII,
		genai.FinishReasonEscalation, genai.FinishReasonModelArmor:
		providerError.Kind = job.ErrorRefused
	case genai.FinishReasonPupLimitedDisabled: // the account is restricted
		providerError.Kind, providerError.SettingName = job.ErrorAccessDenied, GetSettingNames(job.Gemini).Key
	default:
		if hasImage {
			return nil
		}
		providerError.Kind = job.ErrorNoImage
	}
	return providerError
}

func convertGeminiUsage(metadata *genai.GenerateContentResponseUsageMetadata, hasImage bool) tokenUsage {
	if metadata == nil {
		return tokenUsage{}
	}
	usage := tokenUsage{textInput: int(metadata.PromptTokenCount)} // image input has the price of text
	for _, detail := range metadata.CandidatesTokensDetails {
		if detail != nil && detail.Modality == genai.MediaModalityImage {
			usage.imageOutput += int(detail.TokenCount)
		}
	}
	if hasImage && usage.imageOutput == 0 {
		usage.imageOutput = int(metadata.CandidatesTokenCount)
	}
	usage.textOutput = int(metadata.CandidatesTokenCount) - usage.imageOutput + int(metadata.ThoughtsTokenCount)
	return usage
}
