package report

import (
	"context"
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
	"sticker-bot/internal/store"
	"sticker-bot/locales"
	"sticker-bot/quota"
)

const (
	// noValue stands for a figure that is undefined, such as the cost a pack with no packs.
	noValue = "—"
	// maxStyleLabelLength bounds the characters of an organizer's own style in a line of figures.
	maxStyleLabelLength = 40
	// maxLikenessLineCount keeps the figures within one Telegram message. The CSV has every pack.
	maxLikenessLineCount = 20
)

// Figures is an event's report.
type Figures struct {
	store.Report
	Budget quota.Budget
}

// Figure is one line of a report.
type Figure struct{ Label, Value string }

// GetFigures returns the figures of e.
func (s *Service) GetFigures(ctx context.Context, e event.Event) (Figures, error) {
	status, err := s.Pipeline.GetStatus(ctx, e)
	if err != nil {
		return Figures{}, err
	}
	report, err := s.Store.GetReport(ctx, e.ID)
	return Figures{report, status.Budget}, err
}

// ListFigures returns the lines of a report, except its likeness counts.
func (f Formatter) ListFigures(figures Figures) []Figure {
	translate := f.Language.Translate
	medianWait, maxWait, packCost, requests := noValue, noValue, noValue, strconv.Itoa(figures.RequestCount)
	if packCount := figures.PackCount; packCount > 0 {
		medianWait, maxWait = f.Language.FormatCompactDuration(figures.MedianWait), f.Language.FormatCompactDuration(figures.MaxWait)
		packCost = (figures.Cost / job.Money(packCount)).String()
		requests = translate("admin.report.requests_per_pack", locales.String("requests", requests),
			locales.String("each", f.Language.FormatDecimal(float64(figures.RequestCount)/float64(packCount), 2)))
	}
	rejectedCount := 0
	for _, count := range figures.Likeness {
		rejectedCount += count.RejectedCount
	}
	return []Figure{
		{translate("admin.report.guests"), strconv.Itoa(figures.GuestCount)},
		{translate("admin.report.packs"), strconv.Itoa(figures.PackCount)},
		{translate("admin.report.failed"), strconv.Itoa(figures.FailedCount)},
		{translate("admin.report.invalid"), strconv.Itoa(figures.InvalidPhotoCount)},
		{translate("admin.report.median_wait"), medianWait},
		{translate("admin.report.max_wait"), maxWait},
		{translate("admin.report.requests"), requests},
		{translate("admin.report.spent"), translate("admin.report.spent_of",
			locales.String("spent", figures.Cost.String()), locales.String("budget", figures.Budget.Limit.String()))},
		{translate("admin.report.pack_cost"), packCost},
		{translate("admin.report.likeness"), strconv.Itoa(rejectedCount)},
	}
}

// ListLikenessFigures returns, for each style and model, how many of its packs were answered with "Doesn't look like me".
func (f Formatter) ListLikenessFigures(figures Figures) (lines []Figure) {
	for _, count := range figures.Likeness {
		if count.Style != "" {
			lines = append(lines, Figure{
				joinNonEmpty(" · ", TruncateText(count.Style, maxStyleLabelLength), count.Model),
				f.Language.Translate("admin.report.likeness_of", locales.Int("rejected", count.RejectedCount), locales.Int("packs", count.PackCount)),
			})
		}
	}
	return lines
}

// FormatFigures returns the text of /report.
func (f Formatter) FormatFigures(figures Figures) string {
	lines := []string{f.Language.Translate("admin.report.title", locales.String("event", f.Event.Name))}
	for _, figure := range f.ListFigures(figures) {
		lines = append(lines, figure.Label+": "+figure.Value)
	}
	likeness := f.ListLikenessFigures(figures)
	for _, figure := range likeness[:min(len(likeness), maxLikenessLineCount)] {
		lines = append(lines, "• "+figure.Label+": "+figure.Value)
	}
	return strings.Join(lines, "\n") + "\n\n" + f.Language.Translate("admin.report.cost_note")
}

// WriteCSV writes one row for each job of f.Event in the form that Excel reads: with a byte-order
// mark, and with semicolons if the language has a decimal comma.
func (s *Service) WriteCSV(ctx context.Context, w io.Writer, f Formatter) error {
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	table := csv.NewWriter(w)
	table.UseCRLF = true
	if strings.Contains(f.Language.FormatDecimal(0, 1), ",") {
		table.Comma = ';'
	}
	if err := table.Write(strings.Split(f.Language.Translate("admin.report.columns"), "|")); err != nil {
		return err
	}
	eventName, location := escapeCSVFormula(f.Event.Name), f.Event.Location()
	if err := s.Store.ScanReportRows(ctx, f.Event.ID, func(row store.ReportRow) error {
		wait, likeness := "", "0"
		if !row.FinishedAt.IsZero() {
			wait = f.Language.FormatDecimal(row.FinishedAt.Sub(row.AcceptedAt).Seconds(), 0)
		}
		if row.IsLikenessRejected {
			likeness = "1"
		}
		return table.Write([]string{
			strconv.Itoa(int(row.ID)), eventName, row.AcceptedAt.In(location).Format(time.DateTime), f.FormatSource(row.Channel, row.IsBooth),
			f.FormatState(row.State), f.FormatFailure(row.FailureReason), wait,
			strconv.Itoa(row.StickerCount), strconv.Itoa(row.RequestCount), strconv.Itoa(row.RateLimitedCount), f.Language.FormatDecimal(row.Cost.Dollars(), 4),
			escapeCSVFormula(row.Style), escapeCSVFormula(row.Model), likeness,
		})
	}); err != nil {
		return err
	}
	table.Flush()
	return table.Error()
}

// escapeCSVFormula inserts an apostrophe wherever a spreadsheet could read text as a formula, even
// one that splits the row at the other language's separator.
func escapeCSVFormula(text string) string {
	var cell strings.Builder
	isCellStart := true
	for _, r := range text {
		if isCellStart && strings.ContainsRune("=+-@", r) {
			cell.WriteByte('\'')
		}
		cell.WriteRune(r)
		isCellStart = strings.ContainsRune(",;\t\r\n", r) || isCellStart && (r == ' ' || r == '"')
	}
	return cell.String()
}

// TruncateText returns text, or if it has more than maxLength characters, its start and an ellipsis.
func TruncateText(text string, maxLength int) string {
	if runes := []rune(text); len(runes) > maxLength {
		return string(runes[:maxLength-1]) + "…"
	}
	return text
}
