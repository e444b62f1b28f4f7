package admin

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"sticker-bot/internal/job"
	"sticker-bot/locales"
)

// pageQuery is the state in the page's URL.
type pageQuery struct {
	Language   locales.Language // English or Russian
	EventID    job.EventID      // 0 selects the active event
	SearchText string
	BeforeID   job.ID // 0 lists the newest jobs

	// result is what the previous POST did, and resultJobID the job to which it applied.
	result      actionResult
	resultJobID job.ID
}

func (p *panel) parseQuery(r *http.Request) pageQuery {
	values := r.URL.Query()
	query := pageQuery{
		Language: locales.English, SearchText: strings.TrimSpace(values.Get("find")),
		EventID: parseID[job.EventID](values.Get("event")), BeforeID: parseID[job.ID](values.Get("before")),
		result: actionResult(values.Get("done")), resultJobID: parseID[job.ID](values.Get("job")),
	}
	if locales.Match(values.Get("lang"), p.Language) == locales.Russian {
		query.Language = locales.Russian
	}
	return query
}

// parseID returns the positive integer in text, or 0, which no job or event has.
func parseID[ID ~int64](text string) ID {
	id, _ := strconv.ParseUint(text, 10, 63)
	return ID(id)
}

func (q pageQuery) buildLink() string {
	values := url.Values{"lang": {string(q.Language)}}
	for name, text := range map[string]string{"find": q.SearchText, "done": string(q.result)} {
		if text != "" {
			values.Set(name, text)
		}
	}
	for name, id := range map[string]int64{"event": int64(q.EventID), "before": int64(q.BeforeID), "job": int64(q.resultJobID)} {
		if id != 0 {
			values.Set(name, strconv.FormatInt(id, 10))
		}
	}
	return "?" + values.Encode()
}

// BuildOtherLanguageLink returns the link to this page in the panel's other language.
func (q pageQuery) BuildOtherLanguageLink() string {
	other := map[locales.Language]locales.Language{locales.English: locales.Russian, locales.Russian: locales.English}
	return pageQuery{Language: other[q.Language], EventID: q.EventID, SearchText: q.SearchText, BeforeID: q.BeforeID}.buildLink()
}

// BuildJobListLink returns the link to the jobs older than beforeID, or to the newest if it is 0.
func (q pageQuery) BuildJobListLink(beforeID job.ID) string {
	return pageQuery{Language: q.Language, EventID: q.EventID, BeforeID: beforeID}.buildLink()
}

// BuildJobLink returns the link to one job's details and actions.
func (q pageQuery) BuildJobLink(id job.ID) string {
	return pageQuery{Language: q.Language, EventID: q.EventID, SearchText: "#" + strconv.Itoa(int(id))}.buildLink()
}

// BuildEventLink returns the link to an event's page. The page of an active event follows whichever event is active.
func (q pageQuery) BuildEventLink(id job.EventID, isActive bool) string {
	if isActive {
		id = 0
	}
	return pageQuery{Language: q.Language, EventID: id}.buildLink()
}
