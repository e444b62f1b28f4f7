package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"sticker-bot/internal/event"
)

const validEnvFile = "TELEGRAM_BOT_TOKEN=123:abc\nGEMINI_API_KEY=key\nPRIMARY_AI_PROVIDER=gemini\nADMIN_IDS=1,2\nEVENT_MODE=1\nEVENT_NAME=Ёлка 2027\n"

func writeEnvFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), ".env")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoadAcceptsCommonFileVariants(t *testing.T) {
	replaceText := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(validEnvFile) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replaceText("\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	expected := mustLoad(t, strings.Split(validEnvFile, "\n")...)
	for name, text := range map[string]string{
		"clean":                  validEnvFile,
		"Notepad":                "\ufeff" + replaceText("\n", "\r\n"),
		"PowerShell":             utf16,
		"old Mac":                replaceText("\n", "\r"),
		"no last newline":        strings.TrimSpace(validEnvFile),
		"spaces":                 replaceText("=", " = ", "\n", " \t\n  "),
		"pasted":                 replaceText("=", "\u00a0=\u00a0", "\n", "\u200b\n"),
		"case and synonyms":      replaceText("=gemini", "=Gemini", "1,2", "1, 2", "MODE=1", "MODE=true", "EVENT_NAME", "event_name"),
		"double quotes":          replaceText("=", `="`, "\n", "\" # note\n"),
		"single quotes":          replaceText("=", `='`, "\n", " '\n"),
		"curly quotes":           replaceText("=", "=“", "\n", "” # note\n"),
		"export and a tab":       "export\t" + validEnvFile,
		"export":                 "export " + validEnvFile,
		"comments":               replaceText("\n", " # a note # or two\n") + "PANEL_PASSWORD= # none yet\nEVENT_CODE=# none\n# caf\xe9\n",
		"the same line twice":    validEnvFile + validEnvFile,
		"added below the sample": "GEMINI_API_KEY=\n" + validEnvFile + "ADMIN_IDS=\n",
	} {
		if actual, err := Load(nil, writeEnvFile(t, text), RequireBotKeys); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("%s: actual %+v, %v", name, actual, err)
		}
	}
}

func TestLoadKeepsValuesAsWritten(t *testing.T) {
	for written, expected := range map[string]string{
		`ab$CD`: `ab$CD`, `"costs $5"`: `costs $5`, `'${HOME} #1'`: `${HOME} #1`, `a#b`: `a#b`, `#ab`: `#ab`, `a=b==`: `a=b==`,
		`C:\new\`: `C:\new\`, `"C:\new"`: `C:\new`, `'C:\new\'`: `C:\new\`, `"say \"hi\""`: `say "hi"`, `it's`: `it's`,
		`«Ромашка»`: `«Ромашка»`, `‘Anna’s’`: `Anna’s`, `„Party #1“`: `Party #1`, `“A” and “B”`: `“A” and “B”`, `""`: ``,
	} {
		cfg, err := Load(nil, writeEnvFile(t, "PANEL_PASSWORD="+written), RequireNoKeys)
		if actual := cfg.PanelPassword.Reveal(); err != nil || actual != expected {
			t.Errorf("%s: actual %s, %v", written, actual, err)
		}
	}
}

