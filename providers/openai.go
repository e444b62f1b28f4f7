package providers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"

	openai "github.com/sashabaranov/go-openai"

	"sticker-bot/internal/job"
)

const (
	// openAISheetSize is the largest square with no more pixels than 2560x1440, above which OpenAI
	// calls sizes experimental. A cell of a 4x4 sheet has 480 px.
	openAISheetSize = "1920x1920"
	// High quality would about double the price, and flat cartoon shading has little detail to gain.
	openAIQuality = openai.CreateImageQualityLow
)

type openAIClient struct {
	// transparentSDK asks for a transparent background, for which the SDK has no field.
	sdk, transparentSDK *openai.Client
}

func newOpenAIClient(options Options, httpClient *http.Client) *openAIClient {
	newSDK := func(isTransparent bool) *openai.Client {
		config := openai.DefaultConfig(options.Key)
		config.BaseURL = cmp.Or(options.BaseURL, config.BaseURL)
		config.HTTPClient = multipartRewriter{httpClient, isTransparent}
		return openai.NewClientWithConfig(config)
	}
	return &openAIClient{sdk: newSDK(false), transparentSDK: newSDK(true)}
}

func (o *openAIClient) generateImage(ctx context.Context, model, prompt string, photo []byte, isTransparent bool) (modelOutput, error) {
	sdk := o.sdk
	if isTransparent {
		sdk = o.transparentSDK
	}
	response, err := sdk.CreateEditImage(ctx, openai.ImageEditRequest{
		Model: model, Prompt: prompt, N: 1, Size: openAISheetSize, Quality: openAIQuality,
		Image: openai.WrapReader(bytes.NewReader(photo), "photo.jpg", "image/jpeg"),
	})
	if err != nil {
		return modelOutput{}, err
	}
	textTokenCount := response.Usage.InputTokensDetails.TextTokens
	output := modelOutput{usage: tokenUsage{
		textInput: textTokenCount, imageInput: response.Usage.InputTokens - textTokenCount, imageOutput: response.Usage.OutputTokens,
	}}
	for _, item := range response.Data {
		if image, err := base64.StdEncoding.DecodeString(item.B64JSON); err == nil && len(image) > 0 {
			output.image = image
			return output, nil
		}
	}
	output.imageError = &job.ProviderError{Kind: job.ErrorNoImage, Detail: "the response has no image"}
	return output, nil
}

func (o *openAIClient) reviewStickers(ctx context.Context, model, prompt string, photo, stickers []byte) (modelOutput, error) {
	response, err := o.sdk.CreateChatCompletion(ctx, openai.ChatCompletionRequest{
		Model: model, ReasoningEffort: openai.ReasoningEffortNone, MaxCompletionTokens: maxReviewTokens,
		Messages: []openai.ChatCompletionMessage{{Role: openai.ChatMessageRoleUser, MultiContent: []openai.ChatMessagePart{
			newJPEGPart(photo), newJPEGPart(stickers), {Type: openai.ChatMessagePartTypeText, Text: prompt},
		}}},
		ResponseFormat: &openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "review", Strict: true, Schema: json.RawMessage(reviewSchema)},
		},
	})
	output := modelOutput{usage: tokenUsage{textInput: response.Usage.PromptTokens, textOutput: response.Usage.CompletionTokens}}
	if len(response.Choices) > 0 {
		output.text = response.Choices[0].Message.Content
	}
	return output, err
}

func (o *openAIClient) lookUpModel(ctx context.Context, model string) error {
	_, err := o.sdk.GetModel(ctx, model)
	return err
}

func newJPEGPart(jpeg []byte) openai.ChatMessagePart {
	return openai.ChatMessagePart{
		Type:     openai.ChatMessagePartTypeImageURL,
		ImageURL: &openai.ChatMessageImageURL{URL: "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(jpeg)},
	}
}
