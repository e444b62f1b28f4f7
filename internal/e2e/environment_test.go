package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"sticker-bot/internal/fake"
	"sticker-bot/internal/testharness"
)

// These timeouts only end a run that would otherwise hang.
const (
	testTimeout      = 2 * time.Minute
	benchmarkTimeout = 15 * time.Minute
)

// builtBinaryPath is the result of a plain go build, which shares its cache with go test.
var builtBinaryPath string

func TestMain(m *testing.M) {
	directory, err := os.MkdirTemp("", "sticker-bot-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(directory)
	builtBinaryPath = filepath.Join(directory, "sticker-bot.exe")
	if output, err := exec.Command("go", "build", "-o", builtBinaryPath, "sticker-bot").CombinedOutput(); err != nil {
		panic(fmt.Sprint(err, string(output)))
	}
	m.Run()
}

func requireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// environment is the fake services, and a working directory and variables for a binary that uses them.
type environment struct {
	t              testing.TB
	timeout        time.Duration
	binaryPath     string
	directory      string
	panelAddress   string
	variables      []string // NAME=value; a later one overrides an earlier one
	telegram       *fake.Telegram
	gemini, openAI *fake.Model
	admin          *fake.User
}

// newUnconfiguredEnvironment returns an environment whose variables are only addresses.
func newUnconfiguredEnvironment(t testing.TB) *environment {
	e := &environment{
		t: t, timeout: testTimeout, binaryPath: builtBinaryPath, directory: t.TempDir(), panelAddress: findFreeAddress(t),
		telegram: fake.NewTelegram(testharness.BotToken, testharness.BotUsername),
		gemini:   fake.NewGemini(testharness.GeminiKey), openAI: fake.NewOpenAI(testharness.OpenAIKey),
	}
	if _, isBenchmark := t.(*testing.B); isBenchmark {
		e.timeout = benchmarkTimeout
	}
	e.gemini.SetSheetSize(1024)
	e.openAI.SetSheetSize(1024)
	e.admin = e.telegram.AddUser(testharness.AdminID, "Olga", "en").MarkStarted()
	startServer := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(func() {
			server.CloseClientConnections()
			server.Close()
		})
		return server.URL
	}
	e.variables = []string{
		"TELEGRAM_API_URL=" + startServer(e.telegram), "GEMINI_BASE_URL=" + startServer(e.gemini), "OPENAI_BASE_URL=" + startServer(e.openAI) + "/v1",
		"PANEL_ADDR=" + e.panelAddress, "PANEL_PASSWORD=" + testharness.PanelPassword,
	}
	return e
}

// newEnvironment returns an environment with keys, an admin, an event code, and then variables.
func newEnvironment(t testing.TB, variables ...string) *environment {
	e := newUnconfiguredEnvironment(t)
	e.variables = append(e.variables,
		"TELEGRAM_BOT_TOKEN="+testharness.BotToken, "GEMINI_API_KEY="+testharness.GeminiKey, "OPENAI_API_KEY="+testharness.OpenAIKey,
		"EVENT_CODE="+testharness.EventCode, fmt.Sprint("ADMIN_IDS=", testharness.AdminID))
	e.variables = append(e.variables, variables...)
	return e
}

func findFreeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func (e *environment) writeFile(name string, data []byte) {
	requireNoError(e.t, os.WriteFile(filepath.Join(e.directory, name), data, 0o600))
}

// waitUntil polls condition, and ends the test if e.timeout passes first.
func (e *environment) waitUntil(description string, condition func() bool) {
	e.t.Helper()
	for deadline := time.Now().Add(e.timeout); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			e.t.Fatalf("timed out waiting until %s", description)
		}
	}
}

// fetchPanelPage returns the body of path on the panel, or an error unless its status is 200.
func (e *environment) fetchPanelPage(path string) (string, error) {
	response, err := http.Get("http://admin:" + testharness.PanelPassword + "@" + e.panelAddress + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.Join(err, fmt.Errorf("GET %s: %s", path, response.Status))
	}
	return string(body), err
}

// metrics holds the samples of /metrics, by name without the prefix.
type metrics map[string]float64

func (e *environment) fetchMetrics() (metrics, error) {
	page, err := e.fetchPanelPage("/metrics")
	samples := metrics{}
	for line := range strings.Lines(page) {
		if sample, isSample := strings.CutPrefix(strings.TrimSpace(line), "stickerbot_"); isSample {
			name, value, _ := strings.Cut(sample, " ")
			samples[name], _ = strconv.ParseFloat(value, 64)
		}
	}
	return samples, err
}

// waitForMetrics returns the first metrics that satisfy condition. It outlasts a restart of the bot.
func (e *environment) waitForMetrics(description string, condition func(metrics) bool) (samples metrics) {
	e.t.Helper()
	e.waitUntil(description, func() bool {
		var err error
		if samples, err = e.fetchMetrics(); err == nil && condition(samples) {
			return true
		}
		time.Sleep(200 * time.Millisecond) // a scrape costs the bot CPU time
		return false
	})
	return samples
}
