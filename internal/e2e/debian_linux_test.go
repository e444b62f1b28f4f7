package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"sticker-bot/internal/testharness"
)

const (
	stateDirectory     = "/var/lib/sticker-bot"
	manualBinaryPath   = "/usr/local/bin/sticker-bot"
	manualUnitPath     = "/etc/systemd/system/sticker-bot.service"
	packagedBinaryPath = "/usr/bin/sticker-bot"
	packagedUnitPath   = "/usr/lib/systemd/system/sticker-bot.service"
	enablementLinkPath = "/etc/systemd/system/multi-user.target.wants/sticker-bot.service"
)

// format1EnvFile has the settings of internal/store/testdata/format1.
const format1EnvFile = "TELEGRAM_BOT_TOKEN=" + testharness.BotToken + "\nGEMINI_API_KEY=" + testharness.GeminiKey +
	"\nADMIN_IDS=1\nPACKS_PER_GUEST=1\nEVENT_NAME=“Winter Party”\nEVENT_CODE=party7\nSHEETS_PER_PACK=2\n"

// debianRoot is a temporary root directory for dpkg. Nothing outside it changes, and no systemd runs in it.
type debianRoot struct {
	t                      *testing.T
	directory, packagePath string
}

func newDebianRoot(t *testing.T, packagePath string) *debianRoot {
	r := &debianRoot{t, t.TempDir(), packagePath}
	requireNoError(t, os.Chmod(filepath.Dir(r.directory), 0o755)) // for the service's user
	r.writeFile("/var/lib/dpkg/status", "")
	r.writeFile("/etc/passwd", "root:x:0:0::/root:/bin/sh\n")
	r.writeFile("/etc/group", "root:x:0:\n")
	return r
}

func (r *debianRoot) writeFile(path, text string) {
	requireNoError(r.t, os.MkdirAll(filepath.Dir(r.directory+path), 0o755))
	requireNoError(r.t, os.WriteFile(r.directory+path, []byte(text), 0o644))
}

// runDpkg ignores dependencies, because the package's scripts use this machine's systemd tools.
func (r *debianRoot) runDpkg(args ...string) string {
	r.t.Helper()
	return runCommand(r.t, "dpkg", append([]string{
		"--root", r.directory, "--log", r.directory + "/dpkg.log", "--force-script-chrootless", "--force-depends", "--path-include", "/*",
	}, args...)...)
}

// assertLink checks the target of the symbolic link at path. An empty expectedTarget means that path does not exist.
func (r *debianRoot) assertLink(path, expectedTarget string) {
	r.t.Helper()
	target, err := os.Readlink(r.directory + path)
	if strings.TrimPrefix(target, "/usr") != strings.TrimPrefix(expectedTarget, "/usr") || err != nil && !os.IsNotExist(err) { // /lib is /usr/lib
		r.t.Errorf("%s links to %q, %v; expected %q", path, target, err, expectedTarget)
	}
}

// newServiceProcess returns the packaged unit's command with args, for the unit's user and working directory.
func (r *debianRoot) newServiceProcess(e *environment, args ...string) *process {
	findValue := func(path, pattern string) []string {
		match := regexp.MustCompile("(?m)^" + pattern).FindStringSubmatch(readTextFile(r.t, r.directory+path))
		if match == nil {
			r.t.Fatalf("%s has no line that matches %s", path, pattern)
		}
		return match[1:]
	}
	e.binaryPath = r.directory + findValue(packagedUnitPath, "ExecStart=(.*)")[0]
	e.directory = r.directory + findValue(packagedUnitPath, "WorkingDirectory=(.*)")[0]
	ids := findValue("/etc/passwd", findValue(packagedUnitPath, "User=(.*)")[0]+`:x:(\d+):(\d+):.*nologin$`)
	userID, _ := strconv.Atoi(ids[0])
	groupID, _ := strconv.Atoi(ids[1])
	p := e.newProcess(args...)
	p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(userID), Gid: uint32(groupID)}}
	return p
}

// installManually leaves what the manual installation of a format 1 build leaves, with unit as its unit file.
func (r *debianRoot) installManually(unit string) {
	r.writeFile("/etc/passwd", "root:x:0:0::/root:/bin/sh\nsticker-bot:x:987:986::/var/lib/sticker-bot:/usr/sbin/nologin\n")
	r.writeFile("/etc/group", "root:x:0:\nsticker-bot:x:986:\n")
	r.writeFile(manualBinaryPath, "format 1 binary")
	r.writeFile(manualUnitPath, unit)
	r.writeFile(stateDirectory+"/.env", format1EnvFile)
	requireNoError(r.t, os.CopyFS(r.directory+stateDirectory+"/data", os.DirFS("../store/testdata/format1")))
	runCommand(r.t, "chown", "-R", "987:986", r.directory+stateDirectory)
	runCommand(r.t, "systemctl", "--root", r.directory, "enable", "sticker-bot")
}

