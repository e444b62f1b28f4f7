package config

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const redacted = "[redacted]"

// Secret is a token, key or password. It prints as [redacted] in fmt, slog and JSON.
type Secret string

// Reveal returns the secret itself, for the client that sends it.
func (s Secret) Reveal() string { return string(s) }

// Format hides the secret from every fmt verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText hides the secret from slog and JSON.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// minRedactedLength excludes a password such as "a" or "429": replacing it would corrupt ordinary
// text, and the positions of the replacements would reveal it. Tokens and keys are far longer.
const minRedactedLength = 6

// Redactor removes the configured secrets from external text, such as an SDK's error.
type Redactor struct{ replacer *strings.Replacer }

// NewRedactor returns a Redactor for c's secrets, verbatim and as URLs and log lines escape them.
func (c Config) NewRedactor() Redactor {
	_, tokenSecret, _ := strings.Cut(c.TelegramToken.Reveal(), ":")
	secrets := []Secret{c.TelegramToken, Secret(tokenSecret), c.Gemini.Key, c.OpenAI.Key, c.TestGeminiKey, c.PanelPassword}
	for _, address := range []string{c.TelegramURL, c.Gemini.BaseURL, c.OpenAI.BaseURL} {
		if parsed, err := url.Parse(address); err == nil {
			password, _ := parsed.User.Password()
			secrets = append(secrets, Secret(password))
		}
	}
	var forms []string
	for _, secret := range secrets {
		if text := secret.Reveal(); len(text) >= minRedactedLength {
			quoted := strconv.Quote(text)
			forms = append(forms, text, url.QueryEscape(text), url.PathEscape(text), quoted[1:len(quoted)-1])
		}
	}
	// Longest first: a secret that is a prefix of another would otherwise leave that one's suffix visible.
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, redacted)
	}
	return Redactor{strings.NewReplacer(pairs...)}
}

// RedactText returns text without the secrets.
func (r Redactor) RedactText(text string) string { return r.replacer.Replace(text) }

// WrapWriter returns a writer that redacts each write to w. A secret must arrive in one write, as it does from slog.
func (r Redactor) WrapWriter(w io.Writer) io.Writer { return redactingWriter{r, w} }

type redactingWriter struct {
	redactor Redactor
	next     io.Writer
}

func (w redactingWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.next, w.redactor.RedactText(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
