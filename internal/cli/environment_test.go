package cli

import (
	"image/color"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"sticker-bot/internal/fake"
)

const (
	testToken     = "123456:test-telegram-token"
	testUsername  = "test_sticker_bot"
	testGeminiKey = "AQ.Ab8-test_gemini_key"
	testOpenAIKey = "sk-test-openai-key"
	testAdminID   = 7
)

var testSelfie = fake.NewSelfie(color.RGBA{R: 200, G: 135, B: 70, A: 255})

// environment is the fake services on an in-memory network, and a temporary working directory.
type environment struct {
	t              *testing.T
	process        Process
	telegram       *fake.Telegram
	gemini, openAI *fake.Model
}

// runInEnvironment calls test inside a synctest bubble, with valid settings in the process's environment.
func runInEnvironment(t *testing.T, test func(*testing.T, *environment)) {
	t.Helper()
	template, err := os.ReadFile("../../.env.example")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		e := &environment{t: t, telegram: fake.NewTelegram(testToken, testUsername), gemini: fake.NewGemini(testGeminiKey), openAI: fake.NewOpenAI(testOpenAIKey)}
		e.gemini.SetSheetSize(1024)
		e.openAI.SetSheetSize(1024)
		e.telegram.AddUser(testAdminID, "Olga", "en").MarkStarted()
		network := fake.NewNetwork()
		network.Handle(fake.TelegramHost, e.telegram)
		network.Handle(fake.GeminiHost, e.gemini)
		network.Handle(fake.OpenAIHost, e.openAI)
		e.process = Process{
			Environ: []string{"TELEGRAM_BOT_TOKEN=" + testToken, "GEMINI_API_KEY=" + testGeminiKey, "OPENAI_API_KEY=" + testOpenAIKey, "ADMIN_IDS=7", "PANEL_ADDR=127.0.0.1:0"},
			EnvFile: ".env", EnvTemplate: string(template), Stdin: strings.NewReader(""), HTTP: network.Client(),
		}
		test(t, e)
	})
}

// withVariables returns a copy of e whose process also has variables.
func (e environment) withVariables(variables ...string) *environment {
	e.process.Environ = append(append([]string{}, e.process.Environ...), variables...)
	return &e
}

type lockedBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(data)
}

// assertRun runs commandLine, and checks its exit code, and that its output has each of expectedTexts and no secret.
func (e *environment) assertRun(commandLine string, expectedCode int, expectedTexts ...string) {
	e.t.Helper()
	var buffer lockedBuffer
	process := e.process
	process.Stdout, process.Stderr = &buffer, &buffer
	code := process.Run(e.t.Context(), strings.Fields(commandLine))
	output := buffer.text.String()
	if code != expectedCode {
		e.t.Errorf("%q: exit code %d, expected %d:\n%s", commandLine, code, expectedCode, output)
	}
	for _, text := range expectedTexts {
		if !strings.Contains(output, text) {
			e.t.Errorf("%q: %q is missing from:\n%s", commandLine, text, output)
		}
	}
	for _, secret := range []string{testToken, testGeminiKey, testOpenAIKey, "invalid-secret"} {
		if strings.Contains(output, secret) {
			e.t.Errorf("%q printed %s", commandLine, secret)
		}
	}
}

func (e *environment) writeFile(path string, data []byte) {
	e.t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		e.t.Fatal(err)
	}
}

func (e *environment) assertFileCount(pattern string, expected int) {
	e.t.Helper()
	if paths, err := filepath.Glob(pattern); err != nil || len(paths) != expected {
		e.t.Errorf("%s matches %v, %v; expected %d files", pattern, paths, err, expected)
	}
}

func (e *environment) assertNoImageRequest() {
	e.t.Helper()
	if count := len(e.gemini.Requests()) + len(e.openAI.Requests()); count > 0 {
		e.t.Errorf("%d image requests, expected none", count)
	}
}

func failWithNoCredit(fake.ImageRequest) fake.ModelFault { return fake.FaultOutOfCredit }
