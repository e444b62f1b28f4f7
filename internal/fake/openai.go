package fake

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
)

const (
	openAIReviewModel     = "gpt-6-luna"
	openAIPhotoTokens     = 1024
	openAIMaxRequestBytes = 50 << 20
	openAIMaxPromptRunes  = 32000
)

// openAILowQualityTokens holds each image model's output tokens for 1024 px at low quality.
var openAILowQualityTokens = map[string]int{
	"gpt-image-2.6-flare": 824, "gpt-image-2.6-sunburst": 824, "gpt-image-2.5-flare": 196, "gpt-image-2.5-sunburst": 196, "gpt-image-2": 196,
}

// NewOpenAI returns an OpenAI API that accepts key. Its base URL ends in /v1.
func NewOpenAI(key string) *Model {
	m := newModel(key, openAIResponseBuilder{}, slices.Collect(maps.Keys(openAILowQualityTokens)))
	m.SetShutdownDate("gpt-image-2", "2027-02-10")
	getKey := func(r *http.Request) string {
		if key, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); isBearer {
			return key
		}
		return ""
	}
	m.handleRoute("GET /v1/models/{model}", getKey, m.handleOpenAILookup)
	m.handleRoute("POST /v1/images/edits", getKey, m.handleOpenAIEdit)
	m.handleRoute("POST /v1/chat/completions", getKey, m.handleOpenAIChat)
	return m
}

func (m *Model) handleOpenAILookup(r *http.Request) ModelResponse {
	id := r.PathValue("model")
	if id != openAIReviewModel && openAILowQualityTokens[id] == 0 {
		return newOpenAINotFound(id)
	}
	body := jsonObject{"id": id, "object": "model", "owned_by": "system", "shutdown_date": nil}
	if date := m.getModelSettings(id).shutdownDate; date != "" {
		body["shutdown_date"] = date
	}
	return newJSONResponse(http.StatusOK, body)
}

// openAIForm is the form of an image edit.
type openAIForm struct {
	fields    map[string]string
	photo     []byte
	photoType string
}

func readOpenAIForm(parts *multipart.Reader) (openAIForm, error) {
	form := openAIForm{fields: map[string]string{}}
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a truncated form
			return form, nil
		}
		if err != nil {
			return form, err
		}
		data, err := io.ReadAll(part)
		if err != nil {
			return form, err
		}
		name := part.FormName()
		if _, isDuplicate := form.fields[name]; isDuplicate {
			return form, fmt.Errorf("duplicate parameter %q", name)
		}
		if (name == "image" || name == "image[]") && part.FileName() != "" {
			form.photo, form.photoType = data, part.Header.Get("Content-Type")
		} else {
			form.fields[name] = string(data)
		}
	}
}

func (m *Model) handleOpenAIEdit(r *http.Request) ModelResponse {
	r.Body = http.MaxBytesReader(nil, r.Body, openAIMaxRequestBytes)
	parts, err := r.MultipartReader()
	if err != nil {
		return newOpenAIInvalidRequest("", "unsupported_content_type", "This endpoint takes multipart/form-data.")
	}
	form, err := readOpenAIForm(parts)
	if err != nil {
		return newOpenAIInvalidRequest("", "", "The form could not be parsed: "+err.Error())
	}
	if response, isInvalid := form.validate(); isInvalid {
		return response
	}
	side, errorMessage := parseOpenAISize(cmp.Or(form.fields["size"], "auto"))
	if errorMessage != "" {
		return newOpenAIUserError("size", "invalid_value", fmt.Sprintf("Invalid size '%s'. %s", form.fields["size"], errorMessage))
	}
	prompt := form.fields["prompt"]
	return m.serveImageRequest(r, generationRequest{
		model: form.fields["model"], prompt: prompt, photo: form.photo, size: side, quality: form.fields["quality"],
		isTransparent: form.fields["background"] == "transparent", inputTokens: openAIPhotoTokens + estimateTextTokens(prompt),
	})
}