func testNewInstallation(t *testing.T, r *debianRoot) {
	assertContains(t, r.runDpkg("--install", r.packagePath), "env -C "+stateDirectory+" sticker-bot init", "systemctl enable --now sticker-bot")
	assertLicensesIncluded(t, r.directory+"/usr/share/doc/sticker-bot")
	r.assertLink(enablementLinkPath, "") // with no settings, an enabled service would restart forever
	r.assertLink(manualBinaryPath, "")
	if info, err := os.Stat(r.directory + stateDirectory); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("%s: %v, %v; expected mode 0700", stateDirectory, info, err)
	}

	e := newUnconfiguredEnvironment(t)
	initProcess := r.newServiceProcess(e, "init")
	initProcess.Stdin = strings.NewReader(testharness.BotToken + "\n" + testharness.GeminiKey + "\n")
	e.assertRun(initProcess, 0, "Wrote .env")
	runCommand(t, "systemctl", "--root", r.directory, "enable", "sticker-bot")
	guest := e.addGuest(0)
	e.admitWithCode(e.waitForOutput(e.startProcess(r.newServiceProcess(e)), `Code to type: (\w+)\n`)[1], guest)
	guest.SendPhoto(newSelfie(guest.ID))
	e.assertOneOwnSet(guest)

	r.runDpkg("--install", r.packagePath) // an upgrade of the package
	r.assertLink(enablementLinkPath, packagedUnitPath)
	assertContains(t, r.runDpkg("--purge", "sticker-bot"), stateDirectory+" still holds")
	r.assertLink(enablementLinkPath, "")
	findFile(t, r.directory+stateDirectory, ".env")
	findFile(t, r.directory+stateDirectory, "data/bot.db")
}

func testUpgradeFromManualInstallation(t *testing.T, r *debianRoot) {
	r.installManually(readTextFile(t, "testdata/format1.service"))
	assertContains(t, r.runDpkg("--install", r.packagePath), "moved the manually installed "+manualBinaryPath, "moved the manually installed "+manualUnitPath)
	r.runDpkg("--install", r.packagePath) // changes nothing
	r.assertLink(manualUnitPath, "")
	r.assertLink(manualBinaryPath, packagedBinaryPath)
	r.assertLink(enablementLinkPath, packagedUnitPath)
	assertContains(t, readTextFile(t, r.directory+"/var/backups/sticker-bot/sticker-bot"), "format 1 binary")

	e := newUnconfiguredEnvironment(t)
	readyJobGuest := e.telegram.AddUser(210, "Annabel", "en").MarkStarted()
	admittedGuest := e.telegram.AddUser(209, "Annabel", "en").MarkStarted()
	e.waitForOutput(e.startProcess(r.newServiceProcess(e)), "Code to type: MHD38Q")
	if samples, err := e.fetchMetrics(); err != nil || samples["jobs_total"] != 12 || samples["paused"] != 1 {
		t.Errorf("metrics %v, %v; expected the paused event with 12 jobs", samples, err)
	}
	e.waitForMessage(readyJobGuest, hasPackLink)
	e.sendCommand("/resume", "")
	e.waitForMetrics("the event is open", func(samples metrics) bool { return samples["open"] == 1 })
	admittedGuest.SendPhoto(newSelfie(admittedGuest.ID))
	e.assertOneOwnSet(admittedGuest)

	r.runDpkg("--remove", "sticker-bot")
	r.assertLink(manualBinaryPath, "")
}

func testUpgradeWithModifiedUnit(t *testing.T, r *debianRoot) {
	unit := strings.Replace(readTextFile(t, "testdata/format1.service"), "[Service]\n", "[Service]\nEnvironment=ADMIN_LANG=ru\n", 1)
	r.installManually(unit)
	assertContains(t, r.runDpkg("--install", r.packagePath), "warning: "+manualUnitPath+" has local changes", "It starts: "+manualBinaryPath)
	assertContains(t, readTextFile(t, r.directory+manualUnitPath), unit)
	r.assertLink(manualBinaryPath, packagedBinaryPath)
	r.assertLink(enablementLinkPath, manualUnitPath)
}
