package fake

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	geminiReviewModel       = "gemini-3.5-flash-lite"
	geminiPhotoTokens       = 1120
	geminiMinTimeoutSeconds = 10
	geminiMaxRequestBytes   = 20 << 20
)

// geminiModel describes a model's capabilities.
type geminiModel struct {
	sizes                map[string]int // the side in pixels for each imageSize; none for a text model
	supportsTransparency bool
	thinkingLevels       []string
}

var (
	geminiImageSizes     = map[string]int{"": 1024, "1K": 1024, "2K": 2048, "4K": 4096}
	geminiThinkingLevels = []string{"MINIMAL", "MEDIUM", "HIGH"}
	geminiModels         = map[string]geminiModel{
		"gemini-nano-banana-3":        {geminiImageSizes, true, geminiThinkingLevels},
		"gemini-nano-banana-2.1":      {geminiImageSizes, false, geminiThinkingLevels},
		"gemini-3-pro-image":          {geminiImageSizes, false, nil},
		"gemini-3.1-flash-lite-image": {map[string]int{"": 1024, "1K": 1024}, false, nil},
		geminiReviewModel:             {nil, false, []string{"MINIMAL", "LOW", "MEDIUM", "HIGH"}},
	}
)

// geminiRequest holds the fields that the fake knows. Like the service, it rejects any other.
type geminiRequest struct {
	Contents []struct {
		Role  string
		Parts []struct {
			Text       string
			InlineData *struct {
				Data     []byte
				MIMEType string
			}
		}
	}
	GenerationConfig struct {
		ResponseModalities []string
		ImageConfig        struct{ AspectRatio, ImageSize, Background string }
		ThinkingConfig     struct{ ThinkingLevel string }
		ResponseMIMEType   string
		ResponseJSONSchema json.RawMessage
		MaxOutputTokens    int
	}
	Store *bool
}

// NewGemini returns a Gemini API that accepts key. Its base URL has no path.
func NewGemini(key string) *Model {
	m := newModel(key, geminiResponseBuilder{}, slices.Collect(maps.Keys(geminiModels)))
	getKey := func(r *http.Request) string { return r.Header.Get("X-Goog-Api-Key") }
	m.handleRoute("GET /{version}/models/{model}", getKey, checkServerTimeout(handleGeminiLookup))
	m.handleRoute("POST /{version}/models/{model}", getKey, checkServerTimeout(m.handleGeminiGenerate))
	return m
}

// checkServerTimeout rejects a request whose X-Server-Timeout is under geminiMinTimeoutSeconds.
func checkServerTimeout(next func(*http.Request) ModelResponse) func(*http.Request) ModelResponse {
	return func(r *http.Request) ModelResponse {
		if seconds, err := strconv.ParseFloat(r.Header.Get("X-Server-Timeout"), 64); err == nil && seconds < geminiMinTimeoutSeconds {
			return newGeminiInvalidArgument(fmt.Sprintf("A deadline of %vs is too short: the minimum is %ds.", seconds, geminiMinTimeoutSeconds))
		}
		return next(r)
	}
}

// findGeminiModel finds models under v1beta alone, since v1 is not known to have them.
func findGeminiModel(r *http.Request, id string) (geminiModel, bool) {
	model, isKnown := geminiModels[id]
	return model, isKnown && r.PathValue("version") == "v1beta"
}

func handleGeminiLookup(r *http.Request) ModelResponse {
	id := r.PathValue("model")
	if _, found := findGeminiModel(r, id); !found {
		return newGeminiNotFound(id, r.PathValue("version"))
	}
	return newJSONResponse(http.StatusOK, jsonObject{
		"name": "models/" + id, "supportedGenerationMethods": []string{"generateContent", "countTokens"},
	})
}

func (m *Model) handleGeminiGenerate(r *http.Request) ModelResponse {
	id, method, _ := strings.Cut(r.PathValue("model"), ":")
	model, found := findGeminiModel(r, id)
	if !found || method != "generateContent" {
		return newGeminiNotFound(id, r.PathValue("version"))
	}
	var request geminiRequest
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, geminiMaxRequestBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return newGeminiInvalidArgument("Invalid JSON payload received. " + err.Error())
	}
	prompt, images, errorMessage := request.extractParts()
	if errorMessage == "" {
		errorMessage = request.validate(model, len(images))
	}
	if errorMessage != "" {
		return newGeminiInvalidArgument(errorMessage)
	}
	if model.sizes == nil {
		return m.serveReviewRequest(r, id, prompt, images[0], images[1])
	}
	config := request.GenerationConfig.ImageConfig
	return m.serveImageRequest(r, generationRequest{
		model: id, prompt: prompt, photo: images[0], size: model.sizes[config.ImageSize],
		isTransparent: config.Background == "TRANSPARENT", inputTokens: geminiPhotoTokens + estimateTextTokens(prompt),
	})
}

func (g geminiRequest) extractParts() (prompt string, images [][]byte, errorMessage string) {
	types := []string{"image/jpeg", "image/png", "image/webp", "image/heic", "image/heif"}
	for _, content := range g.Contents {
		if content.Role != "" && content.Role != "user" {
			return "", nil, "Please ensure that single turn requests end with a user role or the role field is empty."
		}
		for _, part := range content.Parts {
			prompt += part.Text
			if part.InlineData == nil {
				continue
			}
			if !slices.Contains(types, part.InlineData.MIMEType) {
				return "", nil, "Unsupported MIME type: " + part.InlineData.MIMEType
			}
			images = append(images, part.InlineData.Data)
		}
	}
	if prompt == "" {
		return "", nil, "Unable to submit request because it must have a text parameter."
	}
	return prompt, images, ""
}

// validate returns the error message for invalid settings, or "".
func (g geminiRequest) validate(model geminiModel, imageCount int) string {
	config := g.GenerationConfig
	level, image := config.ThinkingConfig.ThinkingLevel, config.ImageConfig
	requestsImage := slices.Contains(config.ResponseModalities, "IMAGE")
	switch {
	case level != "" && !slices.Contains(model.thinkingLevels, level):
		return fmt.Sprintf("Thinking level %s is not supported for this model.", level)
	case requestsImage != (model.sizes != nil):
		return "The requested combination of response modalities is not supported by the model."
	case !requestsImage && (imageCount != 2 || config.ResponseMIMEType != "application/json" || config.ResponseJSONSchema == nil):
		return "This fake reviews only a photo and an image of stickers, in JSON with a schema."
	case !requestsImage:
		return ""
	case model.sizes[image.ImageSize] == 0:
		return fmt.Sprintf("Image size %s is not supported for this model.", image.ImageSize)
	case image.Background != "" && !model.supportsTransparency:
		return "Background is not supported for this model."
	case image.AspectRatio != "1:1" || imageCount != 1:
		return "This fake generates only a square image from one photo."
	}
	return ""
}
