package pipeline

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"sticker-bot/internal/event"
)

//go:embed prompts
var promptFiles embed.FS

var promptTemplates = template.Must(template.ParseFS(promptFiles, "prompts/*.tmpl"))

// sheetPrompt never holds a guest's name or text: that could steer the model, and a well-known name makes it refuse.
type sheetPrompt struct {
	GridSize int
	Poses    []event.Pose
	Style    event.Style
	KeyColor string // empty requests a transparent background
}

// FormatRows lists the poses row by row. Numbered poses tend to be returned with the numbers in the image.
func (p sheetPrompt) FormatRows() (rows []string) {
	for row := range slices.Chunk(p.Poses, p.GridSize) {
		var text strings.Builder
		fmt.Fprintf(&text, "Row %d:", len(rows)+1)
		for _, pose := range row {
			text.WriteString("\n- " + pose.Action)
		}
		rows = append(rows, text.String())
	}
	return rows
}

func (p sheetPrompt) String() string { return renderPrompt("sheet.tmpl", p) }

// BuildSheetPrompt returns the prompt for a 4x4 sheet in the first style of settings. keyColor is empty for a transparent background.
func BuildSheetPrompt(settings event.Settings, keyColor string) string {
	prompt := sheetPrompt{GridSize: 4, Style: settings.Styles[0], KeyColor: keyColor}
	for _, index := range settings.ListPoseIndexes()[:16] {
		prompt.Poses = append(prompt.Poses, settings.GetPose(index))
	}
	return prompt.String()
}

// BuildReviewPrompt returns the prompt for the review of stickerCount numbered stickers.
func BuildReviewPrompt(stickerCount int) string { return renderPrompt("review.tmpl", stickerCount) }

func renderPrompt[T sheetPrompt | int](name string, data T) string {
	var text strings.Builder
	if err := promptTemplates.ExecuteTemplate(&text, name, data); err != nil {
		panic(err) // the templates are embedded and tested
	}
	return text.String()
}
