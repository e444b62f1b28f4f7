package chat

import (
	"strings"
	"testing"
	"unicode"

	"github.com/go-telegram/bot/models"
)

func FuzzParseCommand(f *testing.F) {
	for _, seed := range []string{"/pause@Party_Bot  on ", "/", "/@", " /start\ncode", "text", "/\xff \xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		command, addressee := ParseCommand(text)
		if command.Name == "" {
			return
		}
		reparsed, reparsedAddressee := ParseCommand("/" + command.Name + "@" + addressee + " " + command.Argument)
		if reparsed != command || reparsedAddressee != addressee || strings.ContainsFunc(command.Name+addressee, unicode.IsSpace) {
			t.Errorf("%q parses as %+v for %q, and its canonical form as %+v for %q", text, command, addressee, reparsed, reparsedAddressee)
		}
	})
}

func FuzzParseCallbackData(f *testing.F) {
	for _, seed := range []string{"agree", "consent:2:1", "", ":", "style:", "\xff:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		callback := ParseUpdate(&models.Update{CallbackQuery: &models.CallbackQuery{Data: data}}, "party_bot").Callback
		if strings.Contains(callback.Name, ":") || data != callback.Name && data != callback.Name+":"+callback.Argument {
			t.Errorf("%q parses as %+v", data, callback)
		}
	})
}