func (f openAIForm) validate() (response ModelResponse, isInvalid bool) {
	allowed := map[string][]string{ // nil allows any value
		"model": nil, "prompt": nil, "size": nil, "user": nil, "output_compression": nil, "n": {"1"},
		"quality":       {"auto", "low", "medium", "high"},
		"background":    {"auto", "opaque", "transparent"},
		"output_format": {"png", "webp", "jpeg"},
	}
	for name, value := range f.fields {
		values, isKnown := allowed[name]
		switch {
		case name == "input_fidelity":
			return newOpenAIUserError(name, "invalid_input_fidelity_model", "This model does not take 'input_fidelity'."), true
		case !isKnown:
			return newOpenAIInvalidRequest(name, "unknown_parameter", fmt.Sprintf("Unknown parameter: '%s'.", name)), true
		case values != nil && !slices.Contains(values, value):
			return newOpenAIInvalidRequest(name, "invalid_value", fmt.Sprintf("Invalid value: '%s'.", value)), true
		}
	}
	switch {
	case openAILowQualityTokens[f.fields["model"]] == 0:
		return openAIResponseBuilder{}.buildFault(f.fields["model"], "", FaultRetiredModel), true
	case f.fields["prompt"] == "" || len([]rune(f.fields["prompt"])) > openAIMaxPromptRunes:
		return newOpenAIInvalidRequest("prompt", "invalid_value", "The prompt must have 1 to 32000 characters."), true
	case f.photo == nil:
		return newOpenAIInvalidRequest("image", "missing_required_parameter", "Missing required parameter: 'image'."), true
	case !slices.Contains([]string{"image/jpeg", "image/png", "image/webp"}, f.photoType):
		return newOpenAIInvalidRequest("image", "unsupported_file_mimetype", fmt.Sprintf("The file has an unsupported mimetype ('%s').", f.photoType)), true
	case f.fields["background"] == "transparent" && f.fields["output_format"] == "jpeg":
		return newOpenAIUserError("background", "invalid_value", "A transparent background needs png or webp."), true
	}
	return ModelResponse{}, false
}

func parseOpenAISize(size string) (side int, errorMessage string) {
	if size == "auto" {
		return 1024, ""
	}
	var width, height int
	_, err := fmt.Sscanf(size, "%dx%d", &width, &height)
	switch pixels := width * height; {
	case err != nil || width <= 0 || width%16 != 0 || height%16 != 0:
		return 0, "Both sides must be multiples of 16."
	case pixels < 655_360 || pixels > 8_294_400:
		return 0, "It is outside the pixel budget."
	case width != height:
		return 0, "This fake generates only square images."
	}
	return width, ""
}

// openAIChatRequest holds the fields that the fake knows. Like the service, it rejects any other.
type openAIChatRequest struct {
	Model    string
	Stream   bool
	Messages []struct {
		Role    string
		Content []struct {
			Type, Text string
			ImageURL   struct{ URL, Detail string } `json:"image_url"`
		}
	}
	ReasoningEffort     string `json:"reasoning_effort"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	ResponseFormat      struct {
		Type       string
		JSONSchema struct {
			Name   string
			Strict bool
			Schema json.RawMessage
		} `json:"json_schema"`
	} `json:"response_format"`
}

func (m *Model) handleOpenAIChat(r *http.Request) ModelResponse {
	var request openAIChatRequest
	decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, openAIMaxRequestBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return newOpenAIInvalidRequest("", "unknown_parameter", "The body could not be parsed: "+err.Error())
	}
	prompt, images := request.extractParts()
	format := request.ResponseFormat
	switch {
	case request.Model != openAIReviewModel:
		return newOpenAINotFound(request.Model)
	case !slices.Contains([]string{"", "none", "low", "medium", "high", "xhigh", "max"}, request.ReasoningEffort):
		return newOpenAIInvalidRequest("reasoning_effort", "unsupported_value", "This model does not take that reasoning effort.")
	case request.Stream || format.Type != "json_schema" || format.JSONSchema.Name == "" || len(images) != 2:
		return newOpenAIInvalidRequest("", "", "This fake reviews only a photo and an image of stickers, in JSON with a named schema, not streamed.")
	case format.JSONSchema.Strict && !isStrictSchema(format.JSONSchema.Schema):
		return newOpenAIInvalidRequest("response_format", "", "A strict schema must require every property and forbid others.")
	}
	return m.serveReviewRequest(r, request.Model, prompt, images[0], images[1])
}

// extractParts returns an empty image, which is invalid, for a URL that is not a data URL.
func (c openAIChatRequest) extractParts() (prompt string, images [][]byte) {
	for _, message := range c.Messages {
		for _, part := range message.Content {
			prompt += part.Text
			if part.Type != "image_url" {
				continue
			}
			kind, encoded, _ := strings.Cut(part.ImageURL.URL, ";base64,")
			image, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil || !strings.HasPrefix(kind, "data:image/") {
				image = nil
			}
			images = append(images, image)
		}
	}
	return prompt, images
}

func isStrictSchema(text json.RawMessage) bool {
	var schema struct {
		Properties           map[string]json.RawMessage
		Required             []string
		AdditionalProperties *bool
	}
	return json.Unmarshal(text, &schema) == nil && len(schema.Required) == len(schema.Properties) &&
		schema.AdditionalProperties != nil && !*schema.AdditionalProperties
}
