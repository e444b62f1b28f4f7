package providers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"

	openai "github.com/sashabaranov/go-openai"
)

// multipartRewriter rewrites the form of an image edit. The SDK always sends response_format,
// which the service rejects, and has no field for the background or the output format.
type multipartRewriter struct {
	next          *http.Client
	isTransparent bool
}

func (m multipartRewriter) Do(request *http.Request) (*http.Response, error) {
	parts, err := request.MultipartReader()
	if err != nil {
		return m.next.Do(request) // not a form
	}
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	if err := m.rewriteForm(form, parts); err != nil {
		return nil, fmt.Errorf("rewrite the form: %w", err)
	}
	rewritten, err := http.NewRequestWithContext(request.Context(), request.Method, request.URL.String(), &body)
	if err != nil {
		return nil, err
	}
	rewritten.Header = request.Header.Clone()
	rewritten.Header.Set("Content-Type", form.FormDataContentType())
	return m.next.Do(rewritten)
}

func (m multipartRewriter) rewriteForm(form *multipart.Writer, parts *multipart.Reader) error {
	for {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if part.FormName() == "response_format" {
			continue
		}
		copied, err := form.CreatePart(part.Header)
		if err != nil {
			return err
		}
		if _, err := io.Copy(copied, part); err != nil {
			return err
		}
	}
	if m.isTransparent {
		if err := form.WriteField("background", openai.CreateImageBackgroundTransparent); err != nil {
			return err
		}
	}
	return errors.Join(form.WriteField("output_format", openai.CreateImageOutputFormatPNG), form.Close())
}
