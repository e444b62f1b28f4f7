package event

import (
	"crypto/rand"
	"crypto/subtle"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// CodeLength is the length of a generated event code: 30 bits.
	CodeLength = 6
	// ClaimCodeLength is the length of a claim code: 40 bits. It differs from CodeLength, so that
	// the two kinds never collide.
	ClaimCodeLength = 8
	// codeAlphabet omits 0, O, 1 and I, which are misread from a screen.
	codeAlphabet = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
)

// GenerateCode returns length random characters for people to type.
func GenerateCode(length int) string {
	code := make([]byte, length)
	rand.Read(code)
	for i, value := range code {
		code[i] = codeAlphabet[int(value)%len(codeAlphabet)]
	}
	return string(code)
}

// NormalizeCode returns typed in upper case, without spaces or punctuation, and with Cyrillic
// letters replaced by the Latin ones that look the same.
func NormalizeCode(typed string) string {
	cyrillic, latin := []rune("АВЕЗКМНОРСТУХ"), []rune("ABE3KMHOPCTYX")
	return strings.Map(func(r rune) rune {
		r = unicode.ToUpper(r)
		if index := slices.Index(cyrillic, r); index >= 0 {
			return latin[index]
		}
		if unicode.IsSpace(r) || unicode.IsPunct(r) {
			return -1
		}
		return r
	}, typed)
}

// IsClaimCode reports whether the normalized code has a claim code's length and alphabet.
func IsClaimCode(code string) bool {
	return len(code) == ClaimCodeLength && strings.Trim(code, codeAlphabet) == ""
}

// MatchesCode reports whether typed is the event's code after normalization. It is false for a public event.
func (s Settings) MatchesCode(typed string) bool {
	return !s.IsPublic() && subtle.ConstantTimeCompare([]byte(NormalizeCode(typed)), []byte(NormalizeCode(s.Code))) == 1
}

// codePattern matches what a Telegram deep link can carry.
var codePattern = regexp.MustCompile(`^[\w-]{1,64}$`)

// parseCode returns "" for "off". It rejects values that could be either a code or a way to write "no code".
func parseCode(text string) (string, *ValueError) {
	switch keyword := strings.ToLower(text); {
	case slices.Contains([]string{"off", "none", "нет", "выкл"}, keyword):
		return "", nil
	case slices.Contains([]string{"0", "no", "false"}, keyword):
		return "", newValueError("event.error.ambiguous_code")
	case !codePattern.MatchString(text) || NormalizeCode(text) == "":
		return "", newValueError("event.error.code")
	}
	return text, nil
}
