package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// stubCommands keep the service's state in files: "running" names the build that systemctl started.
var stubCommands = map[string]string{
	"go":         `while [ "$1" != -o ]; do shift; done; printf '#!/bin/sh\necho %s\n' "$NEW_BUILD" > "$2"; chmod +x "$2"; [ "$NEW_BUILD" != unbuildable ]`,
	"dpkg-query": `[ "$NEW_BUILD" = packaged ]`,
	"journalctl": `[ "$(cat "$DATA_DIR/bot.db")" != migrated ] || echo "from a newer sticker-bot"`,
	"systemctl": `: > "$DATA_DIR/running"; [ "$1" = start ] || exit 0; build=$("$BINARY")
		[ "$build" != migrating ] || echo migrated > "$DATA_DIR/bot.db"
		[ "$(cat "$DATA_DIR/bot.db")" = migrated ] || echo "$build" > "$DATA_DIR/running"`,
	"sticker-bot": "echo old",
}

type updateCase struct{ newBuild, flag, expectedBuild, expectedText string }

func TestUpdateScriptLeavesHealthyBuildAndItsData(t *testing.T) {
	t.Parallel()
	var subtests sync.WaitGroup // they mostly sleep, so all run at once whatever -parallel is
	for _, c := range []updateCase{
		{"healthy", "--yes", "healthy", "Updated"},
		{"healthy", "", "old", "nothing was changed"},
		{"unbuildable", "--yes", "old", "the build failed"},
		{"unhealthy", "--yes", "old", "rolled back;"},
		{"migrating", "--yes", "old", "the database too"},
		{"packaged", "--yes", "old", "install a newer .deb"},
	} {
		subtests.Go(func() { t.Run(c.expectedText, c.runUpdate) })
	}
	subtests.Wait()
}

func (c updateCase) runUpdate(t *testing.T) {
	directory := t.TempDir()
	files := map[string]string{"bot.db": "jobs", "running": "old"}
	for name, script := range stubCommands {
		files[name] = "#!/bin/sh\n" + script + "\n"
	}
	for name, text := range files {
		// A child process writes them: exec fails with ETXTBSY on a file that was open here while another test forked.
		requireNoError(t, exec.Command("sh", "-c", `printf %s "$1" > "$2" && chmod +x "$2"`, "", text, filepath.Join(directory, name)).Run())
	}
	readFile := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(directory, name))
		return strings.TrimSpace(string(data))
	}
	healthServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if build := readFile("running"); build != "old" && build != "healthy" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer healthServer.Close()

	update := exec.Command("../../deploy/update.sh", strings.Fields(c.flag)...)
	update.Env = []string{
		"PATH=" + directory + ":" + os.Getenv("PATH"), "NEW_BUILD=" + c.newBuild, "BINARY=" + filepath.Join(directory, "sticker-bot"),
		"DATA_DIR=" + directory, "HEALTH_URL=" + healthServer.URL, "HEALTH_SECONDS=1",
	}
	output, err := update.CombinedOutput()
	if (err == nil) != (c.expectedBuild == "healthy") || readFile("running") != c.expectedBuild || readFile("bot.db") != "jobs" {
		t.Errorf("error %v; build %q runs on database %q after:\n%s", err, readFile("running"), readFile("bot.db"), output)
	}
	assertContains(t, string(output), c.expectedText)
}