func TestInvalidLineErrorHasLineNumberAndNoSecret(t *testing.T) {
	for line, expected := range map[string]string{
		"hunter2":                     "NAME=value",
		"OPENAI_API_KEY: hunter2":     "OPENAI_API_KEY (",
		"; PANEL_PASSWORD=hunter2":    "start a comment with #",
		`PANEL_PASSWORD="hunter2`:     "not closed",
		`PANEL_PASSWORD="a" hunter2`:  "after the closing",
		"PANEL_PASSWORD=hunter2 #1":   "single quotes",
		"PANEL_PASSWORD= #hunter2":    "single quotes",
		"PANEL_PASSWORD=${hunter2}":   "variable",
		"PANEL_PASSWORD=hunter2\xe9":  "UTF-8",
		"GEMINI_API_KEY=hunter2":      ".env line 2; keep one",
		"PANEL_PASWORD=hunter2":       "PANEL_PASSWORD (",
		"OPENAI-API-KEY=hunter2":      "OPENAI_API_KEY (",
		"\u041ePENAI_API_KEY=hunter2": "OPENAI_API_KEY (",
		"EVENT_BUDGET=hunter2":        "EVENT_BUDGET_USD (",
		"STICKER_STYLE=hunter2":       "built-in style",
		"TELEGRAM_TOKEN=hunter2":      "TELEGRAM_BOT_TOKEN (",
		"WORKER_SLOTS=hunter2":        "whole number",
	} {
		for _, suffix := range []string{"", "\nTEST_GEMINI_API_KEY=hunter2\n"} {
			_, err := Load(nil, writeEnvFile(t, validEnvFile+line+suffix), RequireBotKeys)
			if len(listInvalidVariables(err)) != 1 {
				t.Errorf("%s: actual %v, expected one error", line, err)
			} else if actual := err.Error(); !strings.Contains(actual, ".env line 7") || !strings.Contains(actual, expected) || strings.Contains(strings.ToLower(actual), "hunter2") {
				t.Errorf("%s: %s", line, actual)
			}
		}
	}
}

func TestUnknownNameIsWarningWithoutSecret(t *testing.T) {
	cfg, err := Load(nil, writeEnvFile(t, validEnvFile+"POSTGRES_URL='unclosed\nDB_ADDR=x\nhunter2+base64=\n"), RequireBotKeys)
	if err != nil || len(cfg.Warnings) != 3 || cfg.Gemini.Key != "key" {
		t.Fatalf("actual %+v, %v", cfg, err)
	}
	for i, expected := range []string{"line 7: POSTGRES_URL is not", "line 8: DB_ADDR is not", "line 9: the name is not"} {
		if !strings.Contains(cfg.Warnings[i], expected) {
			t.Errorf("warning %q, expected %q", cfg.Warnings[i], expected)
		}
	}
}

func TestLoadRejectsUnreadableFile(t *testing.T) {
	for path, expected := range map[string]string{
		t.TempDir():                     "cannot be read",
		writeEnvFile(t, "A\x00=\x00\n"): "plain text",
		writeEnvFile(t, strings.Repeat("#", maxEnvFileBytes+1)): "1 MB",
	} {
		if _, err := Load(nil, path, RequireBotKeys); err == nil || !strings.Contains(err.Error(), expected) || !strings.Contains(err.Error(), path) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
}

func TestEnvironmentOverridesFileUnlessEmpty(t *testing.T) {
	cfg, err := Load([]string{"EVENT_NAME=Gala", "GEMINI_API_KEY=", "ADMIN_IDS= "}, writeEnvFile(t, validEnvFile), RequireBotKeys)
	if err != nil || cfg.EventVariables.ResolveName() != "Gala" || cfg.Gemini.Key != "key" || !slices.Equal(cfg.AdminIDs, []int64{1, 2}) {
		t.Errorf("actual %+v, %v", cfg, err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{validEnvFile, "EVENT_ENDS='2027-01-15 23:00' # x", `DATA_DIR="a\"$B`, "OPENAI_BASE_URL=http://u:p@h:1/", "PANEL_ADR=“:80”"} {
		f.Add(seed)
	}
	const secret = "zq7canary"
	f.Fuzz(func(t *testing.T, text string) {
		cfg, err := Load(nil, writeEnvFile(t, text+secret+"\nPANEL_PASSWORD="+secret), RequireNoKeys)
		switch {
		case err != nil && strings.Contains(strings.ToLower(err.Error()), secret):
			t.Errorf("the secret shows in %q", err)
		case err == nil && (cfg.WorkerSlots < 0 || event.ApplyVariables(&event.Event{}, nil, cfg.EventVariables) != nil || cfg.DataDirectory == "" || len(cfg.ListRoutes()) == 0):
			t.Errorf("accepted %+v", cfg)
		}
	})
}
