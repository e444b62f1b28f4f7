package config

import (
	"errors"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sticker-bot/internal/event"
	"sticker-bot/internal/job"
)

func mustLoad(t *testing.T, environ ...string) Config {
	t.Helper()
	cfg, err := Load(environ, "", RequireNoKeys)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func listInvalidVariables(err error) []string {
	errs, _ := errors.AsType[ValidationErrors](err)
	var names []string
	for _, validationErr := range errs {
		names = append(names, validationErr.Variable)
	}
	return names
}

func TestLoadStoresEveryVariable(t *testing.T) {
	environ := strings.Fields(`TELEGRAM_BOT_TOKEN=123:abc GEMINI_API_KEY=g OPENAI_API_KEY=o PRIMARY_AI_PROVIDER=OpenAI
		FALLBACK_AI_PROVIDER=Gemini GEMINI_IMAGE_MODEL=gm,gm2,gm OPENAI_IMAGE_MODEL=om GEMINI_RPM=20 OPENAI_RPM=5 AI_MAX_PARALLEL_IMAGES=40
		WORKER_SLOTS=3 SHEETS_PER_PACK=2 CONSISTENCY_MAX_REGEN=0 IMAGE_RPD_LIMIT=250 ADMIN_IDS=7,8 ADMIN_CHAT_ID=-100 ADMIN_LANG=RU
		EVENT_NAME=Gala EVENT_CODE=Gala-27 PACKS_PER_GUEST=4 EVENT_MAX_PACKS=80 EVENT_ENDS=2027-01-15T23:00:00Z STICKER_STYLE=clay
		EVENT_LOGO=logo.png EVENT_MODE=true TEST_GEMINI_API_KEY=t DATA_DIR=/srv/d PANEL_ADDR=:9 PANEL_PASSWORD=p
		EVENT_BUDGET_USD=$60 PUBLIC_URL=https://Stickers.test/ WEB_ADDR=:10
		TELEGRAM_API_URL=http://tg.test/ GEMINI_BASE_URL=https://g.test/x/ OPENAI_BASE_URL=http://o.test`)
	if len(environ) != len(listVariableNames()) {
		t.Errorf("%d of %d settings are tested", len(environ), len(listVariableNames()))
	}
	expected := Config{
		TelegramToken: "123:abc", TelegramURL: "http://tg.test",
		Gemini:          Account{job.Gemini, "g", "GEMINI_API_KEY", []string{"gm", "gm2"}, 20, "https://g.test/x"},
		OpenAI:          Account{job.OpenAI, "o", "OPENAI_API_KEY", []string{"om"}, 5, "http://o.test/v1"},
		PrimaryProvider: job.OpenAI, FallbackProvider: job.Gemini, IsEventMode: true, TestGeminiKey: "t",
		MaxParallelImages: 40, WorkerSlots: 3, SheetsPerPack: 2, DailyImageLimit: 250,
		AdminIDs: []int64{7, 8}, AdminChatID: -100, AdminLanguage: "ru",
		EventVariables: event.Variables{
			"EVENT_NAME": "Gala", "EVENT_CODE": "Gala-27", "PACKS_PER_GUEST": "4", "EVENT_MAX_PACKS": "80", "EVENT_ENDS": "2027-01-15T23:00:00Z",
			"STICKER_STYLE": "clay", "EVENT_LOGO": "logo.png", "EVENT_BUDGET_USD": "$60", "ADMIN_LANG": "RU",
		},
		DataDirectory: "/srv/d", PanelAddress: ":9", PanelPassword: "p", PublicURL: "https://stickers.test", WebAddress: ":10", ShouldServeWeb: true,
	}
	expectedRoutes := []RouteConfig{
		{job.Route{Provider: job.OpenAI, Model: "om"}, "o", "OPENAI_API_KEY", 5, "http://o.test/v1"},
		{job.Route{Provider: job.Gemini, Model: "gm"}, "g", "GEMINI_API_KEY", 20, "https://g.test/x"},
		{job.Route{Provider: job.Gemini, Model: "gm2"}, "g", "GEMINI_API_KEY", 20, "https://g.test/x"},
	}
	if actual := expected.ListRoutes(); !slices.Equal(actual, expectedRoutes) {
		t.Errorf("ListRoutes = %+v", actual)
	}
	if actual := mustLoad(t, environ...); !reflect.DeepEqual(actual, expected) {
		t.Errorf("actual  %+v\nwant %+v", actual, expected)
	}
}

func mustSeedEvent(t *testing.T, cfg Config) event.Event {
	t.Helper()
	record := event.Event{Settings: event.NewSettings(event.DefaultName)}
	record.Code = "FIXED1"
	if err := event.ApplyVariables(&record, nil, cfg.EventVariables); err != nil {
		t.Fatal(err)
	}
	return record
}

func TestLoadFillsDependentDefaults(t *testing.T) {
	cfg := mustLoad(t, "AI_MAX_PARALLEL_IMAGES=4", "ADMIN_IDS=[5, 6; 5]", "EVENT_CODE=Off", "PANEL_ADDR=9000", "PUBLIC_URL=http://localhost:8081")
	if cfg.WorkerSlots != 4 || cfg.AdminChatID != 5 || !slices.Equal(cfg.AdminIDs, []int64{5, 6}) || !mustSeedEvent(t, cfg).IsPublic() ||
		cfg.PanelAddress != "127.0.0.1:9000" || !cfg.ShouldServeWeb || cfg.WebAddress != "127.0.0.1:8081" {
		t.Errorf("actual %+v", cfg)
	}
	if cfg = mustLoad(t); cfg.MaxParallelImages != 0 || cfg.WorkerSlots != 0 || cfg.ShouldServeWeb {
		t.Errorf("defaults %+v", cfg)
	}
}

func TestEventEndsAcceptsDocumentedFormats(t *testing.T) {
	evening := time.Date(2027, 1, 15, 23, 0, 0, 0, time.Local)
	for text, expected := range map[string]time.Time{
		"2027-01-15 23:00":          evening,
		"2027-01-15T23:00:00":       evening,
		"2027/1/15  11:00 pm":       evening,
		"2027-01-15":                evening.Add(time.Hour),
		"2027-01-15T23:00:00+03:00": time.Date(2027, 1, 15, 20, 0, 0, 0, time.UTC),
		"2027-01-15 23:00 +03:00":   time.Date(2027, 1, 15, 20, 0, 0, 0, time.UTC),
		"Never":                     {},
	} {
		if actual := mustSeedEvent(t, mustLoad(t, "EVENT_ENDS="+text)).EndsAt; !actual.Equal(expected) {
			t.Errorf("%s: actual %v, expected %v", text, actual, expected)
		}
	}
}

func TestInvalidValueErrorNamesVariable(t *testing.T) {
	for name, values := range map[string][]string{
		"TELEGRAM_BOT_TOKEN":     {"123: abc", "<token>", `"123:abc"`, "123:абв"},
		"PRIMARY_AI_PROVIDER":    {"none", "claude"},
		"FALLBACK_AI_PROVIDER":   {"gemini", "both"},
		"GEMINI_IMAGE_MODEL":     {"Nano Banana", ",", "a,,b"},
		"GEMINI_RPM":             {"-1", "20/min"},
		"AI_MAX_PARALLEL_IMAGES": {"0", "99999999999999999999"},
		"SHEETS_PER_PACK":        {"0", "3"},
		"IMAGE_RPD_LIMIT":        {"1,000", "1.000", "1e3"},
		"ADMIN_IDS":              {"@anna", "1,-100"},
		"ADMIN_CHAT_ID":          {"1,2", "0"},
		"ADMIN_LANG":             {"de"},
		"EVENT_NAME":             {strings.Repeat("я", 257)},
		"EVENT_CODE":             {"two words", "праздник", "false", strings.Repeat("a", 65)},
		"EVENT_ENDS":             {"01/02/2027", "01.02.27 23:00", "23:00", "2027-02-30", "2027-01-15 23:00 MSK"},
		"PUBLIC_URL":             {"stickers.test", "http://stickers.test", "http://192.168.1.5", "https://stickers.test/a", "https://u:p@stickers.test"},
		"WEB_ADDR":               {"8080", "web"},
		"EVENT_BUDGET_USD":       {"0", "€60"},
		"EVENT_MODE":             {"2"},
		"PANEL_ADDR":             {"localhost", "http://localhost:8080", ":70000"},
		"OPENAI_BASE_URL":        {"proxy.test/v1", "ftp://proxy.test", "https://proxy.test?key=1"},
	} {
		for _, text := range values {
			_, err := Load([]string{name + "=" + text}, "", RequireNoKeys)
			if actual := listInvalidVariables(err); !slices.Equal(actual, []string{name}) {
				t.Errorf("%s=%s: actual %v", name, text, err)
			}
		}
	}
}

func TestLoadReportsMissingRequiredKeys(t *testing.T) {
	for _, testCase := range []struct {
		requiredKeys      RequiredKeys
		environ, expected string
	}{
		{RequireNoKeys, "", ""},
		{RequireBotKeys, "", "TELEGRAM_BOT_TOKEN GEMINI_API_KEY"},
		{RequireBotKeys, "TELEGRAM_BOT_TOKEN=1:a PRIMARY_AI_PROVIDER=openai OPENAI_API_KEY=o", ""},
		{RequireBotKeys, "TELEGRAM_BOT_TOKEN=1:a TEST_GEMINI_API_KEY=t FALLBACK_AI_PROVIDER=openai", "GEMINI_API_KEY OPENAI_API_KEY"},
		{RequireBotKeys, "TELEGRAM_BOT_TOKEN=<x> PRIMARY_AI_PROVIDER=opnai WORKER_SLOTS=x", "TELEGRAM_BOT_TOKEN PRIMARY_AI_PROVIDER WORKER_SLOTS"},
		{RequirePackKeys, "", "GEMINI_API_KEY"},
		{RequirePackKeys, "TEST_GEMINI_API_KEY=t", ""},
		{RequirePackKeys, "EVENT_MODE=1 GEMINI_API_KEY=g", "TEST_GEMINI_API_KEY"},
	} {
		_, err := Load(strings.Fields(testCase.environ), "", testCase.requiredKeys)
		if actual := strings.Join(listInvalidVariables(err), " "); actual != testCase.expected {
			t.Errorf("%q: actual %q, expected %q", testCase.environ, actual, testCase.expected)
		}
	}
}

func TestDerivePackConfigPrefersTestKey(t *testing.T) {
	for environ, expected := range map[string]string{
		"":                                   "g o",
		"TEST_GEMINI_API_KEY=t":              "t o",
		"TEST_GEMINI_API_KEY=t EVENT_MODE=1": "t",
		"TEST_GEMINI_API_KEY=t EVENT_MODE=1 PRIMARY_AI_PROVIDER=openai FALLBACK_AI_PROVIDER=none": "t",
		"TEST_GEMINI_API_KEY=g EVENT_MODE=1":                                                      "",
		"EVENT_MODE=1":                                                                            "",
	} {
		variables := strings.Fields("GEMINI_API_KEY=g OPENAI_API_KEY=o FALLBACK_AI_PROVIDER=openai " + environ)
		cfg := mustLoad(t, variables...)
		var keys []string
		for _, account := range cfg.DerivePackConfig().ListAccounts() {
			keys = append(keys, account.Key.Reveal())
		}
		_, err := Load(variables, "", RequirePackKeys)
		if actual := strings.Join(keys, " "); actual != expected {
			t.Errorf("%q: keys %q, expected %q", environ, actual, expected)
		}
		if expected == "" && (err == nil || !strings.Contains(err.Error(), "EVENT_MODE") || !strings.Contains(err.Error(), testKeyVariable)) {
			t.Errorf("%q: the error is %v", environ, err)
		}
		if cfg.ListAccounts()[0].Key == "t" {
			t.Errorf("%q: the event uses the test key", environ)
		}
	}
}

func TestEnvExampleListsEveryVariableWithItsDefault(t *testing.T) {
	data, err := os.ReadFile("../../.env.example")
	if err != nil {
		t.Fatal(err)
	}
	example := string(data)
	for _, name := range listVariableNames() {
		if strings.Count(example, "\n"+name+"=\n") != 1 {
			t.Errorf("%s does not appear once, with an empty value", name)
		}
	}
	filled := strings.NewReplacer("\nTELEGRAM_BOT_TOKEN=", "\nTELEGRAM_BOT_TOKEN=123:abc", "\nGEMINI_API_KEY=", "\nGEMINI_API_KEY=g").Replace(example)
	// A default that ends in a full stop is prose; any other is a value.
	withExplicitDefaults := regexp.MustCompile(`# Default: (.*[^.\n])\n(\w+)=`).ReplaceAllString(filled, "$2=$1")
	if withExplicitDefaults == filled {
		t.Error("no default is stated")
	}
	expected := mustLoad(t, "TELEGRAM_BOT_TOKEN=123:abc", "GEMINI_API_KEY=g")
	for _, text := range []string{filled, withExplicitDefaults} {
		actual, err := Load(nil, writeEnvFile(t, text), RequireBotKeys)
		if record := mustSeedEvent(t, actual); !reflect.DeepEqual(record, mustSeedEvent(t, expected)) {
			t.Errorf("event %+v", record)
		}
		clear(actual.EventVariables)
		if err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("actual %+v, %v", actual, err)
		}
	}
}
