package demo

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/report"
	"sticker-bot/locales"
	"sticker-bot/pipeline"
)

// chatRole names one of the page's two chats.
type chatRole string

const (
	roleGuest chatRole = "guest"
	roleAdmin chatRole = "admin"
)

const maxShownMessageCount = 80

// templateFunctions formats text for the templates, in the page's language.
type templateFunctions struct{ report.Formatter }

func (f templateFunctions) Translate(key locales.Key) string { return f.Language.Translate(key) }

func (f templateFunctions) FormatCondition(c condition) string {
	return f.Language.Translate(locales.BuildKey("demo.condition.", c), locales.Count(limitedRequestsPerMinute))
}

func (f templateFunctions) FormatConditionHint(c condition) string {
	return f.Translate(locales.BuildKey("demo.hint.", c))
}

func (f templateFunctions) FormatLoadLabel() string {
	return f.Language.Translate("demo.load.add", locales.Count(guestsPerBatch))
}

func (templateFunctions) ListLanguages() []locales.Language { return locales.ListLanguages() }

// page is the data of page.html.
type page struct {
	templateFunctions
	Status    pipeline.Status
	Chats     []chat
	Providers []*provider
}

// CountRequests returns the number of image requests that the fake has received for route.
func (p page) CountRequests(route job.Route) int {
	index := slices.IndexFunc(p.Providers, func(p *provider) bool { return p.FirstRoute.Provider == route.Provider })
	return len(p.Providers[index].service.ListModelRequests(route.Model))
}

// chat is the data of chat.html.
type chat struct {
	templateFunctions
	Role        chatRole
	Title       string
	ScanCommand string // empty in the admin's chat
	Commands    []string
	Messages    []message
	// IsAwaitingPhoto is true after the guest has pressed a button and until they send a file.
	IsAwaitingPhoto bool
	HasStickerSet   bool
}

type message struct {
	fake.Message
	FileLink string
	IsImage  bool
	Spans    []textSpan
	Toast    string
	Keyboard [][]button
	Set      *fake.StickerSet // the set that it links to, while that exists
}

type button struct {
	fake.Button
	Link textSpan
}

// textSpan is a part of a message's text and, if it is a link, its target.
type textSpan struct {
	Text      string
	IsSetLink bool   // it opens the message's Set
	LocalLink string // a URL that the demo serves
}

func (s *site) loadPage(ctx context.Context, language locales.Language) (page, error) {
	e := s.environment
	status, statusErr := e.getStatus(ctx)
	scanCommand, scanErr := e.getScanCommand(ctx)
	functions := templateFunctions{report.Formatter{Language: language, Event: status.Event}}

	guest := s.buildChat(e.getGuest(language), roleGuest, functions)
	guest.Title, guest.ScanCommand = language.Translate("demo.guest"), scanCommand
	guest.IsAwaitingPhoto = slices.ContainsFunc(guest.Messages, func(m message) bool { return len(m.Toasts) > 0 }) &&
		!slices.ContainsFunc(guest.Messages, func(m message) bool { return m.File != nil })

	admin := s.buildChat(e.admin, roleAdmin, functions)
	admin.Title, admin.HasStickerSet = language.Translate("demo.admin"), len(e.listGuestSets()) > 0

	// The admin's menu includes the guests' commands, which the guest's chat already shows.
	admin.Commands = slices.DeleteFunc(admin.Commands, func(name string) bool { return slices.Contains(guest.Commands, name) })
	guest.Commands = slices.DeleteFunc(guest.Commands, func(name string) bool { return name == "start" })
	return page{functions, status, []chat{guest, admin}, e.providers}, errors.Join(statusErr, scanErr)
}

func (s *site) buildChat(user *fake.User, role chatRole, functions templateFunctions) chat {
	language := functions.Language
	c := chat{templateFunctions: functions, Role: role, Commands: slices.Clone(s.environment.telegram.ListCommands(user.ID, string(language)))}
	transcript := slices.DeleteFunc(user.Messages(), func(m fake.Message) bool { return m.Deleted })
	for _, m := range transcript[max(len(transcript)-maxShownMessageCount, 0):] {
		shown := s.buildMessage(m)
		if m.File != nil {
			shown.FileLink = fmt.Sprintf("chats/%s/files/%d?lang=%s&version=%s-%d", role, m.ID, language, s.runID, user.ID)
		}
		c.Messages = append(c.Messages, shown)
	}
	return c
}

var (
	linkPattern    = regexp.MustCompile(`(https?://|t\.me/)\S*[\w/]`)
	setLinkPattern = regexp.MustCompile(`^(?:https://)?t\.me/addstickers/(\w+)$`)
)

func (s *site) buildMessage(m fake.Message) message {
	shown := message{Message: m, IsImage: isImage(m.File)}
	if len(m.Toasts) > 0 {
		shown.Toast = m.Toasts[len(m.Toasts)-1]
	}
	offset := 0
	for _, bounds := range linkPattern.FindAllStringIndex(m.Text, -1) {
		shown.Spans = append(shown.Spans, textSpan{Text: m.Text[offset:bounds[0]]}, s.resolveLink(&shown, m.Text[bounds[0]:bounds[1]]))
		offset = bounds[1]
	}
	shown.Spans = append(shown.Spans, textSpan{Text: m.Text[offset:]})
	for _, row := range m.Buttons {
		var buttons []button
		for _, b := range row {
			buttons = append(buttons, button{b, s.resolveLink(&shown, b.URL)})
		}
		shown.Keyboard = append(shown.Keyboard, buttons)
	}
	return shown
}

// resolveLink returns the span for url, which has no target unless the demo can open url. A link to
// an existing set also sets m.Set.
func (s *site) resolveLink(m *message, url string) textSpan {
	span := textSpan{Text: url}
	if match := setLinkPattern.FindStringSubmatch(url); match != nil {
		if set, exists := s.environment.telegram.GetStickerSet(match[1]); exists {
			m.Set, span.IsSetLink = &set, true
		}
	} else if path, isLocal := strings.CutPrefix(url, s.environment.app.Links.PublicURL+"/"); isLocal {
		span.LocalLink = "./" + path
	} else if code, isStartLink := strings.CutPrefix(url, startLinkPrefix); isStartLink {
		span.LocalLink = startPath + code
	}
	return span
}
