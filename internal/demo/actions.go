package demo

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"sticker-bot/internal/event"
	"sticker-bot/internal/fake"
	"sticker-bot/internal/job"
	"sticker-bot/internal/samplephoto"
	"sticker-bot/locales"
)

const (
	maxUploadBytes = 20 << 20 // the most that Telegram lets a bot download
	maxTextLength  = 4096     // Telegram's limit, in characters
	maxFormBytes   = 32 << 10 // of a form without its file
	// The fake Telegram frees nothing, so all visitors' input shares maxStoredBytes. Each input also
	// counts as bytesPerInput, which allows about 2,000 of them.
	maxStoredBytes = 256 << 20
	bytesPerInput  = 128 << 10

	// lowBudgetMargin is what handleLowBudget leaves to spend: enough for a few packs.
	lowBudgetMargin job.Money = 1e6
)

// handleChatInput presses a button in a chat, or sends a text, a sample or a file.
func (s *site) handleChatInput(w http.ResponseWriter, r *http.Request) error {
	user, err := s.getUser(r)
	if err != nil {
		return err
	}
	if err := s.acceptInput(w, r, maxUploadBytes+maxFormBytes); err != nil {
		return err
	}
	switch text := strings.TrimSpace(r.PostFormValue("text")); {
	case r.PostForm.Has("press"):
		return pressButton(user, r.PostFormValue("press"))
	case r.PostForm.Has("sample"):
		return s.sendSample(user, r.PostFormValue("sample"))
	case utf8.RuneCountInString(text) > maxTextLength:
		return errTooLarge
	case text != "":
		user.SendText(text)
		return nil
	default:
		return s.sendUpload(r, user)
	}
}

// pressButton presses the button that reference names as "MESSAGE_ID:CALLBACK_DATA".
func pressButton(user *fake.User, reference string) error {
	messageID, data, _ := strings.Cut(reference, ":")
	for _, m := range user.ReceivedMessages() {
		hasButton := slices.ContainsFunc(slices.Concat(m.Buttons...), func(button fake.Button) bool { return button.Data == data })
		if hasButton && strconv.Itoa(m.ID) == messageID {
			user.PressButtonOn(m.ID, data)
			return nil
		}
	}
	return errNotFound
}

// sendSample sends the sample photo, the sample logo, or a sticker of the newest guest's set.
func (s *site) sendSample(user *fake.User, kind string) error {
	switch kind {
	case "photo":
		user.SendPhoto(samplephoto.JPEG)
	case "logo":
		logo, err := renderSampleLogo()
		if err != nil {
			return err
		}
		user.SendDocument("logo.png", "image/png", logo)
	case "sticker":
		sets := s.environment.listGuestSets()
		if len(sets) == 0 {
			return errNotFound
		}
		user.SendSetSticker(sets[len(sets)-1].Name, 0)
	default:
		return errBadRequest
	}
	return nil
}

// sendUpload sends the visitor's file as a document, so that the bot receives it unmodified.
func (s *site) sendUpload(r *http.Request, user *fake.User) error {
	file, header, err := r.FormFile("file")
	if err != nil {
		return errBadRequest
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	s.storedBytes.Add(int64(len(data) + len(header.Filename)))
	user.SendDocument(header.Filename, header.Header.Get("Content-Type"), data)
	return nil
}

// acceptInput calls parseForm and then countInput.
func (s *site) acceptInput(w http.ResponseWriter, r *http.Request, maxBytes int64) error {
	if err := parseForm(w, r, maxBytes); err != nil {
		return err
	}
	return s.countInput()
}

// countInput counts one input that the fake Telegram stores. It returns errFull past maxStoredBytes.
func (s *site) countInput() error {
	if s.storedBytes.Add(bytesPerInput) > maxStoredBytes {
		return errFull
	}
	return nil
}

// parseForm reads a multipart form of at most maxBytes into memory, never to disk.
func parseForm(w http.ResponseWriter, r *http.Request, maxBytes int64) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxBytes)
	err := r.ParseMultipartForm(maxBytes)
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		return errTooLarge
	}
	if err != nil {
		return errBadRequest
	}
	return nil
}

func (s *site) handleNewGuest(w http.ResponseWriter, r *http.Request) error {
	if err := s.acceptInput(w, r, maxFormBytes); err != nil {
		return err
	}
	pageLanguage := getPageLanguage(r)
	s.environment.replaceGuest(pageLanguage, locales.Match(r.PostFormValue("language"), pageLanguage))
	return nil
}

func (s *site) handleLoad(_ http.ResponseWriter, r *http.Request) error {
	scanCommand, err := s.environment.getScanCommand(r.Context())
	if err != nil {
		return err
	}
	return s.environment.loadGenerator.enqueueGuests(scanCommand)
}

// handleLowBudget sets the active event's budget to its spending and reservations plus lowBudgetMargin.
func (s *site) handleLowBudget(_ http.ResponseWriter, r *http.Request) error {
	status, err := s.environment.getStatus(r.Context())
	if err != nil {
		return err
	}
	budget := status.Budget
	_, err = s.environment.app.Pipeline.UpdateEvent(r.Context(), status.Event.ID, func(e *event.Event) error {
		e.Budget = budget.Spent + job.Money(budget.ReservedSheetCount)*budget.SheetPrice + lowBudgetMargin
		return nil
	})
	return err
}

func (s *site) handleCondition(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(w, r, maxFormBytes); err != nil {
		return err
	}
	for _, p := range s.environment.providers {
		if string(p.FirstRoute.Provider) == r.PathValue("provider") {
			return p.setCondition(r.Context(), condition(r.PostFormValue("condition")), s.environment.app.Store)
		}
	}
	return errNotFound
}
