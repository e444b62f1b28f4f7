package fake

import (
	"cmp"
	"encoding/json"
	"regexp"
	"unicode/utf8"
)

const (
	tgMaxCommandCount             = 100
	tgMaxCommandDescriptionLength = 256
	tgMaxDescriptionLength        = 512
	tgMaxShortDescriptionLength   = 120
)

var (
	tgCommandNamePattern  = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)
	tgLanguageCodePattern = regexp.MustCompile(`^([a-z]{2})?$`)
)

type tgMenuKey struct {
	scope    string
	chatID   int64
	language string
}

type tgDescriptionKey struct{ field, language string }

func (t *Telegram) getMe(*tgRequest) (any, *tgError) { return t.encodeBot(), nil }

func (t *Telegram) encodeBot() tgObject {
	return tgObject{"id": t.botID, "is_bot": true, "first_name": "Sticker bot", "username": t.username}
}

func (r *tgRequest) parseLanguage() (string, *tgError) {
	if !tgLanguageCodePattern.MatchString(r.fields["language_code"]) {
		return "", newTGBadRequest("invalid language code specified")
	}
	return r.fields["language_code"], nil
}

func (t *Telegram) setMyCommands(request *tgRequest) (any, *tgError) {
	var commands []struct{ Command, Description string }
	if json.Unmarshal([]byte(request.fields["commands"]), &commands) != nil || commands == nil {
		return nil, newTGBadRequest("expected an Array of BotCommand")
	}
	scope := struct {
		Type   string
		ChatID int64 `json:"chat_id"`
	}{Type: "default"}
	if encoded := request.fields["scope"]; encoded != "" && json.Unmarshal([]byte(encoded), &scope) != nil {
		return nil, newTGBadRequest("can't parse BotCommandScope JSON object")
	}
	if scope.ChatID != 0 {
		if _, apiErr := t.findStartedChat(scope.ChatID); apiErr != nil {
			return nil, apiErr
		}
	}
	language, apiErr := request.parseLanguage()
	if apiErr != nil {
		return nil, apiErr
	}
	if len(commands) > tgMaxCommandCount {
		return nil, newTGBadRequest("BOT_COMMANDS_TOO_MUCH")
	}
	var names []string
	for _, command := range commands {
		if !tgCommandNamePattern.MatchString(command.Command) {
			return nil, newTGBadRequest("BOT_COMMAND_INVALID")
		}
		if length := utf8.RuneCountInString(command.Description); length < 1 || length > tgMaxCommandDescriptionLength {
			return nil, newTGBadRequest("BOT_COMMAND_DESCRIPTION_INVALID")
		}
		names = append(names, command.Command)
	}
	t.menus[tgMenuKey{scope.Type, scope.ChatID, language}] = names
	t.notifyChange(nil)
	return true, nil
}

// ListCommands returns the commands, without slashes, that an app in language offers in a chat.
func (t *Telegram) ListCommands(chatID int64, language string) []string {
	t.shared.mu.Lock()
	defer t.shared.mu.Unlock()
	chatTypeScope := "all_private_chats"
	if chatID < 0 {
		chatTypeScope = "all_group_chats"
	}
	for _, key := range []tgMenuKey{{scope: "chat", chatID: chatID}, {scope: chatTypeScope}, {scope: "default"}} {
		for _, key.language = range []string{language, ""} {
			if names := t.menus[key]; names != nil {
				return names
			}
		}
	}
	return nil
}

func (t *Telegram) setMyDescription(request *tgRequest) (any, *tgError) {
	return t.storeDescription(request, "description", tgMaxDescriptionLength, "BOT_DESC_INVALID")
}

func (t *Telegram) setMyShortDescription(request *tgRequest) (any, *tgError) {
	return t.storeDescription(request, "short_description", tgMaxShortDescriptionLength, "BOT_SHARETEXT_INVALID")
}

func (t *Telegram) storeDescription(request *tgRequest, field string, maxLength int, tooLongReason string) (any, *tgError) {
	language, apiErr := request.parseLanguage()
	switch text := request.fields[field]; {
	case apiErr != nil:
		return nil, apiErr
	case !utf8.ValidString(text):
		return nil, newTGBadRequest(tgInvalidUTF8)
	case countUTF16Units(text) > maxLength:
		return nil, newTGBadRequest(tooLongReason)
	}
	t.descriptions[tgDescriptionKey{field, language}] = request.fields[field]
	t.notifyChange(nil)
	return true, nil
}

// GetDescription returns the bot's description and short description as an app in language shows them.
func (t *Telegram) GetDescription(language string) (full, short string) {
	t.shared.mu.Lock()
	defer t.shared.mu.Unlock()
	findText := func(field string) string {
		return cmp.Or(t.descriptions[tgDescriptionKey{field, language}], t.descriptions[tgDescriptionKey{field, ""}])
	}
	return findText("description"), findText("short_description")
}
